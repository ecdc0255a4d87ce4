#include <fnmatch.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/continuous_options.h"
#include "cli/record_live.h"
#include "cli/record_messages.h"
#include "cli/record_options.h"
#include "cli/record_perfview.h"

enum {
	OPTION_FORMAT = 256,
	OPTION_LIVE,
	OPTION_MAX_MEMORY,
	OPTION_LOG_MODE,
	OPTION_LOG_SETTING,
};

static const struct argp_option options[] = {
	{ .doc = "The output:", .group = 2 },
	{ "output", 'o', "FILE",
	  .doc = "Default trace.nettrace, or trace-2.nettrace if that exists; a name that ends in .zst is compressed" },
	{ "out", .flags = OPTION_ALIAS },
	{ "format", OPTION_FORMAT, "FORMAT",
	  .doc = "nettrace, or perfview-xml to add a file for each process name; -o is then a folder" },
	{ "clockid", 'k', "CLOCK",
	  .doc = "The clock of the timestamps: monotonic_raw (the default) or monotonic" },
	{ "clock-id", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "max-memory", OPTION_MAX_MEMORY, "MB", .doc = "Stop when the recorder's own memory reaches this" },
	{ "live", OPTION_LIVE, .doc = "Also print a line for each sample on standard output" },
	{ "quiet", 'q', .doc = "No status line and no summary" },
	// record-trace's. There is no log to apply them to: warnings go to the user, and into the file.
	{ "log-mode", OPTION_LOG_MODE, "MODE", .flags = OPTION_HIDDEN },
	{ "log-path", OPTION_LOG_SETTING, "TEXT", .flags = OPTION_HIDDEN },
	{ "log-filter", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "session-name", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ 0 },
};

struct arguments {
	struct clew_record_options chosen;
	bool is_live, wants_perfview;
	struct clew_record_messages messages;
	struct clew_record_live live;
};

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const formats[] = { "nettrace", "perfview-xml", NULL };
	static const char *const clocks[] = { "monotonic_raw", "monotonic", NULL };
	static const char *const log_modes[] = { "disabled", "console", "file", NULL };
	enum {
		MEGABYTE = 1 << 20
	};
	struct arguments *arguments = state->input;
	struct clew_record_request *request = &arguments->chosen.request;
	switch (key) {
	case 'o':
		if (!*value || strcmp(value, "-") == 0)
			argp_error(state,
				   "-o takes a file's name; standard output is the recorded program's");
		if (fnmatch("*.@(html|svg|json|xml|folded|otlp|pprof|pb|pb.gz)", value,
			    FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			argp_error(
				state,
				"a recording is a .nettrace file; 'stackclew export FILE -o %s' then converts it",
				value);
		request->output = value;
		break;
	case OPTION_FORMAT:
		arguments->wants_perfview = clew_option_choice(state, "--format", value, formats);
		break;
	case 'k':
		request->clock = clew_option_choice(state, "--clockid", value, clocks) ? CLOCK_MONOTONIC
										       : CLOCK_MONOTONIC_RAW;
		break;
	case OPTION_MAX_MEMORY:
		request->most_memory = MEGABYTE * (size_t)clew_option_integer(state, "--max-memory", value, 1,
									      SIZE_MAX / MEGABYTE);
		break;
	case OPTION_LIVE:
		arguments->is_live = true;
		break;
	case 'q':
		arguments->messages.is_quiet = true;
		break;
	case OPTION_LOG_MODE:
		clew_option_choice(state, "--log-mode", value, log_modes);
		break;
	case OPTION_LOG_SETTING:
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->chosen;
		state->child_inputs[1] = request;
		break;
	case ARGP_KEY_END:
		if (arguments->wants_perfview &&
		    (request->continuous.every_ns || request->continuous.push.url))
			argp_error(state, "pieces are .nettrace files; convert them with 'stackclew export'");
		if (arguments->wants_perfview && request->output && !is_folder(request->output))
			argp_error(
				state,
				"--format perfview-xml writes several files, so -o must name a folder that exists");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void show_progress(void *context, const struct clew_record_progress *progress)
{
	struct clew_record_messages *messages = &((struct arguments *)context)->messages;
	clew_record_messages_observer(messages).progress(messages, progress);
}

static void show_samples(void *context, const struct clew_record_progress *progress,
			 const struct clew_batch *batch)
{
	clew_record_live_print(&((struct arguments *)context)->live, progress, batch);
}

static void finish(void *context, const struct clew_record_progress *progress, const struct clew_error *error,
		   bool command_runs_on)
{
	struct arguments *arguments = context;
	struct clew_record_messages *messages = &arguments->messages;
	CLEW_AUTO(error)
	struct clew_error *failure = arguments->wants_perfview && !error
					     ? clew_write_perfview_files(progress->path, messages->is_quiet)
					     : NULL;
	clew_record_messages_observer(messages).finished(messages, progress, error ? error : failure,
							 command_runs_on);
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
	static const struct argp_child children[] = { { .argp = &clew_record_argp },
						      { .argp = &clew_continuous_argp },
						      { 0 } };
	static const struct argp parser = {
		options,
		parse_option,
		"-- COMMAND...\n--pid PID\n[--all]",
		.doc = "Record where a program spends its time, with whole stacks.\v"
		       "Examples:\n"
		       "  stackclew record -- ./program --its-option\n"
		       "  sudo stackclew record -o build.nettrace -- make -j8\n"
		       "  stackclew record --pid 4711 --duration 10\n"
		       "  sudo stackclew record --on-cpu --off-cpu -- ./server\n"
		       "  sudo stackclew record -e syscalls:sys_enter_write,bytes=count --pid 4711",
		.children = children,
	};
	struct arguments arguments = { .messages.request = &arguments.chosen.request };
	clew_parse_options(&parser, argc, argv, ARGP_IN_ORDER, &arguments);
	struct clew_record_observer observer = { show_progress, finish,
						 arguments.is_live ? show_samples : NULL, &arguments };
	arguments.chosen.request.gives_up_streams = !arguments.is_live;
	int wait_status;
	struct clew_error *error = clew_record(&arguments.chosen.request, observer, &wait_status);
	clew_record_live_cleanup(&arguments.live);
	clew_continuous_cleanup(&arguments.chosen.request.continuous);
	clew_record_options_cleanup(&arguments.chosen);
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

const struct clew_command clew_command_record = { "record a command or a running process", run };
