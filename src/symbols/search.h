/* Where to look for a program's files, beyond the usual places. */
#ifndef CLEW_SYMBOLS_SEARCH_H
#define CLEW_SYMBOLS_SEARCH_H

#include "support/error.h"
#include "support/vector.h"

struct clew_known_file {
	char *build_id; /**< Lower-case hex. */
	char *path;
};

/** All zeros is nowhere. */
struct clew_symbol_search {
	CLEW_VECTOR(const char *) folders; /**< As this process sees them. */
	CLEW_VECTOR(struct clew_known_file) known_files;
	const char *debuginfod_url; /**< Set by clew_search_use_debuginfod(). */
};

/**
 * Adds a folder, or a single file, and notes the build id of every ELF file under it: those are then
 * found whatever their names. @p path outlives the search.
 */
CLEW_MUST_USE struct clew_error *clew_search_add(struct clew_symbol_search *search, const char *path);

/** Fails if libdebuginfod is not installed. @p url outlives the search. */
CLEW_MUST_USE struct clew_error *clew_search_use_debuginfod(struct clew_symbol_search *search,
							    const char *url);

void clew_symbol_search_cleanup(struct clew_symbol_search *search);

/** Lower-case hex, which the caller frees. */
char *clew_build_id_text(struct clew_bytes build_id);

/**
 * Asks the server, if there is one, for a debug file. The first call sets DEBUGINFOD_URLS in this process, so
 * start any program before it. Returns a path in the user's cache, which the caller frees, or NULL.
 */
char *clew_search_download(const struct clew_symbol_search *search, const char *build_id);

#endif
