/* The table of functions that every Go program carries, stripped or not. Go 1.18 and later. */
#ifndef CLEW_ELF_PCLNTAB_H
#define CLEW_ELF_PCLNTAB_H

#include "elf/elf.h"

struct clew_pclntab {
	struct clew_bytes names, unit_files, file_names, pc_values, functions;
	uint64_t module;     /**< The address of the runtime's record of the module. */
	uint64_t start, end; /**< Of Go's code. */
	uint32_t count;
	uint8_t instruction_size;
	bool is_before_1_20;
};

enum {
	CLEW_GO_TOP_FRAME = 1, /**< It has no caller. */
	CLEW_GO_WRITES_SP = 2, /**< It may switch stacks, so its frame size means nothing. */
};

struct clew_go_function {
	const char *name;
	uint64_t start, size;
	uint8_t flags;
	/* Tables for clew_pclntab_value(); 0 if absent. */
	uint32_t frame_sizes; /**< How far the stack pointer is below its value at entry. */
	uint32_t files, lines;
	uint32_t inlined_calls; /**< Indexes into the tree. */
	uint32_t inline_tree;	/**< An offset from the module's function data, or UINT32_MAX. */
	uint32_t first_file;
};

bool clew_pclntab_open(const struct clew_elf *elf, struct clew_pclntab *ret);

/** @p index is below the table's count. */
struct clew_go_function clew_pclntab_function(const struct clew_pclntab *table, uint32_t index);
bool clew_pclntab_find(const struct clew_pclntab *table, uint64_t address, struct clew_go_function *ret);

/** What one of a function's tables says at @p address, or -1. */
int32_t clew_pclntab_value(const struct clew_pclntab *table, const struct clew_go_function *function,
			   uint32_t values, uint64_t address);

/** The source file at @p address, or "". */
const char *clew_pclntab_file(const struct clew_pclntab *table, const struct clew_go_function *function,
			      uint64_t address);

/** The pointer that is word @p index of the runtime's record of the module. */
uint64_t clew_pclntab_module_pointer(const struct clew_pclntab *table, const struct clew_elf *elf,
				     unsigned index);

#endif
