#include <unistd.h>

#include "analysis/apply.h"
#include "cli/inputs.h"

enum {
	OPTION_UNIT = 0x100
};

struct export_options {
	struct clew_inputs inputs;
	const struct clew_format *format;
	const char *path;
	double folded_scale;
};

static const struct argp_option option_list[] = {
	{ "format", 'f', "FORMAT", 0, "folded or nettrace", 0 },
	{ "output", 'o', "OUT", 0, "The file to write (default: standard output)", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct export_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->inputs;
		return 0;
	case 'f':
		for (const struct clew_format *const *format = clew_formats; *format; format++) {
			if ((*format)->write && strcmp((*format)->name, argument) == 0)
				options->format = *format;
		}
		return 0;
	case 'o':
		options->path = argument;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct clew_error *export(struct export_options *options)
{
	CLEW_TRY(clew_inputs_protect(&options->inputs, options->path));
	CLEW_TRY(clew_inputs_load(&options->inputs));
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(options->path, options->format->output_flags, &output));
	CLEW_TRY(options->format->write(
		&(struct clew_export){ options->inputs.profile, options->inputs.metric, 0, output }));
	return clew_output_finish(output);
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	static const struct argp_child children[] = { { .argp = &clew_inputs_argp }, { 0 } };
	static const struct argp argp = { option_list, parse_option, "FILE...",
					  "Write profiles in another format.", .children = children };
	struct export_options options = { .format = &clew_format_folded };
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	struct clew_error *error = export(&options);
	clew_inputs_cleanup(&options.inputs);
	return error;
}

const struct clew_command clew_command_export = { "Write a profile for another tool", run };
