/* --symbols and --debuginfod, for every command that needs programs' files. */
#ifndef CLEW_CLI_SYMBOL_OPTIONS_H
#define CLEW_CLI_SYMBOL_OPTIONS_H

#include "cli/command.h"
#include "profile/profile.h"
#include "symbols/search.h"

/** An argp child whose input is a struct clew_symbol_search. Release that with CLEW_AUTO(symbol_search). */
extern const struct argp clew_symbol_argp;

static inline bool clew_search_was_asked_for(const struct clew_symbol_search *search)
{
	return search->folders.count || search->debuginfod_url;
}

/** Counts of distinct addresses. */
struct clew_symbolized {
	size_t improved;
	size_t unnamed;
};

/** Names the frames of @p profile again, and says which modules' files it missed. */
struct clew_symbolized clew_symbolize_profile(struct clew_profile *profile,
					      const struct clew_symbol_search *search);

#endif
