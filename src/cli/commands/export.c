#include <unistd.h>

#include "analysis/apply.h"
#include "base/units.h"
#include "cli/pictures.h"
#include "cli/query_options.h"
#include "cli/report.h"
#include "profile/names.h"
#include "support/text.h"

enum {
	OPTION_UNIT = 0x100,
	OPTION_SOURCE,
	OPTION_LABEL,
};

/** A format of the table, or a picture. */
struct target {
	const char *name;
	const char *extension; /**< Of an output that needs no --format. */
	const struct clew_format *format;
	clew_picture_maker *draw;
};

static const struct target pictures[] = {
	{ "html", ".html", .draw = clew_put_page },
	{ "svg", ".svg", .draw = clew_put_flame_svg },
};

typedef CLEW_VECTOR(struct clew_label) label_vector;

struct options {
	struct clew_inputs *inputs;
	struct clew_query_options *filters;
	struct target target;
	const char *path;
	double folded_scale;
	bool with_source;
	label_vector *labels;
};

static const struct argp_option option_table[] = {
	{ "format", 'f', "FORMAT",
	  .doc = "folded, pprof, speedscope, firefox, otlp, perfview-xml, perfview-json, nettrace, html or svg "
		 "(default: by the end of OUT, or folded without it)" },
	{ "output", 'o', "OUT", .doc = "Write OUT, not standard output. A last .gz or .zst compresses it" },
	{ "unit", OPTION_UNIT, "UNIT",
	  .doc = "ms, us or ns, for the time in folded stacks (default: ms, or us if sampled faster than 1 kHz)" },
	{ "label", OPTION_LABEL, "KEY=VALUE",
	  .doc = "An attribute of the resource, such as service.name=shop; otlp only" },
	{ "source", OPTION_SOURCE, NULL,
	  .doc = "Put the source lines near samples into the page; html only" },
	{ 0 },
};

/** The target at @p index of all, or one without a name after the last. */
static struct target target_at(size_t index)
{
	for (const struct clew_format *const *format = clew_formats; *format; format++) {
		if ((*format)->write && !index--)
			return (struct target){ (*format)->name, (*format)->extension, .format = *format };
	}
	return index < CLEW_COUNT(pictures) ? pictures[index] : (struct target){ 0 };
}

static struct target target_named(struct argp_state *state, const char *name)
{
	CLEW_AUTO(vector) CLEW_VECTOR(const char *) names = { 0 };
	do
		CLEW_PUSH(&names, target_at(names.count).name);
	while (CLEW_LAST(&names));
	return target_at((size_t)clew_option_choice(state, "--format", name, names.items));
}

static struct target target_for(struct argp_state *state, const char *path)
{
	if (!path || strcmp(path, "-") == 0)
		return target_named(state, clew_format_folded.name);
	struct target target;
	for (size_t i = 0; (target = target_at(i)).name; i++) {
		if (target.extension && clew_output_ends_with(path, target.extension))
			return target;
	}
	argp_error(state, "the name '%s' does not tell the format; add --format", path);
	return target;
}

static void add_label(struct argp_state *state, label_vector *labels, char *text)
{
	char *value = text, *key = strsep(&value, "=");
	if (!value || !*key)
		argp_error(state, "--label takes KEY=VALUE");
	CLEW_EACH(label, labels) {
		if (strcmp(label->key, key) == 0)
			argp_error(state, "--label %s is given twice", key);
	}
	CLEW_PUSH(labels, { key, value });
}

