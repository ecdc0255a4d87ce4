#include "cli/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/symbol_options.h"
#include "symbols/symbols.h"

enum {
	OPTION_METRIC = 0x4100,
	OPTION_SYSROOT,
};

static const struct argp_option options[] = {
	{ "metric", OPTION_METRIC, "NAME", 0,
	  "cpu, off-cpu, wall, soft-page-faults, hard-page-faults or an event's own name (default: the file's first)",
	  0 },
	{ "sysroot", OPTION_SYSROOT, "DIR", 0, "Look for the binaries of a perf.data under DIR", 0 },
	{ 0 },
};

static bool is_piped(void)
{
	struct stat status;
	return fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}

/** Names the newest recording in this folder, if there is one. */
static void ask_for_a_profile(struct argp_state *state)
{
	glob_t found;
	glob("{trace*.nettrace,perf.data}", GLOB_BRACE, NULL, &found);
	const char *newest = NULL;
	time_t newest_time = 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat status;
		if (stat(found.gl_pathv[i], &status) == 0 && status.st_mtime >= newest_time) {
			newest = found.gl_pathv[i];
			newest_time = status.st_mtime;
		}
	}
	argp_error(state, "name a profile to read%s%s, or '-' for standard input", newest ? ", such as " : "",
		   newest ? newest : "");
	globfree(&found);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct clew_inputs *inputs = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &inputs->search;
		inputs->options.search = &inputs->search;
		return 0;
	case OPTION_METRIC:
		inputs->metric_name = argument;
		return 0;
	case OPTION_SYSROOT:
		inputs->options.sysroot = argument;
		return 0;
	case ARGP_KEY_ARG:
		CLEW_PUSH(&inputs->paths, argument);
		return 0;
	case ARGP_KEY_END:
		if (inputs->paths.count)
			return 0;
		if (!is_piped())
			ask_for_a_profile(state);
		CLEW_PUSH(&inputs->paths, "-");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp clew_inputs_argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &clew_symbol_argp }, { 0 } },
};

static struct clew_metric *default_metric(struct clew_profile *profile)
{
	CLEW_EACH(metric, &profile->metrics) {
		if ((*metric)->count)
			return *metric;
	}
	return profile->metrics.count ? profile->metrics.items[0]
				      : clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS);
}

static struct clew_error *choose_metric(struct clew_inputs *inputs)
{
	struct clew_profile *profile = inputs->profile;
	inputs->metric = default_metric(profile);
	if (!inputs->metric_name || (inputs->metric = clew_profile_find_metric(profile, inputs->metric_name)))
		return NULL;
	CLEW_AUTO(vector) clew_buffer names = { 0 };
	CLEW_EACH(metric, &profile->metrics)
		clew_put_format(&names, "%s%s", names.count ? ", " : "",
				clew_profile_text(profile, (*metric)->name));
	if (clew_profile_can_add_wall_time(profile))
		clew_put_text(&names, ", wall");
	else if (strcmp(inputs->metric_name, "wall") == 0 || strcmp(inputs->metric_name, "off-cpu") == 0)
		clew_put_text(&names, "; record with --on-cpu --off-cpu");
	return clew_error_new("%s has no metric '%s'; it has: %s",
			      inputs->paths.count == 1 ? inputs->paths.items[0] : "the profile",
			      inputs->metric_name, clew_buffer_text(&names));
}

static void warn_of_silent_files(const struct clew_inputs *inputs, const struct clew_collection *files)
{
	size_t index = 0;
	while (inputs->profile->metrics.items[index] != inputs->metric)
		index++;
	bool is_lost = files->members.count == 1 && inputs->profile->provenance.is_truncated;
	CLEW_EACH(file, &files->members) {
		// A program may well sleep through one recording of a folder.
		if (!file->start_unix_ns && index < sizeof(file->metrics) * CHAR_BIT &&
		    !(file->metrics >> index & 1))
			clew_say("warning: %s has no '%s' samples%s", file->path,
				 clew_profile_text(inputs->profile, inputs->metric->name),
				 is_lost ? " before the cut; copy or record it again" : "");
	}
}

