/* Each answer comes from a real recording, so it cannot differ from what 'record' then does. */
#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "io/descriptor.h"
#include "support/text.h"

static const struct trial {
	const char *gives;
	char *option;
	bool is_enough; /**< To record at all. */
} trials[] = {
	{ "stacks of any depth, with kernel frames", "--sampler=bpf", true },
	{ "stacks of up to 64 KB", "--sampler=perf", true },
	{ "a command's stacks without perf events", "--sampler=ptrace", true },
	{ "sampling by the cycle counter", "--cycles", false },
};

static struct clew_error *start_recording(const struct trial *trial, int messages_fd, pid_t *ret)
{
	char *argv[] = { "stackclew",	       "record", trial->option, "--quiet",
			 "--output=/dev/null", "--",	 "true",	NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, messages_fd, STDERR_FILENO);
	int code = posix_spawn(ret, "/proc/self/exe", &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return code ? clew_error_os(code, "starting /proc/self/exe") : NULL;
}

static struct clew_error *try_recording(const struct trial *trial, clew_buffer *messages, bool *works)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return clew_error_os(errno, "making a pipe");
	CLEW_AUTO(fd) int reading = ends[0];
	CLEW_AUTO(fd) int writing = ends[1];
	pid_t child;
	CLEW_TRY(start_recording(trial, writing, &child));
	clew_fd_cleanup(&writing);
	char part[BUFSIZ];
	for (ssize_t size; (size = read(reading, part, sizeof(part))) > 0;)
		clew_put(messages, part, (size_t)size);
	int status;
	*works = waitpid(child, &status, 0) == child && status == 0;
	return NULL;
}

static void print_reasons(char *messages)
{
	static const char prefix[] = "stackclew: ";
	for (char *line; (line = strsep(&messages, "\n"));) {
		if (*line)
			printf("       %s\n",
			       line + (clew_starts_with(line, prefix) ? strlen(prefix) : strspn(line, " ")));
	}
}

static struct clew_error *run(int argc, char **argv, int *status)
{
	static const struct argp parser = {
		.doc = "Try each way of recording, and say how to get those that this machine refuses. "
		       "The exit status is 1 if none works.\v"
		       "Examples:\n"
		       "  stackclew doctor\n"
		       "  sudo stackclew doctor",
	};
	clew_parse_options(&parser, argc, argv, 0, NULL);
	struct utsname system;
	uname(&system);
	printf("%s on Linux %s (%s), as %s\n\n", argp_program_version, system.release, system.machine,
	       geteuid() ? "an ordinary user" : "root");
	bool can_record = false;
	for (const struct trial *trial = trials; trial < trials + CLEW_COUNT(trials); trial++) {
		CLEW_AUTO(vector) clew_buffer messages = { 0 };
		bool works = false;
		CLEW_TRY(try_recording(trial, &messages, &works));
		printf("  %-4s %s (%s)\n", works ? "yes" : "no", trial->gives, trial->option);
		if (!works)
			print_reasons(clew_buffer_text(&messages));
		can_record |= works && trial->is_enough;
	}
	puts(can_record ? "\n'stackclew record' picks the first sampler that works."
			: "\nNothing can be recorded here, but profiles can be read.");
	*status = !can_record;
	return NULL;
}

const struct clew_command clew_command_doctor = { "say what this machine allows, and how to get the rest",
						  run };
