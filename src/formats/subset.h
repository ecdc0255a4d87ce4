/* Numbers some of a profile's ids densely, for formats with tables of their own. */
#ifndef CLEW_FORMATS_SUBSET_H
#define CLEW_FORMATS_SUBSET_H

#include "support/vector.h"

/** All zeros is an empty one. */
struct clew_subset {
	clew_u32_vector members; /**< In the order of their first use. */
	clew_u32_vector numbers; /**< By id: the index in the members plus one, or 0. */
};

static inline bool clew_subset_has(const struct clew_subset *subset, uint32_t id)
{
	return id < subset->numbers.count && subset->numbers.items[id];
}

/** The index of @p id among the members, to which it is added if need be. */
static inline uint32_t clew_subset_index(struct clew_subset *subset, uint32_t id)
{
	uint32_t *number = CLEW_AT(&subset->numbers, id);
	if (!*number) {
		CLEW_PUSH(&subset->members, id);
		*number = (uint32_t)subset->members.count;
	}
	return *number - 1;
}

/** Costs only as much as there are members. */
static inline void clew_subset_clear(struct clew_subset *subset)
{
	while (subset->members.count)
		subset->numbers.items[subset->members.items[--subset->members.count]] = 0;
}

static inline void clew_subset_cleanup(struct clew_subset *subset)
{
	CLEW_RELEASE(&subset->members);
	CLEW_RELEASE(&subset->numbers);
}

#endif
