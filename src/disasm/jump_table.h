/* Reads the jump tables that stand in 32-bit ARM code. */
#ifndef CLEW_DISASM_JUMP_TABLE_H
#define CLEW_DISASM_JUMP_TABLE_H

#include "disasm/instruction.h"

struct clew_case_reader {
	const struct clew_isa *isa;
	const struct clew_window *code;
	enum clew_jump_table kind;
	uint64_t table, next, end;
};

struct clew_case_reader clew_cases_of(const struct clew_isa *isa, const struct clew_window *code,
				      const struct clew_instruction *jump);

/** Returns 0 after the last. */
uint64_t clew_next_case(struct clew_case_reader *reader);

#endif
