/*
 * The names in one ELF file and in its debug files. Addresses are link-time ones, and every text that
 * is returned lives as long as the clew_symbols.
 */
#ifndef CLEW_SYMBOLS_SYMBOLS_H
#define CLEW_SYMBOLS_SYMBOLS_H

#include "symbols/arm_modes.h"
#include "symbols/search.h"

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

/** What a recording says of a file. Texts that it lacks are "". */
struct clew_recorded_file {
	const char *path, *build_id, *debug_link;
};

struct clew_machine_code {
	struct clew_bytes bytes;
	uint16_t machine; /**< ELF's number for it. */
};

struct clew_symbols;

/**
 * Does no work until it is asked. @p image, @p root_fd and @p search stay the caller's, and outlive it.
 * @param path Of the image, inside @p root_fd (see io/inside.h).
 * @param search May be NULL.
 */
struct clew_symbols *clew_symbols_create(struct clew_bytes image, const char *path, int root_fd,
					 const struct clew_symbol_search *search);

/**
 * Finds the program with that build id, or else its debug file; NULL if neither. With no build id a file
 * is chosen by its name, and the caller must judge it. A relative path is only sought in the folders.
 */
struct clew_symbols *clew_symbols_open(struct clew_recorded_file file,
				       const struct clew_symbol_search *search);

void clew_symbols_destroy(struct clew_symbols *symbols);
CLEW_DEFINE_CLEANUP(symbols)

/* Any thread may call the next five, and they never wait for clew_symbols_sources(). */

/**
 * The function at @p address. Functions never overlap. If there is none, @p ret has no name, and the
 * range of the gap between its neighbours.
 */
bool clew_symbols_find(struct clew_symbols *symbols, uint64_t address, struct clew_symbol *ret);

/** Knows every alias. It reads all the names: where an address is at hand, prefer clew_symbols_find(). */
bool clew_symbols_find_name(struct clew_symbols *symbols, const char *name, struct clew_symbol *ret);

/** Of a variable or a function, or 0. It reads all the names too. */
uint64_t clew_symbols_address_of(struct clew_symbols *symbols, const char *name);

/** Unknown unless the file is for 32-bit ARM. */
enum clew_arm_mode clew_symbols_arm_mode(struct clew_symbols *symbols, uint64_t address);

/** The .debug_frame of the file or of its debug file, decompressed. No bytes if there is none. */
struct clew_bytes clew_symbols_debug_frame(struct clew_symbols *symbols);

/* One thread at a time may call the rest. */

/** No bytes unless the file holds them all. */
struct clew_machine_code clew_symbols_code(struct clew_symbols *symbols, uint64_t address, uint64_t size);

/**
 * Replaces @p ret with the function at @p address and then those inlined there, outermost first. It
 * is left empty where nothing is known. The first call may download a debug file, whose symbols
 * clew_symbols_find() then has too.
 */
void clew_symbols_sources(struct clew_symbols *symbols, uint64_t address, clew_source_frames *ret);

/** What users read for a name that this object returned: see clew_put_demangled(). It is made once. */
const char *clew_symbols_readable(struct clew_symbols *symbols, const char *name);

#define CLEW_LACKS_INLINES " lacks inlined functions: "

/** Names a needed file that is missing, after the path and CLEW_LACKS_INLINES; or NULL. It comes once. */
const char *clew_symbols_next_warning(struct clew_symbols *symbols);

#endif
