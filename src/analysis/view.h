/* The rows of By Name, the call tree and the others. Trees grow only where someone looks. */
#ifndef CLEW_ANALYSIS_VIEW_H
#define CLEW_ANALYSIS_VIEW_H

#include "analysis/query.h"

enum clew_view_kind {
	CLEW_VIEW_BY_NAME,
	CLEW_VIEW_TREE,
	CLEW_VIEW_CALLER_CALLEE,
	CLEW_VIEW_CALLERS,
	CLEW_VIEW_CALLEES,
	CLEW_VIEW_INVERTED, /**< Under ROOT, each innermost frame and then its callers. */
	CLEW_VIEW_KIND_COUNT,
};

enum clew_relation {
	CLEW_RELATION_CALLER,
	CLEW_RELATION_FOCUS,
	CLEW_RELATION_CALLEE,
};

struct clew_view_row {
	struct clew_sums inclusive;
	double exclusive, exclusive_count, folded;
	double baseline;   /**< For clew_view_baseline(): NaN until it is asked. */
	uint32_t name;	   /**< For clew_source_name(). */
	uint8_t relation;  /**< enum clew_relation, in Caller-Callee. */
	bool has_children; /**< This and the rest are for trees. */
	uint32_t depth, parent;
	uint32_t first_child, child_count; /**< Zeros until clew_view_expand(). */
	uint32_t first_member, member_count;
};

struct clew_view {
	struct clew_result *result;
	enum clew_view_kind kind;
	uint32_t focus;
	/** A list's rows, in order. A tree's row 0 is its root; a row keeps its index as more are added. */
	CLEW_VECTOR(struct clew_view_row) rows;
	struct clew_tree *tree; /**< NULL for a list. */
};

static inline bool clew_view_needs_focus(enum clew_view_kind kind)
{
	return kind >= CLEW_VIEW_CALLER_CALLEE && kind <= CLEW_VIEW_CALLEES;
}

/** The result must outlive the view. A @p focus that is in no stack gives one row of zeros. */
struct clew_view *clew_view_create(struct clew_result *result, enum clew_view_kind kind, uint32_t focus);
void clew_view_destroy(struct clew_view *view);
CLEW_DEFINE_CLEANUP(view)

/** Adds a row's children, heaviest first, unless it has them. That may move the rows. */
void clew_view_expand(struct clew_view *view, uint32_t row);

/** Expands @p row and returns its child of that name, or 0. */
uint32_t clew_view_child(struct clew_view *view, uint32_t row, uint32_t name);

/** The row after @p row in pre-order, or 0 at the end. With @p descend, that is its first child, if any. */
uint32_t clew_view_next(struct clew_view *view, uint32_t row, bool descend);

/** In a tree, the source's path that is a row's member number @p index. */
uint32_t clew_view_member(const struct clew_view *view, const struct clew_view_row *row, uint32_t index);

/** A selection of no samples, for clew_query.selection. The caller frees it. */
uint8_t *clew_selection_create(const struct clew_source *source);

/** Adds a row's inclusive or exclusive samples to @p selection. */
void clew_view_select(struct clew_view *view, uint32_t row, bool exclusive, uint8_t *selection);

/** In a diff, what a row's inclusive samples weigh in the baseline. The other side is this plus its own. */
double clew_view_baseline(struct clew_view *view, uint32_t row);

#endif
