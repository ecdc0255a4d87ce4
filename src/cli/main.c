#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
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
	struct clew_error *error = entry->command->run(argc, argv, &status);
	return clew_conclude(error, status);
}

static void refuse_command(const char *typed)
{
	struct clew_guess guess = { .typed = typed };
	for (const struct clew_named_command *entry = clew_commands; entry->name; entry++)
		clew_guess_consider(&guess, entry->name);
	clew_guess_consider(&guess, "--help");
	clew_guess_consider(&guess, "--version");
	struct stat file;
	if (guess.best)
		clew_say("'%s' is not a command; did you mean '%s'?", typed, guess.best);
	else if (stat(typed, &file) != 0 || !S_ISREG(file.st_mode))
		clew_say("'%s' is not a command; 'stackclew --help' lists them", typed);
	else
		clew_say("'%s' is not a command; did you mean 'stackclew %s %s'?", typed,
			 file.st_mode & S_IXUSR ? "record --" : "report", typed);
}

static int run_named(int argc, char **argv)
{
	for (const struct clew_named_command *entry = clew_commands; entry->name; entry++) {
		if (strcmp(argv[0], entry->name) == 0)
			return run(entry, argc, argv);
	}
	refuse_command(argv[0]);
	return CLEW_STATUS_USAGE;
}

static bool asks_for_help(const char *word)
{
	return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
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
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
		puts(argp_program_version);
	else if (!asks_for_help(argv[1]))
		return run_named(argc - 1, argv + 1);
	else if (argc > 2 && !asks_for_help(argv[2]))
		return run_named(2, (char *[]){ argv[2], "--help", NULL });
	else
		print_usage(stdout);
	return clew_conclude(NULL, EXIT_SUCCESS);
}