static void check_options(struct argp_state *state, const struct options *options)
{
	const struct clew_format *format = options->target.format;
	if (options->folded_scale > 0 && format != &clew_format_folded)
		argp_error(state, "--unit is only for --format folded");
	if (options->labels->count && format != &clew_format_otlp)
		argp_error(state, "--label is only for --format otlp");
	if (options->with_source && options->target.draw != clew_put_page)
		argp_error(state, "--source is only for --format html");
	if (format && format->is_binary && !options->path && isatty(STDOUT_FILENO))
		argp_error(state, "%s is not text; name a file with -o, or pipe it", format->name);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const char *const units[] = { "ms", "us", "ns", NULL };
	static const double scales[] = { 1, CLEW_US_PER_MS, CLEW_NS_PER_MS };
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options->inputs;
		state->child_inputs[1] = options->filters;
		return 0;
	case 'f':
		options->target = target_named(state, argument);
		return 0;
	case 'o':
		options->path = argument;
		return 0;
	case OPTION_UNIT:
		options->folded_scale = scales[clew_option_choice(state, "--unit", argument, units)];
		return 0;
	case OPTION_LABEL:
		add_label(state, options->labels, argument);
		return 0;
	case OPTION_SOURCE:
		options->with_source = true;
		return 0;
	case ARGP_KEY_END:
		if (!options->target.name)
			options->target = target_for(state, options->path);
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "FILE...",
	.doc = "Write profiles in another tool's format, or as a page or a flame graph.\v"
	       "Examples:\n"
	       "  stackclew export trace.nettrace --format folded | flamegraph.pl > flame.svg\n"
	       "  stackclew export trace.nettrace --format pprof -o cpu.pb.gz\n"
	       "  stackclew export trace.nettrace -o profile.html\n"
	       "  perf script | stackclew export --format firefox -o profile.json.gz",
	.children = (const struct argp_child[]){ { .argp = &clew_inputs_argp },
						 { .argp = &clew_query_argp },
						 { 0 } },
};

/** A picture gets the query as it is: the page opens with it. */
static struct clew_error *draw(const struct options *options)
{
	struct clew_picture picture = { options->inputs, &options->filters->query,
					.with_source = options->with_source };
	return clew_write_picture(options->target.draw, &picture, options->path);
}

/** Filters each metric that is written, and makes the chosen one the first. */
static struct clew_error *prepare_metrics(const struct options *options)
{
	struct clew_profile *profile = options->inputs->profile;
	for (size_t i = 0; i < profile->metrics.count; i++) {
		struct clew_metric *metric = profile->metrics.items[i];
		bool is_chosen = metric == options->inputs->metric;
		if (is_chosen || options->target.format->holds_all_metrics)
			CLEW_TRY(clew_query_apply(&options->filters->query, profile, metric));
		if (is_chosen) {
			profile->metrics.items[i] = profile->metrics.items[0];
			profile->metrics.items[0] = metric;
		}
	}
	return NULL;
}

static struct clew_error *convert(const struct options *options)
{
	const struct clew_inputs *inputs = options->inputs;
	if (options->folded_scale > 0 && inputs->metric->unit != CLEW_UNIT_MILLISECONDS)
		return clew_error_new("the weights of '%s' are not times; leave out --unit",
				      clew_profile_text(inputs->profile, inputs->metric->name));
	CLEW_AUTO(free) double *thread_cpu = clew_profile_thread_cpu(inputs->profile);
	size_t unfiltered = inputs->metric->count;
	CLEW_TRY(prepare_metrics(options));
	if (unfiltered && !inputs->metric->count)
		clew_say("warning: the filters leave no sample");
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(options->path, options->target.format->output_flags, &output));
	struct clew_export export = { inputs->profile,	     inputs->metric, thread_cpu,
				      options->folded_scale, output,	     options->labels->items,
				      options->labels->count };
	CLEW_TRY(options->target.format->write(&export));
	return clew_output_finish(output);
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(inputs) struct clew_inputs inputs = { 0 };
	CLEW_AUTO(query_options) struct clew_query_options filters = { 0 };
	CLEW_AUTO(vector) label_vector labels = { 0 };
	struct options options = { .inputs = &inputs, .filters = &filters, .labels = &labels };
	clew_parse_options(&parser, argc, argv, 0, &options);
	CLEW_TRY(clew_inputs_protect(&inputs, options.path));
	inputs.query = options.target.draw ? NULL : &filters.query; // A page can widen its range.
	CLEW_TRY(clew_inputs_load(&inputs));
	return options.target.draw ? draw(&options) : convert(&options);
}

const struct clew_command clew_command_export = { "write a profile for another tool, or as a page", run };
