/* A merge sort of small keys. With qsort(), above all the page's, sorting was a third of a view's time. */
#include "analysis/shares.h"

/** Lower comes first. */
struct key {
	double major, minor, time;
	uint32_t name, row;
};

CLEW_INLINE bool comes_before(const struct key *a, const struct key *b)
{
	if (a->major != b->major)
		return a->major < b->major;
	if (a->minor != b->minor)
		return a->minor < b->minor;
	return a->time != b->time ? a->time < b->time : a->name < b->name;
}

static void merge(const struct key *left, const struct key *right, const struct key *end, struct key *out)
{
	const struct key *middle = right;
	while (left < middle && right < end)
		*out++ = comes_before(right, left) ? *right++ : *left++;
	while (left < middle)
		*out++ = *left++;
	while (right < end)
		*out++ = *right++;
}

void clew_sort_rows(struct clew_view_row *rows, size_t count, bool by_exclusive)
{
	if (count < 2)
		return;
	CLEW_AUTO(free) struct clew_view_row *unsorted = clew_reallocate(NULL, count, sizeof(*rows));
	CLEW_AUTO(free) struct key *room = clew_reallocate(NULL, count, 2 * sizeof(*room));
	struct key *keys = room, *merged = room + count;
	for (size_t i = 0; i < count; i++) {
		unsorted[i] = rows[i];
		keys[i] = (struct key){ by_exclusive ? -fabs(rows[i].exclusive) : rows[i].relation,
					-fabs(rows[i].inclusive.weight), rows[i].inclusive.first,
					rows[i].name, (uint32_t)i };
	}
	for (size_t run = 1; run < count; run *= 2) {
		for (size_t start = 0; start < count; start += 2 * run)
			merge(keys + start, keys + CLEW_MIN(start + run, count),
			      keys + CLEW_MIN(start + 2 * run, count), merged + start);
		struct key *spare = keys;
		keys = merged;
		merged = spare;
	}
	for (size_t i = 0; i < count; i++)
		rows[i] = unsorted[keys[i].row];
}
