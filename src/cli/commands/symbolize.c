#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/symbol_options.h"
#include "cli/symbolize_crash.h"
#include "formats/nettrace_writer.h"

enum {
	/** Every binary format that is read has a zero byte this early. */
	BINARY_SHOWS_WITHIN = 64
};

struct options {
	const char *path, *output_path;
	struct clew_symbol_search *search;
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "OUT", .doc = "Write the result here, and leave FILE as it is" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options->search;
		return 0;
	case 'o':
		options->output_path = argument;
		return 0;
	case ARGP_KEY_ARG:
		if (options->path)
			argp_error(state, "name one file; a folder of symbols goes after --symbols");
		options->path = argument;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a recording or a crash log, or '-' for standard input");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "FILE",
	.doc = "Add names, lines and inlined functions to a recording or to a crash log.\v"
	       "A recording is updated, and its earlier version is kept as FILE.orig. A crash log is printed. "
	       "Files are matched by build id, whatever their names.\n\n"
	       "Examples:\n"
	       "  stackclew symbolize trace.nettrace --symbols build/\n"
	       "  stackclew symbolize a.nettrace --debuginfod https://debuginfod.debian.net\n"
	       "  ./server 2>&1 | stackclew symbolize -",
	.children = (const struct argp_child[]){ { .argp = &clew_symbol_argp }, { 0 } },
};

static struct clew_error *write_trace(const struct clew_profile *profile, struct clew_output *output)
{
	CLEW_AUTO(nettrace_writer)
	struct clew_nettrace_writer *writer = clew_nettrace_writer_create(profile, output);
	CLEW_TRY(clew_nettrace_writer_finish(writer));
	return clew_output_finish(output);
}

/** Gives the file a second name that no other file has. */
static struct clew_error *keep_original(const char *path, char **ret)
{
	*ret = clew_format("%s.orig", path);
	for (unsigned number = 2; linkat(AT_FDCWD, path, AT_FDCWD, *ret, AT_SYMLINK_FOLLOW) != 0; number++) {
		if (errno != EEXIST)
			return clew_error_os(
				errno, "keeping the original as %s (-o writes a new file instead)", *ret);
		free(*ret);
		*ret = clew_format("%s.orig%u", path, number);
	}
	return NULL;
}

static struct clew_error *replace_trace(const struct clew_profile *profile, const char *path,
					const struct stat *status)
{
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_AUTO(free) char *original = NULL;
	CLEW_TRY(clew_output_create(path, 0, &output));
	CLEW_TRY(keep_original(path, &original));
	CLEW_TRY(write_trace(profile, output));
	// Whoever could read it still can. If the owner cannot be kept, it stays private.
	if (chown(path, status->st_uid, status->st_gid) == 0)
		chmod(path, status->st_mode & ACCESSPERMS);
	clew_say("updated %s; the original is %s", path, original);
	return NULL;
}

static struct clew_error *symbolize_recording(const struct options *options, const struct clew_format *format,
					      const struct stat *status)
{
	const char *path = options->path;
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_TRY(clew_profile_load(profile, path));
	if (!options->output_path &&
	    (strcmp(format->name, "nettrace") != 0 || !profile->provenance.has_verdicts))
		return clew_error_new(
			"%s is from another tool, and is left as it is; name a new .nettrace with -o", path);
	CLEW_EACH(warning, &profile->provenance.warnings)
		clew_say("warning: %s", clew_profile_text(profile, *warning));

	struct clew_symbolized counts = clew_symbolize_profile(profile, options->search);
	if (!counts.improved && counts.unnamed)
		return clew_error_new(
			"nothing in %s could be named; give the folder of those files with --symbols, or a server with --debuginfod",
			path);
	if (counts.improved)
		clew_say("%zu addresses gained names or lines", counts.improved);
	else
		clew_say("%s already has every name and line that could be found", path);
	if (!options->output_path)
		return counts.improved ? replace_trace(profile, path, status) : NULL;
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(options->output_path, 0, &output));
	return write_trace(profile, output);
}

static struct clew_error *symbolize_text(const struct options *options, struct clew_input *input,
					 __typeof__(clew_symbolize_crash) *name_frames)
{
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(options->output_path, 0, &output));
	CLEW_TRY(clew_error_wrap(name_frames(input, options->search, output), "reading %s", options->path));
	return clew_output_finish(output);
}

/** A program that still runs may be writing it, so only its first bytes are waited for. */
static struct clew_error *symbolize_stream(const struct options *options)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_TRY(clew_error_wrap(clew_input_open(options->path, &input), "reading %s", options->path));
	struct clew_bytes head = clew_input_peek(input, 1);
	if (head.size && memchr(head.data, '\0', CLEW_MIN(head.size, BINARY_SHOWS_WITHIN)))
		return clew_error_new(
			"a recording cannot come through a pipe or standard input; name its file");
	return symbolize_text(options, input, clew_symbolize_live_log);
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(symbol_search) struct clew_symbol_search search = { 0 };
	struct options options = { .search = &search };
	clew_parse_options(&parser, argc, argv, 0, &options);
	CLEW_TRY(clew_inputs_protect(&(struct clew_inputs){ .paths = { &options.path, .count = 1 } },
				     options.output_path));
	struct stat file;
	if (strcmp(options.path, "-") == 0 || stat(options.path, &file) != 0 || !S_ISREG(file.st_mode))
		return symbolize_stream(&options);
	CLEW_AUTO(input) struct clew_input *input = NULL;
	const struct clew_format *format = NULL;
	CLEW_AUTO(error) struct clew_error *error = clew_format_open(options.path, &input, &format);
	if (!input || !clew_input_peek(input, 1).size)
		return CLEW_TAKE(error);
	// Only binary formats store addresses.
	return format && format->is_binary ? symbolize_recording(&options, format, &file)
					   : symbolize_text(&options, input, clew_symbolize_crash);
}

const struct clew_command clew_command_symbolize = { "add names and lines to a recording or a crash log",
						     run };
