/* The distinct pairs of thread and stack among a metric's samples. */
#ifndef CLEW_ANALYSIS_LEAVES_H
#define CLEW_ANALYSIS_LEAVES_H

#include "profile/profile.h"

struct clew_leaf {
	uint32_t thread, stack;
};

typedef CLEW_VECTOR(struct clew_leaf) clew_leaves;

/**
 * Lists them by thread, and within one so that stacks with a common prefix are neighbours.
 * @return For each sample, @p first_id plus the index of its leaf. The caller frees it.
 */
uint32_t *clew_leaves_find(const struct clew_profile *profile, const struct clew_metric *metric,
			   uint32_t first_id, clew_leaves *ret);

#endif
