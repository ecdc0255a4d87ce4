/* A query's result on its way to standard output. */
#ifndef CLEW_CLI_REPORT_H
#define CLEW_CLI_REPORT_H

#include "analysis/diff.h"
#include "cli/pictures.h"
#include "cli/report_options.h"

struct clew_report {
	const struct clew_report_options *options;
	const char *title; /**< The files' names. */
	const struct clew_query *query;
	struct clew_result *result;
	struct clew_printer printer;
};

/** "a.nettrace", "a.nettrace and 2 more" or, with a loaded baseline, "a to b". The caller frees it. */
char *clew_title_of(const struct clew_inputs *inputs, const struct clew_inputs *baseline);

/* Where the options say, and in their format: the first for text, JSON and CSV, the second for the others. */
CLEW_MUST_USE struct clew_error *clew_report_open(const struct clew_report_options *options,
						  struct clew_printer *ret);
CLEW_MUST_USE struct clew_error *clew_report_draw(const struct clew_report_options *options,
						  const struct clew_picture *picture);

/** Runs the query, and drills as the options say. The caller sets the other fields. */
CLEW_MUST_USE struct clew_error *clew_report_run(struct clew_report *report, struct clew_source *source,
						 const struct clew_query *query);
void clew_report_cleanup(struct clew_report *report);

/** What was measured and how far it can be trusted: lines of text, members in JSON, nothing in CSV. */
void clew_report_heading(struct clew_report *report);

/** If the result is empty, prints which filter is to blame. Returns whether it is. */
bool clew_report_emptiness(struct clew_report *report);

/* Each of these prints the heading too. */

/** The hottest functions and the hot path. */
CLEW_MUST_USE struct clew_error *clew_report_overview(struct clew_report *report);
CLEW_MUST_USE struct clew_error *clew_report_view(struct clew_report *report, enum clew_view_kind kind);
void clew_report_trust(struct clew_report *report);
/** What changed beyond the noise; or, with @p is_perfview, PerfView's regression report. */
CLEW_MUST_USE struct clew_error *
clew_report_changes(struct clew_report *report, const struct clew_comparison *comparison, bool is_perfview);

#endif
