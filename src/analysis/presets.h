/* Ready-made patterns, and those that a front end adds for the selected row. */
#ifndef CLEW_ANALYSIS_PRESETS_H
#define CLEW_ANALYSIS_PRESETS_H

#include "analysis/query.h"
#include "support/buffer.h"

struct clew_preset {
	const char *name; /**< As in --preset. */
	const char *about;
	enum clew_filter filter;
	const char *patterns;
};

#define CLEW_MERGE_PROCESSES "@^Process\\d* (.*?) \\(\\d+\\)->Process $1;^Thread (->Threads"

/** Ends with a NULL name. */
extern const struct clew_preset clew_presets[];

enum clew_action {
	CLEW_ACTION_FOLD,
	CLEW_ACTION_FOLD_MODULE,
	CLEW_ACTION_GROUP_MODULE,
	CLEW_ACTION_UNGROUP, /**< Shows the functions of the row's module again. */
	CLEW_ACTION_INCLUDE,
	CLEW_ACTION_EXCLUDE,
};

/**
 * The text that a filter of @p query has after @p action on the row called @p name.
 * @param[out] filter Which one.
 * @return NULL if the action needs a module and the row has none. The caller frees it.
 */
char *clew_action_apply(const struct clew_query *query, enum clew_action action, const char *name,
			enum clew_filter *filter);

/** The text of the preset's filter with its patterns added, or without them if it has them. Free it. */
char *clew_preset_toggle(const struct clew_query *query, const struct clew_preset *preset);

bool clew_preset_is_on(const struct clew_query *query, const struct clew_preset *preset);

/** A filter's text for reading: presets by name, and what actions added without escapes. Free it. */
char *clew_filter_describe(const char *text);

#endif
