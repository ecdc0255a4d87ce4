#include "cli/query_options.h"

#include "analysis/patterns.h"
#include "analysis/presets.h"
#include "cli/quantities.h"
#include "support/text.h"

enum {
	OPTION_FIRST_FILTER = 0x400, /**< Then one for each enum clew_filter. */
	OPTION_FOLD_PERCENT = OPTION_FIRST_FILTER + CLEW_FILTER_COUNT,
	OPTION_START,
	OPTION_END,
	OPTION_PRESET,
};

static const struct argp_option option_table[] = {
	{ .doc = "Filters. A pattern matches anywhere in PATH!FUNCTION, in any case: * is any text, % a word, ^ the start, | or, and ; starts the next pattern. After @ comes a regular expression.",
	  .group = 5 },
	{ "group-pats", OPTION_FIRST_FILTER + CLEW_FILTER_GROUP, "RULES",
	  .doc = "Rename frames, as in '{%}!->module $1'; with => a group keeps its entry points" },
	{ "fold-pats", OPTION_FIRST_FILTER + CLEW_FILTER_FOLD, "PATTERNS",
	  .doc = "Give the weight of matching frames to their callers" },
	{ "inc-pats", OPTION_FIRST_FILTER + CLEW_FILTER_INCLUDE, "PATTERNS",
	  .doc = "Keep the stacks that match all of these; '|' means or" },
	{ "exc-pats", OPTION_FIRST_FILTER + CLEW_FILTER_EXCLUDE, "PATTERNS",
	  .doc = "Drop the stacks that match any of these" },
	{ "process", OPTION_FIRST_FILTER + CLEW_FILTER_PROCESS, "LIST",
	  .doc = "Keep these pids or process names" },
	{ "thread", OPTION_FIRST_FILTER + CLEW_FILTER_THREAD, "LIST",
	  .doc = "Keep these tids or thread names" },
	{ "fold-pct", OPTION_FOLD_PERCENT, "PERCENT", .doc = "Fold whatever weighs less than this share" },
	{ "start", OPTION_START, "MS", .doc = "Drop the samples before this time; 1.5s and 2m work too" },
	{ "end", OPTION_END, "MS", .doc = "Drop the samples after this time" },
	{ "preset", OPTION_PRESET, "NAME", .doc = "Add ready-made patterns:" },
	{ 0 },
};

static const char *option_name(int key)
{
	const struct argp_option *option = option_table;
	while (option->key != key)
		option++;
	return option->name;
}

static void set_filter(struct clew_query_options *options, enum clew_filter filter, char *text)
{
	free(options->texts[filter]);
	options->query.filters[filter] = options->texts[filter] = text;
}

static void check_patterns(enum clew_filter filter, const char *text)
{
	CLEW_AUTO(patterns) struct clew_patterns patterns;
	clew_patterns_parse(text, filter == CLEW_FILTER_GROUP, &patterns);
	CLEW_AUTO(error) struct clew_error *error = clew_patterns_error(&patterns);
	if (error) {
		clew_say("--%s: %s", clew_filter_option(filter), error->message);
		exit(argp_err_exit_status);
	}
}

/** An option that is given twice adds to its list. */
static void add_filter(struct clew_query_options *options, enum clew_filter filter, const char *text)
{
	bool takes_patterns = filter <= CLEW_FILTER_EXCLUDE;
	if (takes_patterns)
		check_patterns(filter, text);
	const char *known = options->texts[filter];
	if (known && filter == CLEW_FILTER_GROUP)
		text += clew_group_comment_length(text);
	set_filter(options, filter,
		   known ? clew_format("%s%c%s", known, takes_patterns ? ';' : ',', text)
			 : clew_copy_text(text));
}

double clew_option_percent(struct argp_state *state, const char *option, const char *text, double highest)
{
	CLEW_AUTO(free)
	char *number = clew_format("%.*s", (int)strlen(text) - clew_ends_with(text, "%"), text);
	return clew_option_number(state, option, number, 0, highest);
}

/** In milliseconds. */
static double parse_time(struct argp_state *state, int key, const char *text)
{
	double ms = clew_parse_time_ms(text, 1);
	if (!(fabs(ms) <= CLEW_LATEST_MS))
		argp_error(state,
			   "--%s takes milliseconds from the start, or a time such as 1.5s or 2m, not '%s'",
			   option_name(key), text);
	return ms;
}

static void add_preset(struct argp_state *state, struct clew_query_options *options, const char *name)
{
	CLEW_AUTO(vector) CLEW_VECTOR(const char *) names = { 0 };
	for (const struct clew_preset *preset = clew_presets; preset->name; preset++)
		CLEW_PUSH(&names, preset->name);
	CLEW_PUSH(&names, NULL);
	const struct clew_preset *preset =
		&clew_presets[clew_option_choice(state, "--preset", name, names.items)];
	if (!clew_preset_is_on(&options->query, preset))
		set_filter(options, preset->filter, clew_preset_toggle(&options->query, preset));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct clew_query_options *options = state->input;
	struct clew_query *query = &options->query;
	switch (key) {
	case OPTION_FIRST_FILTER ... OPTION_FIRST_FILTER + CLEW_FILTER_COUNT - 1:
		add_filter(options, (enum clew_filter)(key - OPTION_FIRST_FILTER), argument);
		return 0;
	case OPTION_FOLD_PERCENT:
		query->fold_percent = clew_option_percent(state, "--fold-pct", argument, 100);
		return 0;
	case OPTION_START:
		query->has_start = true;
		query->start_ms = parse_time(state, key, argument);
		return 0;
	case OPTION_END:
		query->has_end = true;
		query->end_ms = parse_time(state, key, argument);
		return 0;
	case OPTION_PRESET:
		add_preset(state, options, argument);
		return 0;
	case ARGP_KEY_END:
		if (query->has_start && query->has_end && query->start_ms > query->end_ms)
			argp_error(state, "--start is after --end");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *list_presets(int key, const char *text, void *input CLEW_UNUSED)
{
	if (key != OPTION_PRESET)
		return (char *)text;
	clew_buffer help = { 0 };
	clew_put_text(&help, text);
	for (const struct clew_preset *preset = clew_presets; preset->name; preset++)
		clew_put_format(&help, "%s %s", preset == clew_presets ? "" : ",", preset->name);
	return clew_buffer_text(&help);
}

const struct argp clew_query_argp = { .options = option_table,
				      .parser = parse_option,
				      .help_filter = list_presets };

const char *clew_filter_option(enum clew_filter filter)
{
	return option_name(OPTION_FIRST_FILTER + (int)filter);
}

void clew_query_options_cleanup(struct clew_query_options *options)
{
	for (int filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		free(options->texts[filter]);
}
