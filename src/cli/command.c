#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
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

int clew_conclude(struct clew_error *error, int status)
{
	if (!error && (fflush(stdout) || ferror(stdout)))
		error = clew_error_os(errno, "writing standard output");
	if (!error)
		return status;
	clew_say("%s", error->message);
	clew_error_destroy(error);
	return status ? status : EXIT_FAILURE;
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

/** The first word with an option that getopt cannot match, or NULL. */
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
	for (int word = 1, key;
	     (key = getopt_long(argc, argv, clew_buffer_text(&letters), names.items, NULL)) != -1;
	     word = optind) {
		if (key == '?')
			return argv[word];
	}
	return NULL;
}

char clew_option_letter(const struct argp_option *option)
{
	return (char)(option->key > 0 && option->key <= SCHAR_MAX && isalnum(option->key) ? option->key : 0);
}

static void refuse_mistyped_option(const struct argp *parser, int argc, char **argv, unsigned flags)
{
	CLEW_AUTO(vector) clew_option_list options = { 0 };
	clew_list_options(parser, &options);
	const char *word = find_unknown_option(&options, argc, argv, flags);
	if (!word)
		return;
	CLEW_AUTO(free) char *typed = clew_format("%.*s", (int)strcspn(word, "="), word);
	struct clew_guess guess = { .typed = typed + strspn(typed, "-") };
	CLEW_EACH(option, &options) {
		const char *name = (*option)->name;
		if (!name)
			continue;
		if (clew_starts_with(typed, "--") && clew_starts_with(name, guess.typed))
			return; // It is ambiguous or takes no value, and argp says which.
		clew_guess_consider(&guess, name);
	}
	if (guess.best)
		clew_say("'%s' is not an option of '%s'; did you mean '--%s'?", typed, argv[0], guess.best);
	else
		clew_say("'%s' is not an option; '%s --help' lists them", typed, argv[0]);
	exit(CLEW_STATUS_USAGE);
}

/** argp leaves a line of spaces after a text that ends at its margin. Those lines are left out. */
static void print_help(const struct argp_state *state, unsigned parts)
{
	CLEW_AUTO(free) char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		clew_out_of_memory();
	argp_state_help(state, stream, parts);
	fclose(stream);
	for (char *rest = text; rest && *rest;) {
		const char *line = strsep(&rest, "\n");
		if (!*line || line[strspn(line, " ")])
			puts(line);
	}
}

enum {
	KEY_USAGE = -1
};

static error_t parse_standard_option(int key, char *value CLEW_UNUSED, struct argp_state *state)
{
	if (key == 'h')
		print_help(state, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC);
	else if (key == KEY_USAGE)
		print_help(state, ARGP_HELP_USAGE);
	else if (key == 'V')
		puts(argp_program_version);
	else
		return ARGP_ERR_UNKNOWN;
	exit(clew_conclude(NULL, EXIT_SUCCESS));
}

static char *drop_note_on_short_options(int part, const char *text, void *input CLEW_UNUSED)
{
	return part == ARGP_KEY_HELP_DUP_ARGS_NOTE ? NULL : (char *)text;
}

void clew_parse_options(const struct argp *parser, int argc, char **argv, unsigned flags, void *input)
{
	static const struct argp_option standard_options[] = {
		{ CLEW_HELP_OPTION, .group = -1 },
		{ "usage", KEY_USAGE, .flags = OPTION_HIDDEN },
		{ "version", 'V', .flags = OPTION_HIDDEN },
		{ 0 },
	};
	static const struct argp standard = { .options = standard_options, .parser = parse_standard_option };
	const struct argp_child parts[] = { { .argp = parser },
					    { &standard, .header = "", .group = -1 },
					    { 0 } };
	const struct argp whole = { .children = parts, .help_filter = drop_note_on_short_options };
	refuse_mistyped_option(&whole, argc, argv, flags);
	argp_parse(&whole, argc, argv, flags | ARGP_NO_HELP, NULL, input);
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
