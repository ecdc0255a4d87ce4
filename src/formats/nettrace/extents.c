#include "formats/nettrace/extents.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct clew_extent *a = left, *b = right;
	return a->owner != b->owner ? CLEW_COMPARE(a->owner, b->owner) : CLEW_COMPARE(a->start, b->start);
}

void clew_extents_sort(clew_extents *ranges)
{
	for (size_t i = 0; i < ranges->count; i++)
		ranges->items[i].order = (uint32_t)i;
	CLEW_SORT(ranges, compare_ranges);
	CLEW_EACH(range, ranges) {
		bool follows = range > ranges->items && range[-1].owner == range->owner;
		range->reach = follows ? CLEW_MAX(range[-1].reach, range->last) : range->last;
	}
}

static bool is_better(const struct clew_extent *range, const struct clew_extent *best, double time)
{
	if (range->time == best->time)
		return range->order < best->order;
	return range->time <= time ? best->time > time || range->time > best->time : range->time < best->time;
}

const struct clew_extent *clew_extents_find(const clew_extents *ranges, uint64_t owner, uint64_t address,
					    double time)
{
	struct clew_extent key = { .owner = owner, .start = address };
	size_t after = 0;
	for (size_t end = ranges->count; after < end;) {
		size_t middle = after + (end - after) / 2;
		if (compare_ranges(&ranges->items[middle], &key) <= 0)
			after = middle + 1;
		else
			end = middle;
	}
	const struct clew_extent *best = NULL;
	while (after--) {
		const struct clew_extent *range = &ranges->items[after];
		if (range->owner != owner || range->reach < address)
			break;
		if (range->last >= address && (!best || is_better(range, best, time)))
			best = range;
	}
	return best;
}

bool clew_extents_overlap_at(const clew_extents *ranges, size_t index)
{
	const struct clew_extent *range = &ranges->items[index];
	return (index && range[-1].owner == range->owner && range[-1].reach >= range->start) ||
	       (index + 1 < ranges->count && range[1].owner == range->owner && range[1].start <= range->last);
}
