#include "cli/command_list.h"

#define COMMAND(name) extern const struct clew_command clew_command_##name;
#include "commands.inc"
#undef COMMAND

const struct clew_named_command clew_commands[] = {
#define COMMAND(name) { #name, &clew_command_##name },
#include "commands.inc"
	{ NULL, NULL },
};
