#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/record_messages.h"
#include "cli/symbol_options.h"
#include "trace/procfs.h"

enum {
	DEFAULT_FREQUENCY = 1000,
	HIGHEST_FREQUENCY = 100000,
	HIGHEST_PID = 1 << 22
};

enum {
	OPTION_DURATION = 256,
	OPTION_ON_CPU,
	OPTION_CYCLES,
	OPTION_SAMPLER,
	OPTION_ARGUMENTS,
	OPTION_AS_ROOT,
	OPTION_NO_CGROUP,
	OPTION_NO_JIT_FLAGS,
};

static const struct argp_option options[] = {
	{ .doc = "What to record:", .group = 1 },
	{ "pid", 'p', "PID",
	  .doc = "A running process, with its threads and later children; may be repeated" },
	{ "duration", OPTION_DURATION, "SECONDS",
	  .doc = "Stop recording after this time; a command runs on" },
	{ "on-cpu", OPTION_ON_CPU, .doc = "Sample running threads (the default)" },
	{ "frequency", 'F', "HZ", .doc = "Samples for each second of CPU time (default 1000)" },
	{ "cycles", OPTION_CYCLES, .doc = "Sample by the hardware's cycle counter, not the CPU clock" },
	{ .doc = "The file:", .group = 2 },
	{ "output", 'o', "FILE",
	  .doc = "Default trace.nettrace, or trace-2.nettrace if that exists; a name that ends in .zst is compressed" },
	{ "arguments", OPTION_ARGUMENTS, .doc = "Keep each process's command line, which may hold secrets" },
	{ .doc = "How:", .group = 3 },
	{ "sampler", OPTION_SAMPLER, "KIND", .doc = "best (the default), bpf, perf or ptrace" },
	{ "as-root", OPTION_AS_ROOT, .doc = "Under sudo, run the command as root and not as you" },
	{ "no-cgroup", OPTION_NO_CGROUP,
	  .doc = "Do not give the command a cgroup; short threads then get too few samples" },
	{ "no-jit-flags", OPTION_NO_JIT_FLAGS,
	  .doc = "Do not ask Node, the JVM, .NET and Python to name their code" },
	{ "quiet", 'q', .doc = "No status line and no summary" },
	{ 0 },
};

struct arguments {
	struct clew_record_request request;
	struct clew_record_messages messages;
};

static void add_pid(struct clew_record_request *request, uint32_t id)
{
	uint32_t pid = clew_proc_status(id, "Tgid", id); // A thread stands for its process.
	CLEW_EACH(known, &request->pids) {
		if (*known == pid)
			return;
	}
	CLEW_PUSH(&request->pids, pid);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const samplers[] = { "best", "bpf", "perf", "ptrace", NULL };
	struct arguments *arguments = state->input;
	struct clew_record_request *request = &arguments->request;
	switch (key) {
	case 'p':
		for (const char *id; (id = strsep(&value, ","));)
			add_pid(request, (uint32_t)clew_option_integer(state, "--pid", id, 1, HIGHEST_PID));
		break;
	case 'F':
		request->frequency = (unsigned)clew_option_integer(state, "-F", value, 1, HIGHEST_FREQUENCY);
		request->has_chosen_frequency = true;
		break;
	case 'o':
		if (!*value || strcmp(value, "-") == 0)
			argp_error(state,
				   "-o takes a file's name; standard output is the recorded program's");
		request->output = value;
		break;
	case 'q':
		arguments->messages.is_quiet = true;
		break;
	case OPTION_DURATION:
		request->duration_s = clew_option_number(state, "--duration", value, 0.001, 1e9);
		break;
	case OPTION_ON_CPU:
		break;
	case OPTION_CYCLES:
		request->counts_cycles = true;
		break;
	case OPTION_SAMPLER:
		request->sampler =
			(enum clew_sampler_choice)clew_option_choice(state, "--sampler", value, samplers);
		break;
	case OPTION_ARGUMENTS:
		request->keeps_arguments = true;
		break;
	case OPTION_AS_ROOT:
		request->keeps_privileges = true;
		break;
	case OPTION_NO_CGROUP:
		request->avoids_cgroup = true;
		break;
	case OPTION_NO_JIT_FLAGS:
		request->avoids_jit_flags = true;
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->search;
		break;
	case ARGP_KEY_ARGS:
		request->command = state->argv + state->next;
		break;
	case ARGP_KEY_END:
		if (!request->command == !request->pids.count)
			argp_error(state, "name either a command, after --, or a process, with --pid");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/** Ends as the command did, so that a shell or a supervisor sees no difference. */
static void die_by_signal(int number)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }); // Our core would replace the command's.
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static struct clew_error *run(int argc, char **argv, int *status)
{
	static const struct argp_child children[] = { { &clew_symbol_argp, .group = 2 }, { 0 } };
	static const struct argp parser = {
		options,
		parse_option,
		"-- COMMAND...\n--pid PID",
		.doc = "Record where a program spends its time, with whole stacks.\v"
		       "Examples:\n"
		       "  stackclew record -- ./program --its-option\n"
		       "  sudo stackclew record -o build.nettrace -- make -j8\n"
		       "  stackclew record --pid 4711 --duration 10",
		.children = children,
	};
	struct arguments arguments = { .request = { .frequency = DEFAULT_FREQUENCY,
						    .clock = CLOCK_MONOTONIC_RAW },
				       .messages.request = &arguments.request };
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
	int wait_status;
	struct clew_error *error = clew_record(
		&arguments.request, clew_record_messages_observer(&arguments.messages), &wait_status);
	CLEW_RELEASE(&arguments.request.pids);
	clew_symbol_search_cleanup(&arguments.request.search);
	if (WIFSIGNALED(wait_status))
		die_by_signal(WTERMSIG(wait_status));
	enum {
		SHELL_SIGNAL_BASE = 128
	};
	*status = WIFSIGNALED(wait_status) ? SHELL_SIGNAL_BASE + WTERMSIG(wait_status)
					   : WEXITSTATUS(wait_status);
	if (!*status)
		*status = arguments.messages.has_failed;
	return error;
}

const struct clew_command clew_command_record = { "Record a command or a running process", run };
