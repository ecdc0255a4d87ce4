/* Instructions as text, in Intel's syntax. */
#ifndef CLEW_DISASM_LISTING_H
#define CLEW_DISASM_LISTING_H

#include "base/reader.h"

enum {
	CLEW_LONGEST_INSTRUCTION_TEXT = 128
};

struct clew_listed_instruction {
	char text[CLEW_LONGEST_INSTRUCTION_TEXT];
	size_t size;	 /**< Never 0. */
	uint64_t target; /**< Of a direct call or jump; else 0. */
};

/** @p machine is ELF's number for it. */
bool clew_can_list(uint16_t machine);

/** The first instruction of @p code, which is not empty. A byte that starts none is shown as "(bad)". */
struct clew_listed_instruction clew_list_instruction(uint16_t machine, struct clew_bytes code,
						     uint64_t address);

#endif
