/* The terminal viewer. */
#ifndef CLEW_TUI_VIEWER_H
#define CLEW_TUI_VIEWER_H

#include "analysis/query.h"
#include "symbols/search.h"

/** What the viewer shows. The caller owns all of it. */
struct clew_subject {
	const char *title;
	const struct clew_profile *profile;
	const struct clew_metric *metric;    /**< The one to open with. */
	const struct clew_profile *baseline; /**< NULL, or the profile from before, for a diff. */
	const struct clew_metric *baseline_metric;
	const struct clew_symbol_search *search; /**< NULL, or where to look for the files of a listing. */
};

/** Keeps a subject up to date. The user's filters, open rows and selection stay, by name. */
struct clew_viewer_feed {
	int interval_ms;
	/** May change or replace everything in @p subject: meanwhile the viewer holds nothing of it. */
	struct clew_error *(*refresh)(void *context, struct clew_subject *subject);
	void *context;
	/** Writes the subject's profile to a file, whose path the caller frees. */
	struct clew_error *(*save)(void *context, char **path);
};

/** Fails unless standard output is a terminal. It is cheap, so ask before loading anything. */
CLEW_MUST_USE struct clew_error *clew_viewer_check_terminal(void);

/** Runs until the user quits. @p feed may be NULL. */
CLEW_MUST_USE struct clew_error *clew_viewer_run(struct clew_subject subject, const struct clew_query *query,
						 const struct clew_viewer_feed *feed);

#endif
