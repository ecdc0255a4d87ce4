#include "cli/report_options.h"

#include <strings.h>

#include "cli/query_options.h"
#include "formats/formats.h"
#include "support/text.h"

enum {
	OPTION_FOCUS = 0x500,
	OPTION_FIND,
	OPTION_DRILL,
	OPTION_DRILL_EXCLUSIVE,
	OPTION_WHEN,
	OPTION_MIN_PERCENT,
	OPTION_DEPTH,
	OPTION_WIDTH,
	OPTION_SORT,
};

static const char *const formats[] = { "text", "json", "csv", "html", "svg", NULL };

static const struct argp_option option_table[] = {
	{ "format", 'f', "FORMAT",
	  .doc = "text, json, csv, html, or svg for a flame graph (default: as the output's name ends, else text)" },
	{ "output", 'o', "FILE", .doc = "Write there, not to standard output" },
	{ .doc = "Rows:", .group = 4 },
	{ "focus", OPTION_FOCUS, "NAME", .doc = "The function whose callers or callees to show" },
	{ "find", OPTION_FIND, "PATTERN", .doc = "Only the rows that match, and in a tree the way to them" },
	{ "drill", OPTION_DRILL, "NAME", .doc = "Only the samples that pass through this row, ungrouped" },
	{ "drill-exclusive", OPTION_DRILL_EXCLUSIVE, "NAME",
	  .doc = "Only those that end in it, ungrouped and unfolded" },
	{ "sort", OPTION_SORT, "COLUMN",
	  .doc = "Order the names by self (the default), total, name, first or last" },
	{ "limit", 'n', "ROWS", .doc = "At most this many rows; 0 for all" },
	{ "min-pct", OPTION_MIN_PERCENT, "PERCENT",
	  .doc = "Hide rows with a smaller total (default 0.5 in a large tree as text, else 0)" },
	{ "depth", OPTION_DEPTH, "LEVELS", .doc = "At most this many levels of a tree" },
	{ "when", OPTION_WHEN, .doc = "Add the first and last time and the When histogram to text" },
	{ "width", OPTION_WIDTH, "COLUMNS", .doc = "Fit text to this width; 0 keeps every name whole" },
	{ 0 },
};

/** 0 stands for no limit. */
static size_t parse_limit(struct argp_state *state, const char *option, const char *text, size_t none)
{
	size_t limit = (size_t)clew_option_integer(state, option, text, 0, CLEW_WIDTH_UNLIMITED);
	return limit ? limit : none;
}

bool clew_output_ends_with(const char *path, const char *ending)
{
	bool is_compressed = clew_ends_with(path, ".gz") || clew_ends_with(path, ".zst");
	size_t length = is_compressed ? (size_t)(strrchr(path, '.') - path) : strlen(path),
	       size = strlen(ending);
	return length >= size && strncasecmp(path + length - size, ending, size) == 0;
}

static int format_for(struct argp_state *state, const char *path)
{
	for (const struct clew_format *const *format = clew_formats; *format; format++) {
		if ((*format)->extension && clew_output_ends_with(path, (*format)->extension))
			argp_error(
				state,
				"'%s' names a profile and not a report; 'stackclew export' writes %s files",
				path, (*format)->extension);
	}
	for (int format = 0; formats[format]; format++) {
		CLEW_AUTO(free) char *ending = clew_format(".%s", formats[format]);
		if (clew_output_ends_with(path, ending))
			return format;
	}
	return CLEW_STYLE_TEXT;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const char *const orders[] = { "self", "total", "name", "first", "last", NULL };
	struct clew_report_options *options = state->input;
	switch (key) {
	case 'f':
		options->has_format = true;
		options->format = clew_option_choice(state, "--format", argument, formats);
		return 0;
	case 'o':
		options->output = strcmp(argument, "-") == 0 ? NULL : argument;
		return 0;
	case OPTION_SORT:
		options->order = (enum clew_order)clew_option_choice(state, "--sort", argument, orders);
		return 0;
	case OPTION_FOCUS:
		options->focus = argument;
		return 0;
	case OPTION_FIND:
		options->find = argument;
		return 0;
	case OPTION_DRILL:
	case OPTION_DRILL_EXCLUSIVE:
		options->drill = argument;
		options->drills_exclusive = key == OPTION_DRILL_EXCLUSIVE;
		return 0;
	case OPTION_WHEN:
		options->shows_when = true;
		return 0;
	case OPTION_MIN_PERCENT:
		options->has_min_percent = true;
		options->min_percent = clew_option_percent(state, "--min-pct", argument, 100);
		return 0;
	case 'n':
		options->limit = parse_limit(state, "--limit", argument, SIZE_MAX);
		return 0;
	case OPTION_DEPTH:
		options->depth = parse_limit(state, "--depth", argument, SIZE_MAX);
		return 0;
	case OPTION_WIDTH:
		options->width = parse_limit(state, "--width", argument, CLEW_WIDTH_UNLIMITED);
		return 0;
	case ARGP_KEY_END:
		if (options->output && !options->has_format)
			options->format = format_for(state, options->output);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp clew_report_argp = { .options = option_table, .parser = parse_option };

void clew_report_check_options(struct argp_state *state, const struct clew_report_options *options,
			       bool needs_focus, bool has_view, bool can_sort)
{
	if (options->format >= CLEW_FORMAT_HTML &&
	    (has_view || options->focus || options->find || options->drill))
		argp_error(state,
			   "%s shows the whole profile, and takes no --view, --focus, --find or --drill",
			   formats[options->format]);
	if (options->order && !can_sort)
		argp_error(state, "--sort is for --view by-name");
	if (needs_focus && !options->focus)
		argp_error(state, "this view needs --focus NAME, with a name from the view by name");
	if (!needs_focus && options->focus)
		argp_error(
			state,
			"this view takes no --focus; callers and callees do, and --inc-pats narrows any view");
}
