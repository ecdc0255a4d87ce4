/* Two profiles as one, and which of their differences are more than sampling noise. */
#ifndef CLEW_ANALYSIS_DIFF_H
#define CLEW_ANALYSIS_DIFF_H

#include "analysis/view.h"

/**
 * The samples of @p after, and those of @p before negated: every query and view works on it. Names lose
 * what differs between runs and builds, such as pids, library versions and the compiler's suffixes.
 */
struct clew_source *clew_source_create_diff(const struct clew_profile *before,
					    const struct clew_metric *before_metric,
					    const struct clew_profile *after,
					    const struct clew_metric *after_metric);

/** One sum of one name, on both sides. */
struct clew_change {
	double before, after;
	double noise;	     /**< The standard deviation of after - before, had nothing changed. */
	double deviations;   /**< How far it stands out of the noise, as a normal score with its sign. */
	bool is_significant; /**< Allowing for how many names were compared. */
};

struct clew_diff_row {
	uint32_t name;
	struct clew_change inclusive, exclusive;
	/** PerfView's regression report. NaN where the totals are equal; overweight also for a new name. */
	double responsibility, overweight;
	unsigned interest;
};

struct clew_comparison {
	struct clew_change total;
	double hidden_percent; /**< The total could grow by about this much and still pass for noise. */
	bool is_inconclusive;  /**< That is a lot, and nothing stands out. */
	/** For each side that has only sums, what one sample was taken to weigh. Else 0. */
	double assumed_sample_weights[2];
	/** Significant growth of the exclusive weight first, largest first. */
	CLEW_VECTOR(struct clew_diff_row) rows;
};

/** @param result Of a diff's source. */
void clew_compare(const struct clew_result *result, struct clew_comparison *ret);

/**
 * The growth that a gate judges, in percent of the weight before. A name that is new is measured against
 * the whole baseline. It is 0 within the noise, and where it is less than 1% of the whole baseline.
 */
double clew_regression_percent(const struct clew_comparison *comparison, const struct clew_change *change);

static inline void clew_comparison_cleanup(struct clew_comparison *comparison)
{
	CLEW_RELEASE(&comparison->rows);
}

#endif
