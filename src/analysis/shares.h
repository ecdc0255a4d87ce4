/* What the kinds of view have in common: a row is the sum of shares of paths. */
#ifndef CLEW_ANALYSIS_SHARES_H
#define CLEW_ANALYSIS_SHARES_H

#include "analysis/view.h"

struct clew_share {
	const struct clew_path *path;
	double fraction; /**< Below 1 only in Caller-Callee, under recursion. */
	bool is_exclusive;
};

/** Gets each share of some rows. @p position is the row's place among those. */
struct clew_visitor {
	void (*visit)(void *context, size_t position, struct clew_share share);
	void *context;
};

/** Visits @p rows, which are distinct, in one pass. */
void clew_view_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
		     struct clew_visitor visitor);

static inline struct clew_view_row clew_empty_row(uint32_t name)
{
	return (struct clew_view_row){ .inclusive = CLEW_NO_SUMS, .baseline = NAN, .name = name };
}

CLEW_INLINE void clew_row_add_exclusive(struct clew_view_row *row, struct clew_sums sums, bool is_folded)
{
	row->exclusive += sums.weight;
	row->exclusive_count += sums.count;
	row->folded += is_folded ? sums.weight : 0;
}

CLEW_INLINE void clew_row_add(struct clew_view_row *row, const struct clew_result *result,
			      struct clew_share share)
{
	struct clew_sums sums = result->sums[share.path->origin];
	sums.weight *= share.fraction;
	sums.count *= share.fraction;
	clew_sums_add(&row->inclusive, sums);
	if (share.is_exclusive)
		clew_row_add_exclusive(row, sums, share.path->folded);
}

/**
 * Sorts by the exclusive weight, or else by the relation; then by the inclusive weight, the largest first;
 * then by time.
 */
void clew_sort_rows(struct clew_view_row *rows, size_t count, bool by_exclusive);

/** Follows a list of paths, and knows where one name is in the present stack. */
struct clew_tracker {
	const struct clew_paths *paths;
	uint32_t name;
	uint32_t *stack;	/**< ROOT, and then the path. */
	clew_u32_vector depths; /**< Indices into that, outermost first. */
};

struct clew_tracker clew_tracker_start(const struct clew_paths *paths, uint32_t name);
/** Call it for every path, in order. */
void clew_tracker_step(struct clew_tracker *tracker, const struct clew_path *path);
void clew_tracker_cleanup(struct clew_tracker *tracker);

/* One file each: by_name.c, caller_callee.c and tree.c. */
void clew_by_name_build(struct clew_view *view);
/**
 * The inclusive sums of each name, which the caller frees.
 * @param[out] leaves NULL, or gets the last name of each of the result's paths.
 */
struct clew_sums *clew_by_name_totals(const struct clew_result *result, uint32_t *leaves);
void clew_by_name_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
			struct clew_visitor visitor);
void clew_caller_callee_build(struct clew_view *view);
void clew_caller_callee_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
			      struct clew_visitor visitor);
void clew_tree_build(struct clew_view *view);
void clew_tree_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
		     struct clew_visitor visitor);
void clew_tree_destroy(struct clew_tree *tree);

#endif
