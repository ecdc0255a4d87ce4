#include "cli/record_options.h"

#include "base/units.h"
#include "cli/command.h"
#include "cli/continuous_options.h"
#include "cli/symbol_options.h"
#include "io/input.h"
#include "record/events/script.h"
#include "trace/procfs.h"

enum {
	DEFAULT_FREQUENCY = 1000,
	HIGHEST_FREQUENCY = 100000,
	HIGHEST_PID = 1 << 22,
	HIGHEST_CPU = 8191,
	MEGABYTE = 1 << 20,
	LARGEST_RING_MB = 1024,
	LONGEST_SCRIPT = MEGABYTE,
	DOTNET_TIMEOUT_S = 60,
	LONGEST_DOTNET_TIMEOUT_S = 86400,
};

enum {
	OPTION_DURATION = 0x5100,
	OPTION_CGROUP,
	OPTION_CPU,
	OPTION_ON_CPU,
	OPTION_OFF_CPU,
	OPTION_SOFT_FAULTS,
	OPTION_HARD_FAULTS,
	OPTION_SCRIPT,
	OPTION_SCRIPT_FILE,
	OPTION_CYCLES,
	OPTION_SAMPLER,
	OPTION_RING_SIZE,
	OPTION_ARGUMENTS,
	OPTION_AS_ROOT,
	OPTION_NO_CGROUP,
	OPTION_NO_JIT_FLAGS,
	OPTION_DOTNET_TIMEOUT,
	OPTION_CALL_GRAPH,
};

static const struct argp_option option_table[] = {
	{ .doc = "What to record:", .group = 1 },
	{ "pid", 'p', "PID",
	  .doc = "A running process, with its threads and later children; may be repeated" },
	{ "cgroup", OPTION_CGROUP, "PATH", .doc = "All processes in this cgroup and below it" },
	{ "all", 'a',
	  .doc = "The whole machine, also while a command runs; the default if nothing is named" },
	{ "cpu", OPTION_CPU, "LIST", .doc = "Only on these CPUs, such as 0,4-7; may be repeated" },
	{ "duration", OPTION_DURATION, "TIME",
	  .doc = "Stop recording after this many seconds, or a time such as 5m; a command runs on" },
	{ "on-cpu", OPTION_ON_CPU, .doc = "Sample running threads (the default if no event is named)" },
	{ "off-cpu", OPTION_OFF_CPU,
	  .doc = "Time blocked or waiting for a CPU; with --on-cpu it gives the metric wall" },
	{ "soft-page-faults", OPTION_SOFT_FAULTS, .doc = "Each fault that needs no disk" },
	{ "hard-page-faults", OPTION_HARD_FAULTS, .doc = "Each fault that waits for a disk" },
	{ "event", 'e', "EVENT",
	  .doc = "COUNTER[,period=N], SYSTEM:TRACEPOINT[,count|bytes|duration=FIELD], uprobe:FILE:FUNCTION or usdt:FILE:PROVIDER:NAME; may be repeated. See 'stackclew list'" },
	{ "script", OPTION_SCRIPT, "TEXT", .doc = "Choose events with a record-trace script" },
	{ "script-file", OPTION_SCRIPT_FILE, "FILE", .doc = "The same, from a file" },
	{ "frequency", 'F', "HZ", .doc = "Samples for each second of CPU time (default 1000)" },
	{ "cycles", OPTION_CYCLES, .doc = "Sample by the hardware's cycle counter, not the CPU clock" },
	{ .doc = "How:", .group = 3 },
	{ "sampler", OPTION_SAMPLER, "KIND", .doc = "best (the default), bpf, perf or ptrace" },
	{ "per-cpu-buffer-size-mb", OPTION_RING_SIZE, "MB",
	  .doc = "Make the kernel's rings at least this large" },
	{ "arguments", OPTION_ARGUMENTS, .doc = "Keep each process's command line, which may hold secrets" },
	{ "as-root", OPTION_AS_ROOT, .doc = "Under sudo, run the command as root and not as you" },
	{ "no-cgroup", OPTION_NO_CGROUP,
	  .doc = "Do not give the command a cgroup; short threads then get too few samples" },
	{ "no-jit-flags", OPTION_NO_JIT_FLAGS,
	  .doc = "Do not ask Node, the JVM, .NET and Python to name their code" },
	{ "dotnet-cleanup-timeout", OPTION_DOTNET_TIMEOUT, "SECONDS",
	  .doc = "How long to wait for .NET runtimes at the end (default 60)" },
	// perf's. Every sample has its stack.
	{ .key = 'g', .flags = OPTION_HIDDEN },
	{ "call-graph", OPTION_CALL_GRAPH, "MODE", .flags = OPTION_HIDDEN },
	{ 0 },
};

