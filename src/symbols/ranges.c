#include "symbols/ranges.h"

enum {
	DIGIT_BITS = 9,
	DIGIT_VALUES = 1 << DIGIT_BITS,
};

/** The bits in which starts differ, or 0 if they are in order already. */
static uint64_t bits_to_sort(const clew_ranges *ranges)
{
	uint64_t differing = 0;
	bool sorted = true;
	for (size_t i = 1; i < ranges->count; i++) {
		differing |= ranges->items[i].start ^ ranges->items[0].start;
		sorted &= ranges->items[i - 1].start <= ranges->items[i].start;
	}
	return sorted ? 0 : differing;
}

static void sort_by_digit(const struct clew_interval *from, struct clew_interval *to, size_t count, int shift)
{
	size_t places[DIGIT_VALUES] = { 0 };
	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGIT_VALUES]++;
	for (size_t digit = 0, next = 0; digit < DIGIT_VALUES; digit++) {
		size_t taken = places[digit];
		places[digit] = next;
		next += taken;
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

void clew_ranges_sort(clew_ranges *ranges)
{
	uint64_t bits = bits_to_sort(ranges);
	if (!bits)
		return;
	struct clew_interval *spare = clew_reallocate(NULL, ranges->count, sizeof(*spare));
	while (bits) {
		int shift = __builtin_ctzll(bits);
		struct clew_interval *sorted = spare;
		sort_by_digit(ranges->items, sorted, ranges->count, shift);
		spare = ranges->items;
		ranges->items = sorted;
		bits &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
	}
	ranges->capacity = ranges->count;
	free(spare);
}

static bool any_overlap(const clew_ranges *ranges)
{
	for (size_t i = 1; i < ranges->count; i++) {
		if (clew_range_end(&ranges->items[i - 1]) > ranges->items[i].start)
			return true;
	}
	return false;
}

/** Gives the addresses from @p from to @p to to the latest of the @p open ranges that hold them. */
static void cover(clew_ranges *flat, clew_ranges *open, uint64_t from, uint64_t to)
{
	for (; open->count; open->count--) {
		uint64_t end = clew_range_end(&CLEW_LAST(open));
		clew_ranges_add(flat, from, CLEW_MIN(end, to), CLEW_LAST(open).value);
		if (end > to)
			return;
		from = CLEW_MAX(from, end);
	}
}

void clew_ranges_flatten(clew_ranges *ranges)
{
	clew_ranges_sort(ranges);
	if (!any_overlap(ranges))
		return;
	clew_ranges flat = { 0 };
	CLEW_AUTO(vector) clew_ranges open = { 0 };
	CLEW_RESERVE(&flat, ranges->count);
	for (size_t i = 0; i < ranges->count; i++) {
		CLEW_PUSH(&open, ranges->items[i]);
		cover(&flat, &open, ranges->items[i].start,
		      i + 1 < ranges->count ? ranges->items[i + 1].start : UINT64_MAX);
	}
	free(ranges->items);
	*ranges = flat;
}
