#include "cli/report.h"
#include "cli/events_view.h"

#include "analysis/find.h"
#include "cli/annotate.h"
#include "cli/query_options.h"

enum {
	OPTION_VIEW = 0x100,
};

enum {
	VIEW_UNSET = -1,
	VIEW_SOURCE = CLEW_VIEW_KIND_COUNT,
	VIEW_ASSEMBLY,
	VIEW_TRUST,
	VIEW_EVENTS,
	VIEW_OVERVIEW,
};

struct options {
	struct clew_inputs *inputs;
	struct clew_query_options *filters;
	struct clew_report_options rows;
	int view;
};

static const struct argp_option option_table[] = {
	{ "view", OPTION_VIEW, "VIEW",
	  .doc = "by-name, tree, inverted, trust or events; with --focus, caller-callee, callers, callees, source or assembly. Without it, text shows the hottest functions and the hot path" },
	{ 0 },
};

static void choose_view(struct argp_state *state, struct options *options)
{
	const struct clew_report_options *rows = &options->rows;
	bool has_view = options->view != VIEW_UNSET;
	if (!has_view)
		options->view = rows->focus					  ? CLEW_VIEW_CALLER_CALLEE
				: rows->format == CLEW_STYLE_TEXT && !rows->order ? VIEW_OVERVIEW
										  : CLEW_VIEW_BY_NAME;
	bool needs_focus = options->view == VIEW_SOURCE || options->view == VIEW_ASSEMBLY ||
			   clew_view_needs_focus((enum clew_view_kind)options->view);
	clew_report_check_options(state, rows, needs_focus, has_view, options->view == CLEW_VIEW_BY_NAME);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const char *const views[] = { CLEW_VIEW_NAMES, "source", "assembly", "trust", "events", NULL };
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options->inputs;
		state->child_inputs[1] = &options->rows;
		state->child_inputs[2] = options->filters;
		return 0;
	case OPTION_VIEW:
		if (strcmp(argument, "flame") == 0)
			argp_error(state, "for a flame graph, use 'stackclew view', or --format html or svg");
		options->view = clew_option_choice(state, "--view", argument, views);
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
	.args_doc = "FILE...",
	.doc = "Print where the time went.\v"
	       "Examples:\n"
	       "  stackclew report trace.nettrace\n"
	       "  stackclew report trace.nettrace --view tree --preset no-kernel\n"
	       "  stackclew report trace.nettrace --view callers --focus malloc\n"
	       "  stackclew report trace.nettrace --inc-pats '!parse' --format json",
	.children = (const struct argp_child[]){ { .argp = &clew_inputs_argp },
						 { .argp = &clew_report_argp },
						 { .argp = &clew_query_argp },
						 { 0 } },
};

static struct clew_error *print_listing(struct clew_report *report, const struct clew_inputs *inputs,
					enum clew_listing listing)
{
	uint32_t name;
	CLEW_TRY(clew_find_focus(report->result, report->options->focus, &name));
	CLEW_AUTO(annotator)
	struct clew_annotator *annotator = clew_annotator_create(inputs->profile, &inputs->search);
	clew_annotator_set_weights(annotator, clew_result_stack_weights(report->result));
	clew_report_heading(report);
	return clew_print_annotation(&report->printer, annotator,
				     clew_source_name(report->result->source, name), listing,
				     report->result->total.weight);
}

static struct clew_error *print_view(struct clew_report *report, const struct clew_inputs *inputs, int view)
{
	switch (view) {
	case VIEW_OVERVIEW:
		return clew_report_overview(report);
	case VIEW_SOURCE:
		return print_listing(report, inputs, CLEW_LISTING_SOURCE);
	case VIEW_ASSEMBLY:
		return print_listing(report, inputs, CLEW_LISTING_INSTRUCTIONS);
	case VIEW_TRUST:
		clew_report_trust(report);
		return NULL;
	default:
		return clew_report_view(report, (enum clew_view_kind)view);
	}
}

static struct clew_error *list_events(const struct options *options)
{
	// An event has no stack, so finding rows and including samples are the same.
	struct clew_query query = options->filters->query;
	const char *included = query.filters[CLEW_FILTER_INCLUDE], *found = options->rows.find;
	CLEW_AUTO(free) char *both = clew_format("%s;%s", included ? included : "", found ? found : "");
	query.filters[CLEW_FILTER_INCLUDE] = both;
	CLEW_AUTO(printer) struct clew_printer printer = { 0 };
	CLEW_TRY(clew_report_open(&options->rows, &printer));
	CLEW_TRY(clew_events_view(options->inputs, &query, options->rows.limit, &printer));
	return clew_printer_finish(&printer);
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(inputs) struct clew_inputs inputs = { 0 };
	CLEW_AUTO(query_options) struct clew_query_options filters = { 0 };
	struct options options = { .inputs = &inputs, .filters = &filters, .view = VIEW_UNSET };
	clew_parse_options(&parser, argc, argv, 0, &options);
	CLEW_TRY(options.rows.output ? clew_inputs_protect(&inputs, options.rows.output) : NULL);
	if (options.view == VIEW_EVENTS)
		return list_events(&options);
	bool is_picture = options.rows.format >= CLEW_FORMAT_HTML;
	inputs.query = is_picture ? NULL : &filters.query; // A page can widen its range.
	CLEW_TRY(clew_inputs_load(&inputs));
	if (is_picture)
		return clew_report_draw(&options.rows,
					&(struct clew_picture){ &inputs, .query = &filters.query });

	CLEW_AUTO(free) char *title = clew_title_of(&inputs, NULL);
	CLEW_AUTO(source) struct clew_source *source = clew_source_create(inputs.profile, inputs.metric);
	CLEW_AUTO(report) struct clew_report report = { .options = &options.rows, .title = title };
	CLEW_TRY(clew_report_run(&report, source, &filters.query));
	CLEW_TRY(clew_report_open(&options.rows, &report.printer));
	CLEW_TRY(print_view(&report, &inputs, options.view));
	return clew_printer_finish(&report.printer);
}

const struct clew_command clew_command_report = { "print the hottest functions, call trees and callers",
						  run };
