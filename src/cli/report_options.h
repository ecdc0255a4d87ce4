/* Which rows of a view to print and how, for report and diff. */
#ifndef CLEW_CLI_REPORT_OPTIONS_H
#define CLEW_CLI_REPORT_OPTIONS_H

#include "cli/command.h"

/** The names of the values of enum clew_view_kind, to start a list of choices. */
#define CLEW_VIEW_NAMES "by-name", "tree", "caller-callee", "callers", "callees", "inverted"
/** Likewise for enum clew_style. */
#define CLEW_STYLE_NAMES "text", "json", "csv"

/** Zeros leave the choice to the view. */
struct clew_report_options {
	const char *focus, *find, *drill;
	bool drills_exclusive, shows_when, has_min_percent;
	double min_percent;
	size_t limit, depth, width;
};

/** An argp child whose input is a struct clew_report_options. */
extern const struct argp clew_report_argp;

/** A view that lacks the focus it needs, or has one that it would ignore, is a usage error. */
void clew_report_check_focus(struct argp_state *state, const struct clew_report_options *options,
			     bool needs_focus);

#endif
