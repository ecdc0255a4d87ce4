#include "cli/command.h"
#include "cli/stack_printing.h"
#include "cli/symbol_options.h"
#include "formats/core_stacks.h"
#include "io/descriptor.h"
#include "io/inside.h"
#include "record/live_stacks.h"

enum {
	HIGHEST_PID = 1 << 22
};

enum {
	OPTION_FORMAT = 256,
	OPTION_SYSROOT,
};

struct options {
	uint32_t pid;
	const char *core, *executable, *sysroot;
	bool wants_json;
	struct clew_symbol_search *search;
};

static const struct argp_option option_table[] = {
	{ "pid", 'p', "PID", .doc = "A running process" },
	{ "core", 'c', "CORE", .doc = "A core dump, plain or compressed; '-' is standard input" },
	{ "sysroot", OPTION_SYSROOT, "DIR",
	  .doc = "A copy of the files of the machine that dumped the core" },
	{ "format", OPTION_FORMAT, "FORMAT", .doc = "text (the default) or json" },
	{ 0 },
};

static uint32_t parse_pid(struct argp_state *state, const char *text)
{
	return (uint32_t)clew_option_integer(state, "--pid", text, 1, HIGHEST_PID);
}

/** argp gives the options first. Without them, a number is a process and anything else a core. */
static void take_argument(struct argp_state *state, struct options *options, const char *text)
{
	if (options->executable)
		argp_error(state, "name one executable; a folder of libraries goes after --symbols");
	else if (options->pid || options->core)
		options->executable = text;
	else if (*text && !text[strspn(text, "0123456789")])
		options->pid = parse_pid(state, text);
	else
		options->core = text;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json", NULL };
	struct options *options = state->input;
	switch (key) {
	case 'p':
		options->pid = parse_pid(state, value);
		break;
	case 'c':
		options->core = value;
		break;
	case OPTION_SYSROOT:
		options->sysroot = value;
		break;
	case OPTION_FORMAT:
		options->wants_json = clew_option_choice(state, "--format", value, formats);
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options->search;
		break;
	case ARGP_KEY_ARG:
		take_argument(state, options, value);
		break;
	case ARGP_KEY_END:
		if (!options->pid == !options->core)
			argp_error(state, "name either a process, with --pid, or a core dump, with --core");
		if (options->pid && (options->executable || options->sysroot))
			argp_error(
				state,
				"a running process has its files; an executable and --sysroot go with --core");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "[--pid] PID\n[--core] CORE [EXECUTABLE]",
	.doc = "Print the stack of every thread of a running process or of a core dump.\v"
	       "Examples:\n"
	       "  stackclew stack --pid 4711\n"
	       "  stackclew stack --core core.zst ./server\n"
	       "  stackclew stack --core device.core --sysroot rootfs/ --format json",
	.children = (const struct argp_child[]){ { .argp = &clew_symbol_argp }, { 0 } },
};

static void print(const struct options *options, const struct clew_snapshot *snapshot)
{
	CLEW_EACH(warning, &snapshot->profile->provenance.warnings)
		clew_say("warning: %s", clew_profile_text(snapshot->profile, *warning));
	CLEW_AUTO(vector) clew_buffer out = { 0 };
	(options->wants_json ? clew_put_stacks_as_json : clew_put_stacks_as_text)(&out, snapshot);
	fwrite(out.items, 1, out.count, stdout);
}

static struct clew_error *read_core(const struct options *options, int root_fd, struct clew_core *core,
				    struct clew_snapshot *snapshot)
{
	CLEW_TRY(clew_core_open(options->core, core));
	return clew_core_stacks(
		core, (struct clew_core_files){ options->executable, root_fd, options->search }, snapshot);
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(symbol_search) struct clew_symbol_search search = { 0 };
	struct options options = { .search = &search };
	clew_parse_options(&parser, argc, argv, 0, &options);
	CLEW_AUTO(fd)
	int root_fd =
		options.sysroot ? open(options.sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : CLEW_OWN_ROOT;
	if (root_fd == -1)
		return clew_error_os(errno, "opening %s", options.sysroot);

	CLEW_AUTO(core) struct clew_core core = { 0 };
	CLEW_AUTO(snapshot) struct clew_snapshot snapshot;
	clew_snapshot_init(&snapshot, (struct clew_store_options){
					      .is_live = options.pid, .root_fd = root_fd, .search = search });
	if (options.core)
		CLEW_TRY(clew_error_wrap(read_core(&options, root_fd, &core, &snapshot), "reading %s",
					 options.core));
	else
		CLEW_TRY(clew_live_stacks(options.pid, &snapshot));
	clew_snapshot_finish(&snapshot);
	print(&options, &snapshot);
	return NULL;
}

const struct clew_command clew_command_stack = { "print every thread's stack, from a process or a core dump",
						 run };
