/* Instructions as text. x86's are in Intel's syntax. */
#ifndef CLEW_DISASM_LISTING_H
#define CLEW_DISASM_LISTING_H

#include "support/error.h"
#include "unwind/arch.h"
#include "unwind/memory.h"

enum {
	CLEW_LONGEST_INSTRUCTION_TEXT = 200
};

struct clew_listed_instruction {
	char text[CLEW_LONGEST_INSTRUCTION_TEXT];
	size_t size;	 /**< Never 0. */
	uint64_t target; /**< Of a direct call or jump; else 0. */
};

struct clew_disassembler;

/** Fails on the ARMs if Capstone is not installed. */
CLEW_MUST_USE struct clew_error *clew_disassembler_create(const struct clew_arch *arch, bool is_thumb,
							  struct clew_disassembler **ret);
void clew_disassembler_destroy(struct clew_disassembler *disassembler);
CLEW_DEFINE_CLEANUP(disassembler)

/**
 * @p code holds @p address. Bytes that start no known instruction are shown as data. Thumb instructions must
 * be listed in order, as one may give the next ones their conditions.
 */
struct clew_listed_instruction clew_list_instruction(struct clew_disassembler *disassembler,
						     const struct clew_window *code, uint64_t address);
/** Shows up to @p size bytes as a number. */
struct clew_listed_instruction clew_list_data(const struct clew_window *code, uint64_t address, size_t size);

#endif
