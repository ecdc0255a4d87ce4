/* A query's result as a profile again, for exports. */
#ifndef CLEW_ANALYSIS_APPLY_H
#define CLEW_ANALYSIS_APPLY_H

#include "analysis/query.h"

/**
 * Drops the samples of @p metric that the query rejects. The rest keep every frame, with its line and
 * address, unless the query groups or folds: then they get the stacks that the views show.
 */
CLEW_MUST_USE struct clew_error *clew_query_apply(const struct clew_query *query,
						  struct clew_profile *profile, struct clew_metric *metric);

#endif
