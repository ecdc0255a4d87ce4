/* Groups, folds and filters, and the stacks that they leave. docs/views.md gives the rules. */
#ifndef CLEW_ANALYSIS_QUERY_H
#define CLEW_ANALYSIS_QUERY_H

#include "analysis/source.h"
#include "support/error.h"

enum clew_filter {
	CLEW_FILTER_GROUP,
	CLEW_FILTER_FOLD,
	CLEW_FILTER_INCLUDE,
	CLEW_FILTER_EXCLUDE,
	CLEW_FILTER_PROCESS, /**< Pids or names, with commas between them. */
	CLEW_FILTER_THREAD,  /**< Tids or names, likewise. */
	CLEW_FILTER_COUNT,
};

/** A bound on the times that users may give. */
#define CLEW_LATEST_MS 1e15

/** All zeros keeps everything. The caller owns what it points to, and may free it after the run. */
struct clew_query {
	const char *filters[CLEW_FILTER_COUNT]; /**< NULL is as "". */
	double fold_percent;
	bool has_start, has_end;
	double start_ms, end_ms;
	/** Drills into some samples: NULL, or a byte for each path of the source. See clew_view_select(). */
	const uint8_t *selection;
};

/** Where a pattern went wrong. */
struct clew_fault {
	enum clew_filter filter; /**< CLEW_FILTER_COUNT if the error is about none. */
	size_t offset;		 /**< In bytes, in that filter's text. */
};

struct clew_result {
	struct clew_source *source;
	struct clew_sums total;
	double baseline;	 /**< In a diff, what the baseline alone weighs. */
	double start_ms, end_ms; /**< The range in force. */

	struct clew_paths paths;      /**< Of names. Each has a sample. */
	const struct clew_sums *sums; /**< Of each path of the source, within the range. */
	struct clew_sums *range_sums;
};

/**
 * The source must outlive the result, and may have several at once. A bad pattern's error has three
 * lines: the cause, the filter's text, and a mark under the fault.
 * @param[out] fault NULL, or set on an error.
 */
CLEW_MUST_USE struct clew_error *clew_query_run(struct clew_source *source, const struct clew_query *query,
						struct clew_fault *fault, struct clew_result **ret);
void clew_result_destroy(struct clew_result *result);
CLEW_DEFINE_CLEANUP(result)

/** @p weight as a percentage of the total's absolute value; for a diff, of the baseline's. */
double clew_result_percent(const struct clew_result *result, double weight);

/** For each stack of the profile (in a diff, the later one), what the result keeps of it. Free it. */
double *clew_result_stack_weights(const struct clew_result *result);

#endif
