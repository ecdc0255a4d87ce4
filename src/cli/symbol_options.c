#include "cli/symbol_options.h"

#include "annotate/recorded_module.h"
#include "support/text.h"
#include "trace/renaming.h"

enum {
	OPTION_SYMBOLS = 0x100,
	OPTION_DEBUGINFOD,
};

static const struct argp_option option_table[] = {
	{ "symbols", OPTION_SYMBOLS, "DIR",
	  .doc = "Also look for programs, debug files and sources under DIR; may be repeated" },
	{ "debuginfod", OPTION_DEBUGINFOD, "URL", .doc = "Download missing debug files from this server" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	if (key != OPTION_SYMBOLS && key != OPTION_DEBUGINFOD)
		return ARGP_ERR_UNKNOWN;
	if (key == OPTION_DEBUGINFOD && !strstr(argument, "://"))
		argp_error(state, "--debuginfod takes a URL such as https://debuginfod.debian.net, not '%s'",
			   argument);
	struct clew_error *error = key == OPTION_SYMBOLS ? clew_search_add(state->input, argument)
							 : clew_search_use_debuginfod(state->input, argument);
	if (error)
		argp_failure(state, EXIT_FAILURE, 0, "%s", error->message);
	return 0;
}

const struct argp clew_symbol_argp = { .options = option_table, .parser = parse_option };

static void say_missing(const struct clew_profile *profile, const struct clew_module *module, size_t unnamed)
{
	const char *path = clew_profile_text(profile, module->path);
	if (module->build_id)
		clew_say("%s: %zu addresses have no name; they need a file with symbols and the build id %s",
			 path, unnamed, clew_profile_text(profile, module->build_id));
	else
		clew_say(
			"%s: %zu addresses have no name; it has no build id, so they need an unstripped copy of the same build, named %s",
			path, unnamed, clew_base_name(path));
}

static bool is_mended(const struct clew_profile *profile, const struct clew_renaming *modules,
		      const char *warning)
{
	for (size_t i = 1; i < profile->modules.count; i++) {
		const char *path = clew_profile_text(profile, profile->modules.items[i].path);
		if (modules[i].improved && clew_starts_with(warning, path) &&
		    clew_starts_with(warning + strlen(path), CLEW_LACKS_INLINES))
			return true;
	}
	return false;
}

/** Says the new warnings, and drops the earlier ones that no longer hold. */
static void rename_and_warn(struct clew_profile *profile, struct clew_renaming *modules)
{
	CLEW_AUTO(vector) clew_u32_vector earlier = profile->provenance.warnings;
	profile->provenance.warnings = (clew_u32_vector){ 0 };
	clew_rename_frames(profile, modules);
	CLEW_EACH(warning, &profile->provenance.warnings)
		clew_say("warning: %s", clew_profile_text(profile, *warning));
	CLEW_EACH(warning, &earlier) {
		const char *text = clew_profile_text(profile, *warning);
		if (!is_mended(profile, modules, text))
			clew_profile_warn(profile, "%s", text);
	}
}

struct clew_symbolized clew_symbolize_profile(struct clew_profile *profile,
					      const struct clew_symbol_search *search)
{
	CLEW_AUTO(free)
	struct clew_renaming *modules = CLEW_NEW_ARRAY(struct clew_renaming, profile->modules.count);
	for (uint32_t i = 0; i < profile->modules.count; i++)
		modules[i].symbols = clew_open_recorded_module(profile, i, search);
	rename_and_warn(profile, modules);

	struct clew_symbolized sums = { 0 };
	for (size_t i = 1; i < profile->modules.count; i++) {
		const struct clew_module *module = &profile->modules.items[i];
		clew_symbols_destroy(modules[i].symbols);
		sums.improved += modules[i].improved;
		// The kernel makes [vdso] and its like, and no package has their symbols.
		if (modules[i].unnamed && module->kind == CLEW_MODULE_NATIVE &&
		    *clew_profile_text(profile, module->path) != '[') {
			sums.unnamed += modules[i].unnamed;
			say_missing(profile, module, modules[i].unnamed);
		}
	}
	return sums;
}
