/* The program as a whole, for its help, its manual and its completions. */
#ifndef CLEW_CLI_COMMAND_LIST_H
#define CLEW_CLI_COMMAND_LIST_H

#include "cli/command.h"

#define CLEW_PURPOSE "Record whole call stacks of optimised programs, and show them"

#define CLEW_FIRST_STEPS                            \
	"Examples:\n"                               \
	"  stackclew record -- ./program\n"         \
	"  stackclew report trace.nettrace\n"       \
	"  stackclew view trace.nettrace --web\n\n" \
	"'stackclew COMMAND --help' lists a command's options."

struct clew_named_command {
	const char *name;
	const struct clew_command *command;
};

/** In alphabetical order, with zeros last. */
extern const struct clew_named_command clew_commands[];

#endif
