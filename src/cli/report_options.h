/* Which rows of a view to print and how, for report and diff. */
#ifndef CLEW_CLI_REPORT_OPTIONS_H
#define CLEW_CLI_REPORT_OPTIONS_H

#include "analysis/order.h"
#include "cli/command.h"
#include "cli/printer.h"

/** The names of the values of enum clew_view_kind, to start a list of choices. */
#define CLEW_VIEW_NAMES "by-name", "tree", "caller-callee", "callers", "callees", "inverted"

/** The values of --format after those of enum clew_style. */
enum {
	CLEW_FORMAT_HTML = CLEW_STYLE_CSV + 1,
	CLEW_FORMAT_SVG,
};

/** Zeros leave the choice to the view. */
struct clew_report_options {
	const char *output;
	int format; /**< Without the option, what the output's name ends with, or else text. */
	const char *focus, *find, *drill;
	bool has_format, drills_exclusive, shows_when, has_min_percent;
	enum clew_order order;
	double min_percent;
	size_t limit, depth, width;
};

/** In any letter case, and before the .gz or .zst that asks for compression. */
bool clew_output_ends_with(const char *path, const char *ending);

/** An argp child whose input is a struct clew_report_options. */
extern const struct argp clew_report_argp;

/**
 * Options that the view or the format would ignore are a usage error, and so is a missing focus.
 * @param has_view The user chose one.
 */
void clew_report_check_options(struct argp_state *state, const struct clew_report_options *options,
			       bool needs_focus, bool has_view, bool can_sort);

#endif
