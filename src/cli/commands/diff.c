#include "analysis/amounts.h"
#include "cli/baseline.h"
#include "cli/query_options.h"
#include "cli/report.h"

enum {
	OPTION_VIEW = 0x100,
	OPTION_FAIL_ABOVE,
	OPTION_DRIFT,
};

enum {
	VIEW_UNSET = -1,
	VIEW_CHANGES = CLEW_VIEW_KIND_COUNT,
	VIEW_REGRESSION,
};

enum {
	LARGEST_PERCENT = 1000000
};

struct options {
	struct clew_inputs *inputs;
	struct clew_query_options *filters;
	struct clew_report_options rows;
	int view;
	bool is_gate, has_drift;
	double allowed_percent, drift_percent;
};

static const struct argp_option option_table[] = {
	{ "view", OPTION_VIEW, "VIEW",
	  .doc = "changes (the default), regression (PerfView's report), or a stack view of AFTER minus BEFORE: "
		 "by-name, tree, inverted, caller-callee, callers or callees" },
	{ "fail-above", OPTION_FAIL_ABOVE, "PERCENT",
	  .doc = "Exit with 1 if the total or a function grew by more than this, and by more than noise" },
	{ "drift", OPTION_DRIFT, "PERCENT",
	  .doc = "How much the machine's speed differs between runs, as a standard deviation (default 3 for stackclew's CPU recordings, else 0)" },
	{ 0 },
};

static void choose_view(struct argp_state *state, struct options *options)
{
	if (options->inputs->paths.count != 2)
		argp_error(state, "give two files: BEFORE and AFTER");
	bool has_view = options->view != VIEW_UNSET;
	if (!has_view)
		options->view = options->rows.focus ? CLEW_VIEW_CALLER_CALLEE : VIEW_CHANGES;
	clew_report_check_options(state, &options->rows,
				  clew_view_needs_focus((enum clew_view_kind)options->view), has_view,
				  options->view == CLEW_VIEW_BY_NAME);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const char *const views[] = { CLEW_VIEW_NAMES, "changes", "regression", NULL };
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options->inputs;
		state->child_inputs[1] = &options->rows;
		state->child_inputs[2] = options->filters;
		return 0;
	case OPTION_VIEW:
		options->view = clew_option_choice(state, "--view", argument, views);
		return 0;
	case OPTION_FAIL_ABOVE:
		options->is_gate = true;
		options->allowed_percent =
			clew_option_percent(state, "--fail-above", argument, LARGEST_PERCENT);
		return 0;
	case OPTION_DRIFT:
		options->has_drift = true;
		options->drift_percent = clew_option_percent(state, "--drift", argument, 100);
		return 0;
	case ARGP_KEY_END:
		choose_view(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "BEFORE AFTER",
	.doc = "Show what changed between two profiles of the same work, and whether that is more than "
	       "sampling noise.\v"
	       "Examples:\n"
	       "  stackclew diff old.nettrace new.nettrace\n"
	       "  stackclew diff old.nettrace new.nettrace --view tree\n"
	       "  stackclew diff old.nettrace new.nettrace --fail-above 5",
	.children = (const struct argp_child[]){ { .argp = &clew_inputs_argp },
						 { .argp = &clew_report_argp },
						 { .argp = &clew_query_argp },
						 { 0 } },
};

static struct clew_error *check_gate(const struct clew_result *result,
				     const struct clew_comparison *comparison, double allowed_percent)
{
	if (!result->paths.all.count)
		return clew_error_new("the filters leave no sample for --fail-above to judge");
	CLEW_EACH(part, &result->source->parts) {
		if (part->profile->provenance.is_truncated)
			return clew_error_new(
				"--fail-above cannot judge a truncated file; copy or record it again");
	}
	const char *worst = "the total";
	double worst_percent = clew_regression_percent(comparison, &comparison->total);
	CLEW_EACH(row, &comparison->rows) {
		double percent = clew_regression_percent(comparison, &row->exclusive);
		if (percent > worst_percent) {
			worst_percent = percent;
			worst = clew_source_name(result->source, row->name);
		}
	}
	if (worst_percent > allowed_percent)
		return clew_error_new("%s grew by %s, and --fail-above allows %g%%", worst,
				      clew_percentage(worst_percent, false).text, allowed_percent);
	if (comparison->is_inconclusive && comparison->hidden_percent > allowed_percent)
		clew_say(
			"warning: with so few samples, --fail-above %g would miss growth of %.0f%%; record longer runs",
			allowed_percent, comparison->hidden_percent);
	return NULL;
}

static struct clew_error *print_report(const struct options *options, struct clew_report *report,
				       const struct clew_comparison *comparison)
{
	CLEW_TRY(clew_report_open(&options->rows, &report->printer));
	if (options->view < CLEW_VIEW_KIND_COUNT)
		CLEW_TRY(clew_report_view(report, (enum clew_view_kind)options->view));
	else
		CLEW_TRY(clew_report_changes(report, comparison, options->view == VIEW_REGRESSION));
	return clew_printer_finish(&report->printer);
}

static struct clew_error *compare(const struct options *options, const struct clew_inputs *before,
				  const struct clew_inputs *after)
{
	CLEW_AUTO(source)
	struct clew_source *source =
		clew_source_create_diff(before->profile, before->metric, after->profile, after->metric);
	if (options->has_drift)
		source->drift_percent = options->drift_percent;
	CLEW_AUTO(free) char *title = clew_title_of(after, before);
	CLEW_AUTO(report) struct clew_report report = { .options = &options->rows, .title = title };
	CLEW_TRY(clew_report_run(&report, source, &options->filters->query));
	CLEW_AUTO(comparison) struct clew_comparison comparison = { 0 };
	if (options->is_gate || options->view >= VIEW_CHANGES)
		clew_compare(report.result, &comparison);
	CLEW_TRY(options->rows.format < CLEW_FORMAT_HTML ? print_report(options, &report, &comparison)
							 : NULL);
	return options->is_gate ? check_gate(report.result, &comparison, options->allowed_percent) : NULL;
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(inputs) struct clew_inputs after = { 0 };
	CLEW_AUTO(query_options) struct clew_query_options filters = { 0 };
	struct options options = { .inputs = &after, .filters = &filters, .view = VIEW_UNSET };
	clew_parse_options(&parser, argc, argv, 0, &options);
	CLEW_TRY(clew_inputs_protect(&after, options.rows.output));

	const char *before_path = after.paths.items[0];
	after.paths.items[0] = after.paths.items[--after.paths.count];
	CLEW_AUTO(inputs) struct clew_inputs before = { 0 };
	CLEW_TRY(clew_baseline_load(&after, before_path, &before));
	if (options.rows.format >= CLEW_FORMAT_HTML) {
		struct clew_picture picture = { &after, &filters.query, &before,
						.drift_percent =
							options.has_drift ? &options.drift_percent : NULL };
		CLEW_TRY(clew_report_draw(&options.rows, &picture));
		if (!options.is_gate)
			return NULL;
	}
	return compare(&options, &before, &after);
}

const struct clew_command clew_command_diff = { "compare two profiles, and tell change from noise", run };
