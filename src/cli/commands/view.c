#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/baseline.h"
#include "cli/pictures.h"
#include "cli/query_options.h"
#include "cli/report.h"
#include "tui/viewer.h"

enum {
	OPTION_WEB = 0x100,
	OPTION_BASELINE,
};

struct options {
	struct clew_inputs *inputs;
	struct clew_query_options *filters;
	bool is_web;
	const char *output, *baseline;
};

static const struct argp_option option_table[] = {
	{ "baseline", OPTION_BASELINE, "FILE", .doc = "Show the difference from this earlier profile" },
	{ "web", OPTION_WEB, .doc = "Write one HTML file, and open it with $BROWSER or xdg-open" },
	{ "output", 'o', "FILE", .doc = "Where --web writes (default: a new temporary file)" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options->inputs;
		state->child_inputs[1] = options->filters;
		return 0;
	case OPTION_WEB:
		options->is_web = true;
		return 0;
	case OPTION_BASELINE:
		options->baseline = argument;
		return 0;
	case 'o':
		options->output = argument;
		return 0;
	case ARGP_KEY_END:
		if (options->output && !options->is_web)
			argp_error(state, "--output goes with --web");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "FILE...",
	.doc = "Explore a profile in the terminal, where '?' lists the keys, or in a browser.\v"
	       "Examples:\n"
	       "  stackclew view trace.nettrace\n"
	       "  stackclew view trace.nettrace --preset my-code\n"
	       "  stackclew view new.nettrace --baseline old.nettrace --web",
	.children = (const struct argp_child[]){ { .argp = &clew_inputs_argp },
						 { .argp = &clew_query_argp },
						 { 0 } },
};

static struct clew_error *create_temporary_page(char **ret)
{
	static const char suffix[] = ".html";
	const char *folder = getenv("TMPDIR");
	folder = folder && *folder ? folder : P_tmpdir;
	*ret = clew_format("%s/stackclew-XXXXXX%s", folder, suffix);
	int fd = mkstemps(*ret, (int)strlen(suffix));
	if (fd < 0)
		return clew_error_os(errno, "creating a page in %s", folder);
	close(fd);
	return NULL;
}

static bool open_in_browser(char *path)
{
	// The shell splits a command with options, and the path stays one word.
	char *argv[] = { "sh", "-c", "browser=${BROWSER%%:*}; exec ${browser:-xdg-open} \"$0\" 2>/dev/null",
			 path, NULL };
	pid_t child;
	int status;
	return posix_spawn(&child, "/bin/sh", NULL, NULL, argv, environ) == 0 &&
	       waitpid(child, &status, 0) == child && status == 0;
}

static struct clew_error *show_page(const struct clew_picture *picture, const char *output)
{
	CLEW_AUTO(free) char *temporary = NULL;
	if (!output)
		CLEW_TRY(create_temporary_page(&temporary));
	CLEW_TRY(clew_write_picture(clew_put_page, picture, output ? output : temporary));
	// An absolute path cannot be taken for an option or an address. Standard output has none.
	CLEW_AUTO(free) char *path = realpath(output ? output : temporary, NULL);
	if (!path)
		return NULL;
	clew_say("wrote %s", path);
	if (!open_in_browser(path))
		clew_say("no browser started; open that file in one, on any machine");
	return NULL;
}

static struct clew_error *run(int argc, char **argv, int *status CLEW_UNUSED)
{
	CLEW_AUTO(inputs) struct clew_inputs inputs = { 0 };
	CLEW_AUTO(inputs) struct clew_inputs before = { 0 };
	CLEW_AUTO(query_options) struct clew_query_options filters = { 0 };
	struct options options = { .inputs = &inputs, .filters = &filters };
	clew_parse_options(&parser, argc, argv, 0, &options);
	if (!options.is_web)
		CLEW_TRY(clew_viewer_check_terminal());
	CLEW_TRY(options.baseline ? clew_baseline_load(&inputs, options.baseline, &before)
				  : clew_inputs_load(&inputs));
	CLEW_TRY(clew_inputs_protect(&inputs, options.output));
	CLEW_TRY(clew_inputs_protect(&before, options.output));

	if (options.is_web)
		return show_page(&(struct clew_picture){ &inputs, &filters.query, .baseline = &before },
				 options.output);
	clew_profile_add_wall_time(inputs.profile);
	if (before.profile)
		clew_profile_add_wall_time(before.profile);
	CLEW_AUTO(free) char *title = clew_title_of(&inputs, &before);
	struct clew_subject subject = { title,		inputs.profile, inputs.metric,
					before.profile, before.metric,	&inputs.search };
	return clew_viewer_run(subject, &filters.query, NULL);
}

const struct clew_command clew_command_view = { "explore a profile in the terminal or in a browser", run };
