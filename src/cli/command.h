#ifndef CLEW_CLI_COMMAND_H
#define CLEW_CLI_COMMAND_H

#include <argp.h>

#include "support/error.h"
#include "support/vector.h"

enum {
	CLEW_STATUS_USAGE = 2
};

/** Each file commands/NAME.c defines one, as clew_command_NAME. */
struct clew_command {
	const char *summary;
	/**
	 * argv[0] is "stackclew NAME", ready for argp. An error is printed and gives exit status 1;
	 * otherwise the status is @p status, which starts as 0.
	 */
	struct clew_error *(*run)(int argc, char **argv, int *status);
};

/** Prints "stackclew: " and a line on standard error, with control characters spelled out. */
CLEW_PRINTF(1, 2) void clew_say(const char *format, ...);

/** Prints and destroys @p error, or a failure to write standard output, and gives the exit status. */
int clew_conclude(struct clew_error *error, int status);

typedef CLEW_VECTOR(const struct argp_option *) clew_option_list;

/** Appends the options and headings of @p parser and its children. */
void clew_list_options(const struct argp *parser, clew_option_list *list);

/** Its short form, or 0. */
char clew_option_letter(const struct argp_option *option);

/** The fields of the option that every command has. */
#define CLEW_HELP_OPTION "help", 'h', .doc = "List the options"

/** argp_parse(), with -h and a suggestion for a mistyped option. Help and a usage error exit. */
void clew_parse_options(const struct argp *parser, int argc, char **argv, unsigned flags, void *input);

/** An option's value as a number. Anything outside the range is a usage error, which exits. */
double clew_option_number(struct argp_state *state, const char *option, const char *text, double lowest,
			  double highest);
long clew_option_integer(struct argp_state *state, const char *option, const char *text, long lowest,
			 long highest);

/** The index of @p text among the NULL-terminated @p choices. Any other text is a usage error. */
int clew_option_choice(struct argp_state *state, const char *option, const char *text,
		       const char *const *choices);

#endif
