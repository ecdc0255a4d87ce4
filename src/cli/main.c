#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/command_list.h"
#include "support/typos.h"

static void print_usage(FILE *out)
{
	fputs("Usage: stackclew COMMAND [OPTION...]\n" CLEW_PURPOSE ".\n\n", out);
	for (const struct clew_named_command *entry = clew_commands; entry->name; entry++)
		fprintf(out, "  %-10s %s\n", entry->name, entry->command->summary);
	fputs("\n" CLEW_FIRST_STEPS "\n", out);
}

static int run(const struct clew_named_command *entry, int argc, char **argv)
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

static int run_named(int argc, char **argv)
{
	struct clew_guess guess = { .typed = argv[0] };
	for (const struct clew_named_command *entry = clew_commands; entry->name; entry++) {
		if (strcmp(argv[0], entry->name) == 0)
			return run(entry, argc, argv);
		clew_guess_consider(&guess, entry->name);
	}
	clew_guess_consider(&guess, "--help");
	clew_guess_consider(&guess, "--version");
	if (guess.best)
		clew_say("'%s' is not a command; did you mean '%s'?", argv[0], guess.best);
	else
		clew_say("'%s' is not a command; 'stackclew --help' lists them", argv[0]);
	return CLEW_STATUS_USAGE;
}

/**
 * A file would get the number of a closed standard stream, and messages would be written into it. These
 * stand-ins can be neither read nor written, and a command that is started finds the streams closed.
 */
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
	}
}

int main(int argc, char **argv)
{
	occupy_closed_streams();
	argp_err_exit_status = CLEW_STATUS_USAGE;
	argp_program_version = "stackclew " CLEW_VERSION;
	if (argc < 2) {
		print_usage(stderr);
		return CLEW_STATUS_USAGE;
	}
	const char *word = argv[1];
	if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
		puts(argp_program_version);
		return 0;
	}
	if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0)
		return run_named(argc - 1, argv + 1);
	if (argc > 2)
		return run_named(2, (char *[]){ argv[2], "--help", NULL });
	print_usage(stdout);
	return 0;
}
