#include "cli/command.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <strings.h>

#include "support/text.h"
#include "support/typos.h"

void clew_say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *text = clew_vformat(format, arguments);
	va_end(arguments);
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");
		clew_put_printable(&printable, line, strlen(line));
		clew_put_text(&printable, rest ? "\n  " : "\n");
	}
	fprintf(stderr, "stackclew: %s", clew_buffer_text(&printable));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program's own tables.
void clew_list_options(const struct argp *parser, clew_option_list *list)
{
	for (const struct argp_option *option = parser->options;
	     option && (option->name || option->key || option->doc || option->group); option++)
		CLEW_PUSH(list, option);
	for (const struct argp_child *child = parser->children; child && child->argp; child++)
		clew_list_options(child->argp, list);
}

/** The first long option that getopt cannot match, without its dashes, or NULL. */
static const char *find_unknown_option(const clew_option_list *options, int argc, char **argv, unsigned flags)
{
	CLEW_AUTO(vector) CLEW_VECTOR(struct option) names = { 0 };
	CLEW_AUTO(vector) clew_buffer letters = { 0 };
	clew_put_text(&letters, flags & ARGP_IN_ORDER ? "+:" : "-:"); // Both leave argv in its order.
	const struct argp_option *real = NULL;
	CLEW_EACH(each, options) {
		const struct argp_option *option = *each;
		real = real && option->flags & OPTION_ALIAS ? real : option;
		int has_arg = !real->arg			  ? no_argument
			      : real->flags & OPTION_ARG_OPTIONAL ? optional_argument
								  : required_argument;
		if (option->name)
			CLEW_PUSH(&names, (struct option){ option->name, has_arg, NULL, 1 });
		if (clew_option_letter(option))
			clew_put_format(&letters, "%c%.*s", option->key, has_arg, "::");
	}
	CLEW_PUSH(&names, (struct option){ 0 });
	optind = 0;
	for (int key; (key = getopt_long(argc, argv, clew_buffer_text(&letters), names.items, NULL)) != -1;) {
		if (key == '?')
			return optopt ? NULL : argv[optind - 1] + strlen("--");
	}
	return NULL;
}

char clew_option_letter(const struct argp_option *option)
{
	return (char)(option->key > 0 && option->key <= SCHAR_MAX && isalnum(option->key) ? option->key : 0);
}

void clew_parse_options(const struct argp *parser, int argc, char **argv, unsigned flags, void *input)
{
	static const struct argp_option standard[] = {
		{ .name = "help" }, { .name = "usage" }, { .name = "version" }, { 0 }
	};
	CLEW_AUTO(vector) clew_option_list options = { 0 };
	clew_list_options(parser, &options);
	clew_list_options(&(struct argp){ .options = standard }, &options);
	const char *unknown = find_unknown_option(&options, argc, argv, flags);
	CLEW_AUTO(free)
	char *typed = unknown ? clew_format("%.*s", (int)strcspn(unknown, "="), unknown) : NULL;
	struct clew_guess guess = { .typed = typed };
	CLEW_EACH(option, &options) {
		if (typed && (*option)->name)
			clew_guess_consider(&guess, (*option)->name);
	}
	if (guess.best) {
		clew_say("'--%s' is not an option of '%s'; did you mean '--%s'?", typed, argv[0], guess.best);
		exit(CLEW_STATUS_USAGE);
	}
	argp_parse(parser, argc, argv, flags, NULL, input);
}

double clew_option_number(struct argp_state *state, const char *option, const char *text, double lowest,
			  double highest)
{
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end || !(value >= lowest && value <= highest))
		argp_error(state, "%s takes a number from %.10g to %.10g, not '%s'", option, lowest, highest,
			   text);
	return value;
}

long clew_option_integer(struct argp_state *state, const char *option, const char *text, long lowest,
			 long highest)
{
	char *end;
	long long value = strtoll(text, &end, 10);
	if (end == text || *end || value < lowest || value > highest)
		argp_error(state, "%s takes a whole number from %ld to %ld, not '%s'", option, lowest,
			   highest, text);
	return (long)value;
}

int clew_option_choice(struct argp_state *state, const char *option, const char *text,
		       const char *const *choices)
{
	CLEW_AUTO(vector) clew_buffer list = { 0 };
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0)
			return i;
		clew_put_format(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	argp_error(state, "%s takes %s, not '%s'", option, clew_buffer_text(&list), text);
	return 0;
}
