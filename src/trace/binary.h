/* One file of code with its unwind tables, shared by every process that maps it. Addresses are link-time. */
#ifndef CLEW_TRACE_BINARY_H
#define CLEW_TRACE_BINARY_H

#include "symbols/symbols.h"
#include "trace/go.h"
#include "trace/location.h"
#include "trace/planted.h"
#include "unwind/tables.h"

enum {
	CLEW_LONGEST_BUILD_ID = 64
};

struct clew_binary {
	/* These never change, so the naming thread reads them too. */
	char *path;
	char build_id[2 * CLEW_LONGEST_BUILD_ID + 1];
	struct clew_elf elf;
	const struct clew_arch
		*arch; /**< NULL if the file could not be read. Addresses are then file offsets. */
	struct clew_symbols *symbols;
	struct clew_bytes id_in_file; /**< Where the build id stood, */
	uint64_t id_hash;	      /**< and what it was. */
	atomic_bool was_rewritten;

	struct clew_table notes;
	struct clew_cfi_table eh_frame, debug_frame;
	struct clew_ehabi_table ehabi;
	enum clew_arm_page arm_page;
	struct clew_pclntab go;
	bool has_read_eh_frame, has_read_debug_frame;
	struct clew_deriver *deriver;
};

/**
 * @param image Stays the caller's, like @p root_fd and @p search. May be empty.
 * @param build_id Used if the image has none.
 */
struct clew_binary *clew_binary_create(const char *path, struct clew_bytes image, struct clew_bytes build_id,
				       int root_fd, const struct clew_symbol_search *search);
void clew_binary_destroy(struct clew_binary *binary);

/** False for good once its file has been seen to hold another build. Any thread may ask. */
bool clew_binary_is_intact(struct clew_binary *binary);

/** As clew_space's find_row. Fills in @p location's addresses whatever the outcome. */
enum clew_outcome clew_binary_find_row(struct clew_binary *binary, struct clew_place place,
				       struct clew_code *code, struct clew_location *location,
				       struct clew_row *ret);
/** As clew_space's derive_row. */
enum clew_outcome clew_binary_derive_row(struct clew_binary *binary, struct clew_place place,
					 struct clew_row *ret);
/** Returns false unless @p place is in a Go function. */
bool clew_binary_find_go(const struct clew_binary *binary, struct clew_place place,
			 struct clew_go_place *ret);
/** The executable segment that holds @p address, or an empty window. */
struct clew_window clew_binary_code(const struct clew_binary *binary, uint64_t address);

#endif
