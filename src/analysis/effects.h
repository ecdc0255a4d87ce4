/* What a query's patterns do to each distinct frame. */
#ifndef CLEW_ANALYSIS_EFFECTS_H
#define CLEW_ANALYSIS_EFFECTS_H

#include "analysis/query.h"

struct clew_effect {
	uint32_t name;	   /**< After grouping. */
	uint32_t identity; /**< A frame merges with its caller if these are equal. Never 0. */
	uint32_t includes; /**< A bit for each include pattern that matches. */
	bool is_folded, is_excluded;
};

struct clew_effects {
	struct clew_effect *by_frame;
	uint32_t all_includes;
};

CLEW_MUST_USE struct clew_error *clew_effects_compute(struct clew_source *source,
						      const struct clew_query *query,
						      struct clew_fault *fault, struct clew_effects *ret);

static inline void clew_effects_cleanup(struct clew_effects *effects)
{
	free(effects->by_frame);
}

#endif
