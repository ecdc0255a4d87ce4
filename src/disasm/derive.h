/* Rows for code that no table covers, worked out from its instructions. */
#ifndef CLEW_DISASM_DERIVE_H
#define CLEW_DISASM_DERIVE_H

#include "unwind/walk.h"

/** All addresses are of one kind, link-time or run-time. Only the entry point has the Thumb bit. */
struct clew_function_code {
	struct clew_window code; /**< The whole executable segment, or a few KB of generated code. */
	uint64_t start, size;	 /**< From the symbol table. The size is 0 if it is unknown. */
	uint64_t entry;		 /**< The file's entry point, or 0. */
	bool is_arm;		 /**< Symbols say that it is not Thumb code. A sample's pc cannot. */
	bool is_generated;	 /**< It may change between calls, and follows no calling convention. */
	bool has_no_records;	 /**< It is generated, and its frame pointer is a register like any other. */
	/** The mangled name of the function or PLT entry that starts at @p address, or NULL. May be NULL. */
	const char *(*name_at)(void *context, uint64_t address);
	void *context;
};

/** Serves one binary, on one thread at a time. */
struct clew_deriver;

struct clew_deriver *clew_deriver_create(const struct clew_arch *arch);
void clew_deriver_destroy(struct clew_deriver *deriver);

/**
 * Gives CLEW_OK with a row, CLEW_NOT_COVERED to have the frame pointer tried, or CLEW_UNKNOWN_REGISTER if
 * that is known to be of no use. The row's expressions last as long as the deriver.
 */
enum clew_outcome clew_derive_row(struct clew_deriver *deriver, const struct clew_function_code *function,
				  struct clew_place place, struct clew_row *ret);

/**
 * Mends a table's @p row at an interrupted instruction, on the ARMs. There, clang before version 15 describes
 * no epilogues and is late with prologues, and so at times is GCC.
 */
void clew_correct_row(struct clew_deriver *deriver, const struct clew_function_code *function,
		      struct clew_place place, struct clew_row *row);

#endif
