#include <inttypes.h>
#include <unistd.h>

#include "cli/continuous_options.h"
#include "cli/inputs.h"
#include "cli/query_options.h"
#include "cli/record_options.h"
#include "record/destination.h"
#include "record/monitor.h"
#include "record/token.h"
#include "support/text.h"
#include "tui/viewer.h"

#define DEFAULT_WINDOW_NS UINT64_C(10000000000)

enum {
	OPTION_WINDOW = 0x100,
	OPTION_METRIC,
};

struct top {
	struct clew_record_options chosen;
	struct clew_query_options filters;
	uint64_t window_ns;
	const char *metric_name, *output;
	struct clew_monitor monitor;
	struct clew_inputs shown;
	clew_buffer title;
};

static void clew_top_cleanup(struct top *top)
{
	clew_monitor_cleanup(&top->monitor);
	clew_inputs_cleanup(&top->shown);
	clew_query_options_cleanup(&top->filters);
	clew_record_options_cleanup(&top->chosen);
	CLEW_RELEASE(&top->title);
}

static const struct argp_option option_table[] = {
	{ .doc = "What to show:", .group = 2 },
	{ "window", OPTION_WINDOW, "PERIOD", .doc = "How far back the views reach (default 10s)" },
	{ "metric", OPTION_METRIC, "NAME", .doc = "The metric to open with, such as off-cpu or wall" },
	{ "output", 'o', "FILE", .doc = "Where 'S' saves (default: a new file in this folder)" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct top *top = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &top->chosen;
		state->child_inputs[1] = &top->filters;
		return 0;
	case OPTION_WINDOW:
		top->window_ns = clew_option_period(state, "--window", value, CLEW_SHORTEST_PIECE_NS);
		return 0;
	case OPTION_METRIC:
		top->metric_name = value;
		return 0;
	case 'o':
		top->output = value;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "-- COMMAND...\n--pid PID\n[--all]",
	.doc = "Explore a running program in the terminal viewer, refreshed each second. 'z' pauses, 'S' saves "
	       "what is shown, and 'q' quits and ends a command. A command's output goes to standard error, "
	       "if that is not the terminal.\v"
	       "Examples:\n"
	       "  stackclew top --pid 4711\n"
	       "  stackclew top --window 1m -- ./server 2>server.log\n"
	       "  sudo stackclew top -F 99",
	.children = (const struct argp_child[]){ { .argp = &clew_record_argp },
						 { .argp = &clew_query_argp, .group = 2 },
						 { 0 } },
};

static const char *title_of(struct top *top)
{
	const struct clew_record_request *request = &top->chosen.request;
	clew_buffer *title = &top->title;
	title->count = 0;
	clew_put_text(title, top->monitor.has_ended ? "[ended] " : "");
	if (clew_request_has_strangers(request))
		clew_put_text(title, request->cgroup ? request->cgroup : "the whole machine");
	else if (request->command)
		clew_put_text(title, clew_base_name(request->command[0]));
	CLEW_EACH(pid, &request->pids)
		clew_put_format(title, "%s%" PRIu32, pid == request->pids.items ? "pid " : ",", *pid);
	return clew_buffer_text(title);
}

static struct clew_error *load(struct top *top, struct clew_subject *subject)
{
	clew_inputs_cleanup(&top->shown);
	top->shown = (struct clew_inputs){ .metric_name = top->metric_name, .is_quiet = true };
	CLEW_PUSH(&top->shown.paths, top->monitor.folder);
	CLEW_TRY(clew_inputs_load(&top->shown));
	*subject = (struct clew_subject){ title_of(top), top->shown.profile, top->shown.metric,
					  .search = &top->chosen.request.search };
	return NULL;
}

static struct clew_error *refresh(void *context, struct clew_subject *subject)
{
	struct top *top = context;
	bool has_changed;
	CLEW_TRY(clew_monitor_update(&top->monitor, &has_changed));
	subject->title = title_of(top);
	return has_changed ? load(top, subject) : NULL;
}

static struct clew_error *save(void *context, char **path)
{
	const struct top *top = context;
	CLEW_AUTO(destination) struct clew_destination file = { 0 };
	CLEW_TRY(clew_destination_open(top->output, &(struct clew_continuous){ 0 }, &file));
	CLEW_TRY(clew_format_nettrace.write(
		&(struct clew_export){ top->shown.profile, top->shown.metric, .output = file.output }));
	CLEW_TRY(clew_destination_finish(&file));
	CLEW_TRY(clew_destination_commit(&file));
	*path = clew_copy_text(file.path);
	return NULL;
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(top) struct top top = { .window_ns = DEFAULT_WINDOW_NS };
	clew_parse_options(&parser, argc, argv, ARGP_IN_ORDER, &top);
	free(clew_token_take_from_environment());
	if (!isatty(STDOUT_FILENO))
		return clew_error_new("top needs a terminal; without one, use 'stackclew record'");
	CLEW_TRY(clew_monitor_start(top.chosen.request, top.window_ns, &top.monitor));
	struct clew_subject subject;
	CLEW_TRY(load(&top, &subject));
	struct clew_viewer_feed feed = { CLEW_MONITOR_PIECE_MS, refresh, &top, save };
	return clew_viewer_run(subject, &top.filters.query, &feed);
}

const struct clew_command clew_command_top = { "explore a running program in the terminal", run };
