/* Weight over time: the When histogram of rows, and a timeline for each thread. */
#ifndef CLEW_ANALYSIS_WHEN_H
#define CLEW_ANALYSIS_WHEN_H

#include "analysis/view.h"

enum {
	CLEW_WHEN_BUCKETS = 32
};

struct clew_when {
	float weights[CLEW_WHEN_BUCKETS];
	char text[CLEW_WHEN_BUCKETS + 1]; /**< PerfView's characters. */
};

/** Fills @p ret for each of @p rows. Ask for all that you need at once: a call is one pass. */
void clew_view_when(struct clew_view *view, const uint32_t *rows, size_t count, struct clew_when *ret);

/**
 * Cuts the time from @p start_ms to @p end_ms into buckets, and sums the result's samples in each.
 * Only the samples of stacks that the result holds count, but also those outside its range: to show the
 * whole time beside a selected range, pass the result of the same query without that range.
 * @return @p bucket_count weights for each of the source's lanes in turn. The caller frees them.
 */
float *clew_timeline(const struct clew_result *result, double start_ms, double end_ms, uint32_t bucket_count);

#endif
