/* Address ranges that may overlap, such as mappings over time and symbols. */
#ifndef CLEW_FORMATS_NETTRACE_EXTENTS_H
#define CLEW_FORMATS_NETTRACE_EXTENTS_H

#include "support/vector.h"

struct clew_extent {
	uint64_t owner; /**< Each has addresses of its own. */
	uint64_t start, last;
	double time; /**< From when it holds. */
	uint32_t value;
	/* Set by clew_extents_sort(). */
	uint32_t order;
	uint64_t reach; /**< The highest last address of the owner's ranges up to this one. */
};

typedef CLEW_VECTOR(struct clew_extent) clew_extents;

void clew_extents_sort(clew_extents *ranges);

/**
 * Of the ranges that hold @p address, the newest at @p time, or else the first to come after. Among equals
 * the one added first wins. Returns NULL if there is none.
 */
const struct clew_extent *clew_extents_find(const clew_extents *ranges, uint64_t owner, uint64_t address,
					    double time);

bool clew_extents_overlap_at(const clew_extents *ranges, size_t index);

#endif