static struct clew_error *check_readable(const char *path, bool is_first)
{
	if (strcmp(path, "-") == 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0)
		return NULL;
	int cause = errno;
	CLEW_AUTO(free) char *completed = clew_format("%s%s", path, clew_format_nettrace.extension);
	if (cause == EACCES)
		return clew_error_new(
			"reading %s: %s; a recording is private to whoever made it, so use sudo or chown",
			path, strerror(cause));
	if (access(completed, F_OK) == 0)
		return clew_error_new("reading %s: %s; did you mean %s?", path, strerror(cause), completed);
	if (!is_first)
		return clew_error_new(
			"reading %s: %s; if it is not a profile to read, it needs an option before it, such as -o or --view",
			path, strerror(cause));
	return clew_error_os(cause, "reading %s", path);
}

struct clew_error *clew_inputs_list(const struct clew_inputs *inputs, struct clew_collection *ret)
{
	const char *sysroot = inputs->options.sysroot;
	if (sysroot && access(sysroot, F_OK) != 0)
		return clew_error_os(errno, "opening the sysroot %s", sysroot);
	CLEW_EACH(path, &inputs->paths) {
		CLEW_TRY(check_readable(*path, path == inputs->paths.items));
		CLEW_TRY(clew_collection_add(ret, *path));
	}
	return NULL;
}

void clew_say_warnings(const struct clew_profile *profile)
{
	CLEW_EACH(warning, &profile->provenance.warnings) {
		const char *text = clew_profile_text(profile, *warning);
		// Missing inlines change no total. The recorder has said so, and the trust view does.
		if (!strstr(text, CLEW_LACKS_INLINES))
			clew_say("warning: %s", text);
	}
}

struct clew_error *clew_inputs_load(struct clew_inputs *inputs)
{
	struct clew_profile *profile = inputs->profile = clew_profile_create();
	CLEW_AUTO(collection) struct clew_collection files = { 0 };
	CLEW_TRY(clew_inputs_list(inputs, &files));
	const struct clew_query *query = inputs->query;
	if (query)
		clew_collection_narrow(&files, query->has_start ? query->start_ms : -INFINITY,
				       query->has_end ? query->end_ms : INFINITY);
	CLEW_TRY(clew_collection_load(&files, profile, inputs->options));
	if (!inputs->is_quiet)
		clew_say_warnings(profile);
	if (clew_search_was_asked_for(&inputs->search))
		clew_symbolize_profile(profile, &inputs->search);
	bool has_made_wall = inputs->metric_name && strcmp(inputs->metric_name, "wall") == 0 &&
			     clew_profile_add_wall_time(profile);
	CLEW_TRY(choose_metric(inputs));
	if (!has_made_wall)
		warn_of_silent_files(inputs, &files);
	return NULL;
}

struct clew_error *clew_inputs_protect(const struct clew_inputs *inputs, const char *path)
{
	struct stat output, input;
	bool is_standard = !path || strcmp(path, "-") == 0;
	if ((is_standard ? fstat(STDOUT_FILENO, &output) : stat(path, &output)) != 0 ||
	    !S_ISREG(output.st_mode))
		return NULL;
	CLEW_AUTO(collection) struct clew_collection files = { 0 };
	CLEW_TRY(clew_inputs_list(inputs, &files));
	CLEW_EACH(file, &files.members) {
		if ((strcmp(file->path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(file->path, &input)) ==
			    0 &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			return clew_error_new(
				"%s is also an input, and is left as it is; choose another output",
				is_standard ? file->path : path);
	}
	return NULL;
}

void clew_inputs_cleanup(struct clew_inputs *inputs)
{
	CLEW_RELEASE(&inputs->paths);
	clew_symbol_search_cleanup(&inputs->search);
	clew_profile_destroy(inputs->profile);
}
