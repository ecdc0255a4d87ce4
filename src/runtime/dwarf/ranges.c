#include "runtime/dwarf/ranges.h"

#include "runtime/hash.h"

enum {
	BITS_PER_LEVEL = 2 /**< One range in four reaches the next level. */
};

static struct clew_code_range *floor_on_level(struct clew_code_range *from, size_t level, uintptr_t address)
{
	for (struct clew_code_range *next; (next = from->next[level]) && next->start <= address;)
		from = next;
	return from;
}

struct clew_code_range *clew_ranges_floor(struct clew_code_range *head, uintptr_t address)
{
	for (size_t level = CLEW_RANGE_LEVELS; level--;)
		head = floor_on_level(head, level, address);
	return head;
}

static size_t height_of(const struct clew_code_range *range)
{
	uint64_t coins = clew_stamp_word(clew_stamp_word(0, (uintptr_t)range), range->start);
	uint64_t limit = UINT64_C(1) << (CLEW_RANGE_LEVELS - 1) * BITS_PER_LEVEL;
	return 1 + (size_t)__builtin_ctzll(coins | limit) / BITS_PER_LEVEL;
}

/* From the bottom up, so that a reader who finds it on one level can descend from it. */
void clew_ranges_insert(struct clew_code_range *head, struct clew_code_range *range)
{
	struct clew_code_range *before[CLEW_RANGE_LEVELS];
	for (size_t level = CLEW_RANGE_LEVELS; level--;)
		head = before[level] = floor_on_level(head, level, range->start);
	for (size_t level = 0, height = height_of(range); level < height; level++) {
		atomic_init(&range->next[level], before[level]->next[level]);
		before[level]->next[level] = range;
	}
}

void clew_ranges_remove(struct clew_code_range *head, struct clew_code_range *range)
{
	for (size_t level = CLEW_RANGE_LEVELS, height = height_of(range); level--;) {
		head = floor_on_level(head, level, range->start - 1);
		if (level >= height)
			continue;
		struct clew_code_range *before = head;
		while (before && before->next[level] != range)
			before = before->next[level];
		if (before) // A fork may have cut an insertion or a removal short.
			before->next[level] = range->next[level];
	}
}
