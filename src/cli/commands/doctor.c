/* Each answer comes from running the real command, so it cannot differ from what that then does. */
#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "io/descriptor.h"
#include "support/text.h"

enum {
	MOST_WORDS = 9
};

struct trial {
	const char *gives;
	char *argv[MOST_WORDS]; /**< The command and its first option are shown. */
	bool is_sampler;
};

#define RECORD(...)                                \
	{                                          \
		"stackclew", "record", __VA_ARGS__ \
	}
#define RECORD_A_COMMAND(...) RECORD(__VA_ARGS__, "--quiet", "--output=/dev/null", "--", "true")

static struct clew_error *start_trial(const struct trial *trial, int messages_fd, pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, messages_fd, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	int code = posix_spawn(ret, "/proc/self/exe", &actions, NULL, trial->argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return code ? clew_error_os(code, "starting /proc/self/exe") : NULL;
}

static struct clew_error *run_trial(const struct trial *trial, clew_buffer *messages, bool *works)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return clew_error_os(errno, "making a pipe");
	CLEW_AUTO(fd) int reading = ends[0];
	CLEW_AUTO(fd) int writing = ends[1];
	pid_t child;
	CLEW_TRY(start_trial(trial, writing, &child));
	clew_fd_cleanup(&writing);
	char part[BUFSIZ];
	for (ssize_t size; (size = read(reading, part, sizeof(part))) > 0;)
		clew_put(messages, part, (size_t)size);
	int status;
	*works = waitpid(child, &status, 0) == child && status == 0;
	return NULL;
}

/** One refusal, such as that of perf events, fails several trials, and is spelled out once. */
static void print_reasons(char *messages, clew_buffer *printed)
{
	static const char prefix[] = "stackclew: ";
	if (*messages && strstr(clew_buffer_text(printed), messages)) {
		puts("       as above");
		return;
	}
	clew_put_text(printed, messages);
	for (char *line; (line = strsep(&messages, "\n"));) {
		if (*line)
			printf("       %s\n",
			       line + (clew_starts_with(line, prefix) ? strlen(prefix) : strspn(line, " ")));
	}
}

static struct clew_error *print_trials(bool *can_record)
{
	CLEW_AUTO(free) char *own_pid = clew_format("%d", getpid());
	const struct trial trials[] = {
		{ "stacks of any depth, with kernel frames", RECORD_A_COMMAND("--sampler=bpf"), true },
		{ "stacks of up to 64 KB", RECORD_A_COMMAND("--sampler=perf"), true },
		{ "a command's stacks without perf events", RECORD_A_COMMAND("--sampler=ptrace"), true },
		{ "recording a running process",
		  .argv = RECORD("--pid", own_pid, "--quiet", "--output=/dev/null", "--duration=0.01") },
		{ "time spent waiting", .argv = RECORD_A_COMMAND("--off-cpu") },
		{ "tracepoints", .argv = RECORD_A_COMMAND("--event=sched:sched_wakeup") },
		// With a cgroup, the probe would be put in other processes too.
		{ "probes on functions",
		  .argv = RECORD_A_COMMAND("--event=uprobe:libc:malloc", "--no-cgroup") },
		{ "sampling by the cycle counter", .argv = RECORD_A_COMMAND("--cycles") },
		{ "the stacks of a hung process", .argv = { "stackclew", "stack", "--pid", own_pid } },
	};
	CLEW_AUTO(vector) clew_buffer printed = { 0 };
	for (const struct trial *trial = trials; trial < trials + CLEW_COUNT(trials); trial++) {
		CLEW_AUTO(vector) clew_buffer messages = { 0 };
		bool works = false;
		CLEW_TRY(run_trial(trial, &messages, &works));
		printf("  %-4s %s (%s %s)\n", works ? "yes" : "no", trial->gives, trial->argv[1],
		       trial->argv[2]);
		if (!works)
			print_reasons(clew_buffer_text(&messages), &printed);
		*can_record |= works && trial->is_sampler;
	}
	return NULL;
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
	CLEW_TRY(print_trials(&can_record));
	puts(can_record ? "\n'stackclew record' picks the first sampler that works."
			: "\nNothing can be recorded here, but profiles can be read.");
	*status = !can_record;
	return NULL;
}

const struct clew_command clew_command_doctor = { "say what this machine allows, and how to get the rest",
						  run };
