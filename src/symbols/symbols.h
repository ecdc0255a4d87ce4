/*
 * The names in one ELF file and in its debug files. Addresses are link-time ones, and every text that
 * is returned lives as long as the clew_symbols.
 */
#ifndef CLEW_SYMBOLS_SYMBOLS_H
#define CLEW_SYMBOLS_SYMBOLS_H

#include "support/vector.h"

/** Where to look beyond the usual places. All zeros is nowhere. */
struct clew_symbol_search {
	CLEW_VECTOR(const char *) folders; /**< As this process sees them. */
	const char *debuginfod_url;
};

struct clew_symbol {
	const char *name; /**< Mangled, and without a version. */
	uint64_t start, size;
	/** The file gave no size and does not list every function, so this may cover others too. */
	bool may_overrun;
};

/** A function, and the place in it that runs or that calls the next. */
struct clew_source_frame {
	const char *name; /**< Mangled. NULL if unknown. */
	const char *file; /**< NULL if unknown. */
	uint32_t line;
};

typedef CLEW_VECTOR(struct clew_source_frame) clew_source_frames;

struct clew_symbols;

/**
 * Does no work until it is asked. @p image, @p root_fd and @p search stay the caller's, and outlive it.
 * @param path Of the image, inside @p root_fd (see io/inside.h).
 * @param search May be NULL.
 */
struct clew_symbols *clew_symbols_create(struct clew_bytes image, const char *path, int root_fd,
					 const struct clew_symbol_search *search);
void clew_symbols_destroy(struct clew_symbols *symbols);
CLEW_DEFINE_CLEANUP(symbols)

/* Any thread may call the next three, and they never wait for clew_symbols_sources(). */

/**
 * The function at @p address. Functions never overlap. If there is none, @p ret has no name, and the
 * range of the gap between its neighbours.
 */
bool clew_symbols_find(struct clew_symbols *symbols, uint64_t address, struct clew_symbol *ret);

/** Knows every alias. It reads all the names: where an address is at hand, prefer clew_symbols_find(). */
bool clew_symbols_find_name(struct clew_symbols *symbols, const char *name, struct clew_symbol *ret);

/** The .debug_frame of the file or of its debug file, decompressed. No bytes if there is none. */
struct clew_bytes clew_symbols_debug_frame(struct clew_symbols *symbols);

/* One thread at a time may call the rest. */

/**
 * Replaces @p ret with the function at @p address and then those inlined there, outermost first. It
 * is left empty where nothing is known.
 */
void clew_symbols_sources(struct clew_symbols *symbols, uint64_t address, clew_source_frames *ret);

/** What users read for a name that this object returned: see clew_put_demangled(). It is made once. */
const char *clew_symbols_readable(struct clew_symbols *symbols, const char *name);

/** A sentence about debug information that was needed and not found, or NULL. Each comes once. */
const char *clew_symbols_next_warning(struct clew_symbols *symbols);

#endif
