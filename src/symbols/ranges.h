/* Address ranges that are sorted once and then searched. */
#ifndef CLEW_SYMBOLS_RANGES_H
#define CLEW_SYMBOLS_RANGES_H

#include "support/vector.h"

struct clew_interval {
	uint64_t start;
	uint32_t size;
	uint32_t value;
};

typedef CLEW_VECTOR(struct clew_interval) clew_ranges;

static inline bool clew_range_holds(const struct clew_interval *range, uint64_t address)
{
	return address >= range->start && address - range->start < range->size;
}

static inline uint64_t clew_range_end(const struct clew_interval *range)
{
	return range->start + range->size;
}

/** How much of @p size fits a range at @p start, whose end must not wrap. */
static inline uint32_t clew_range_size(uint64_t start, uint64_t size)
{
	uint64_t most = CLEW_MIN(UINT64_MAX - start, UINT32_MAX);
	return (uint32_t)CLEW_MIN(size, most);
}

/** Adds nothing if the range is empty. */
static inline void clew_ranges_add(clew_ranges *ranges, uint64_t start, uint64_t end, uint32_t value)
{
	if (start < end)
		CLEW_PUSH(ranges, { start, clew_range_size(start, end - start), value });
}

/** By start. Equal ones keep their order. */
void clew_ranges_sort(clew_ranges *ranges);

/** Sorts them and ends all overlap: an address goes to the last range to start that holds it. */
void clew_ranges_flatten(clew_ranges *ranges);

/** The number of sorted ranges that start at or before @p address. */
static inline size_t clew_ranges_rank(const clew_ranges *ranges, uint64_t address)
{
	return CLEW_UPPER_BOUND(ranges->items, ranges->count, start, address);
}

/** Among flat ranges. Returns NULL if none holds @p address. */
static inline const struct clew_interval *clew_ranges_find(const clew_ranges *ranges, uint64_t address)
{
	size_t rank = clew_ranges_rank(ranges, address);
	return rank && clew_range_holds(&ranges->items[rank - 1], address) ? &ranges->items[rank - 1] : NULL;
}

#endif