static void add_once(clew_u32_vector *numbers, uint32_t number)
{
	CLEW_EACH(known, numbers) {
		if (*known == number)
			return;
	}
	CLEW_PUSH(numbers, number);
}

static void add_pids(struct argp_state *state, const char *list, clew_u32_vector *pids)
{
	CLEW_AUTO(free) char *copy = clew_copy_text(list);
	for (char *rest = copy, *text; (text = strsep(&rest, ","));) {
		uint32_t id = (uint32_t)clew_option_integer(state, "--pid", text, 1, HIGHEST_PID);
		add_once(pids, clew_proc_status(id, "Tgid", id)); // A thread stands for its process.
	}
}

static void add_cpus(struct argp_state *state, const char *list, clew_u32_vector *cpus)
{
	CLEW_AUTO(free) char *copy = clew_copy_text(list);
	for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
		long cpu = clew_option_integer(state, "--cpu", strsep(&range, "-"), 0, HIGHEST_CPU);
		for (long last = range ? clew_option_integer(state, "--cpu", range, cpu, HIGHEST_CPU) : cpu;
		     cpu <= last; cpu++)
			add_once(cpus, (uint32_t)cpu);
	}
}

static struct clew_error *read_script(const char *path, clew_buffer *ret)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_TRY(clew_input_open(path, &input));
	struct clew_bytes bytes = clew_input_peek(input, LONGEST_SCRIPT + 1);
	if (bytes.size > LONGEST_SCRIPT)
		return clew_error_new("a script may have at most %d bytes", LONGEST_SCRIPT);
	clew_put(ret, bytes.data, bytes.size);
	if (strlen(clew_buffer_text(ret)) < ret->count)
		return clew_error_new("it is not text, and so no script");
	return CLEW_TAKE(input->error);
}

static struct clew_error *add_script(struct clew_record_options *options, const char *text)
{
	struct clew_record_request *request = &options->request;
	CLEW_AUTO(script) struct clew_script script = { 0 };
	CLEW_TRY(clew_script_run(text, &script));
	CLEW_EACH(event, &script.events)
		CLEW_TRY(clew_error_wrap(clew_triggers_add(&request->triggers, event->text, &request->pids),
					 "line %u", event->line));
	if (!request->ring_size)
		request->ring_size = (size_t)CLEW_MIN(script.ring_size, (uint64_t)LARGEST_RING_MB * MEGABYTE);
	if (!request->triggers.count && !script.asks_for_dotnet_events && !options->names_on_cpu &&
	    !request->wants_off_cpu)
		return clew_error_new(
			"it chooses no event, and no option does; call record_event, or add --on-cpu");
	if (script.asks_for_dotnet_events)
		clew_say(
			"warning: the script's .NET runtime events are not recorded; dotnet-trace collect can take those meanwhile");
	return NULL;
}

/* This waits for the end of the options, because a probe's file may be a library of a later --pid. */
static struct clew_error *choose_events(struct clew_record_options *options)
{
	struct clew_record_request *request = &options->request;
	CLEW_EACH(event, &options->events)
		CLEW_TRY(clew_triggers_add(&request->triggers, *event, &request->pids));
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	if (options->script_file) {
		CLEW_TRY(clew_error_wrap(read_script(options->script_file, &text), "%s",
					 options->script_file));
		CLEW_TRY(clew_error_wrap(add_script(options, clew_buffer_text(&text)), "%s",
					 options->script_file));
	} else if (options->script) {
		CLEW_TRY(clew_error_wrap(add_script(options, options->script), "--script"));
	}
	request->omits_cpu = !options->names_on_cpu && !request->counts_cycles &&
			     (request->wants_off_cpu || request->triggers.count);
	return NULL;
}

