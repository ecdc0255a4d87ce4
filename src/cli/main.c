#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "support/memory.h"

enum {
	STATUS_USAGE = 2
};

#define COMMAND(name) extern const struct clew_command clew_command_##name;
#include "commands.inc"
#undef COMMAND

static const struct entry {
	const char *name;
	const struct clew_command *command;
} commands[] = {
#define COMMAND(name) { #name, &clew_command_##name },
#include "commands.inc"
	{ NULL, NULL },
};

static void print_usage(FILE *out)
{
	fputs("Usage: stackclew COMMAND [OPTION...]\n"
	      "Records whole call stacks of optimised programs, and shows them.\n\n",
	      out);
	for (const struct entry *entry = commands; entry->name; entry++)
		fprintf(out, "  %-10s %s\n", entry->name, entry->command->summary);
	fputs("\nStart with:\n"
	      "  stackclew record -- ./program\n"
	      "  stackclew report trace.nettrace\n\n"
	      "'stackclew COMMAND --help' lists a command's options.\n",
	      out);
}

static int run(const struct entry *entry, int argc, char **argv)
{
	CLEW_AUTO(free) char *name = clew_format("stackclew %s", entry->name);
	argv[0] = name;
	int status = 0;
	CLEW_AUTO(error) struct clew_error *error = entry->command->run(argc, argv, &status);
	if (!error && (fflush(stdout) || ferror(stdout)))
		error = clew_error_os(errno, "writing to standard output");
	if (!error)
		return status;
	clew_say("%s", error->message);
	return status ? status : 1;
}

int main(int argc, char **argv)
{
	argp_err_exit_status = STATUS_USAGE;
	argp_program_version = "stackclew " CLEW_VERSION;
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	const char *word = argv[1];
	for (const struct entry *entry = commands; entry->name; entry++) {
		if (strcmp(word, entry->name) == 0)
			return run(entry, argc - 1, argv + 1);
	}
	if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
		puts(argp_program_version);
		return 0;
	}
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
		print_usage(stdout);
		return 0;
	}
	clew_say("'%s' is not a command; 'stackclew --help' lists them", word);
	return STATUS_USAGE;
}
