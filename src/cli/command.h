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

typedef CLEW_VECTOR(const struct argp_option *) clew_option_list;

/** Appends the options and headings of @p parser and its children. */
void clew_list_options(const struct argp *parser, clew_option_list *list);

/** Its short form, or 0. */
char clew_option_letter(const struct argp_option *option);

/** argp_parse(), with a suggestion for a mistyped option. A usage error exits. */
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