static void finish(struct argp_state *state, struct clew_record_options *options)
{
	struct clew_record_request *request = &options->request;
	if (request->pids.count && request->command)
		argp_error(state, "name either a command, after --, or a process, with --pid");
	if ((request->pids.count > 0) + !!request->cgroup + request->wants_whole_machine > 1)
		argp_error(state, "choose one of --pid, --cgroup and --all");
	request->wants_whole_machine |= !request->command && !request->pids.count && !request->cgroup;
	CLEW_AUTO(error) struct clew_error *error = choose_events(options);
	if (error) {
		clew_say("%s", error->message);
		exit(EXIT_FAILURE);
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const samplers[] = { "best", "bpf", "perf", "ptrace", NULL };
	struct clew_record_options *options = state->input;
	struct clew_record_request *request = &options->request;
	switch (key) {
	case 'p':
		add_pids(state, value, &request->pids);
		break;
	case OPTION_CGROUP:
		if (!*value || request->cgroup)
			argp_error(state, "--cgroup takes one cgroup, which may have others below it");
		request->cgroup = value;
		break;
	case 'a':
		request->wants_whole_machine = true;
		break;
	case OPTION_CPU:
		add_cpus(state, value, &request->cpus);
		break;
	case OPTION_DURATION:
		request->duration_ns = clew_option_period(state, "--duration", value, CLEW_NS_PER_MS);
		break;
	case OPTION_ON_CPU:
		options->names_on_cpu = true;
		break;
	case OPTION_OFF_CPU:
		request->wants_off_cpu = true;
		break;
	case OPTION_SOFT_FAULTS:
		CLEW_PUSH(&options->events, "soft-page-faults");
		break;
	case OPTION_HARD_FAULTS:
		CLEW_PUSH(&options->events, "hard-page-faults");
		break;
	case 'e':
		CLEW_PUSH(&options->events, value);
		break;
	case OPTION_SCRIPT:
		options->script = value;
		break;
	case OPTION_SCRIPT_FILE:
		options->script_file = value;
		break;
	case 'F':
		request->frequency = (unsigned)clew_option_integer(state, "-F", value, 1, HIGHEST_FREQUENCY);
		request->has_chosen_frequency = true;
		break;
	case OPTION_CYCLES:
		request->counts_cycles = true;
		break;
	case OPTION_SAMPLER:
		request->sampler =
			(enum clew_sampler_choice)clew_option_choice(state, "--sampler", value, samplers);
		break;
	case OPTION_RING_SIZE:
		request->ring_size = MEGABYTE * (size_t)clew_option_integer(state, "--per-cpu-buffer-size-mb",
									    value, 1, LARGEST_RING_MB);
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
	case OPTION_DOTNET_TIMEOUT:
		request->dotnet_timeout_s = (unsigned)clew_option_integer(state, "--dotnet-cleanup-timeout",
									  value, 0, LONGEST_DOTNET_TIMEOUT_S);
		break;
	case 'g':
	case OPTION_CALL_GRAPH:
		break;
	case ARGP_KEY_INIT:
		request->frequency = DEFAULT_FREQUENCY;
		request->clock = CLOCK_MONOTONIC_RAW;
		request->dotnet_timeout_s = DOTNET_TIMEOUT_S;
		state->child_inputs[0] = &request->search;
		break;
	case ARGP_KEY_ARGS:
		request->command = state->argv + state->next;
		break;
	case ARGP_KEY_END:
		finish(state, options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp clew_record_argp = {
	.options = option_table,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &clew_symbol_argp, .group = 3 }, { 0 } },
};

void clew_record_options_cleanup(struct clew_record_options *options)
{
	CLEW_RELEASE(&options->events);
	CLEW_RELEASE(&options->request.pids);
	CLEW_RELEASE(&options->request.cpus);
	clew_triggers_cleanup(&options->request.triggers);
	clew_symbol_search_cleanup(&options->request.search);
}
