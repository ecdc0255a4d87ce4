/* Looking for names. */
#ifndef CLEW_ANALYSIS_FIND_H
#define CLEW_ANALYSIS_FIND_H

#include "analysis/view.h"

struct clew_matches {
	CLEW_VECTOR(bool) names; /**< By id. */
	size_t count;		 /**< Of matching names that are in some stack. */
	double weight;		 /**< Of the samples whose stack has one. */
};

/** Matches one pattern, in the filters' syntax, against the names that views show. */
CLEW_MUST_USE struct clew_error *clew_find(const struct clew_result *result, const char *pattern,
					   struct clew_matches *ret);

static inline bool clew_matches_has(const struct clew_matches *matches, uint32_t name)
{
	return name < matches->names.count && matches->names.items[name];
}

static inline void clew_matches_cleanup(struct clew_matches *matches)
{
	free(matches->names.items);
	*matches = (struct clew_matches){ 0 };
}

/** Moves @p row to the next match, going round at the end and expanding a tree. False if there is none. */
bool clew_find_next(struct clew_view *view, const struct clew_matches *matches, uint32_t *row);

/**
 * The name that a user means by @p text: a row's exact name, or else the only row with that function,
 * whose scopes and template arguments may be left out. The error suggests near names.
 */
CLEW_MUST_USE struct clew_error *clew_find_focus(struct clew_result *result, const char *text, uint32_t *ret);
/** The same, for a caller that has the view by name. */
CLEW_MUST_USE struct clew_error *clew_find_name(const struct clew_view *view, const char *text,
						uint32_t *ret);

#endif
