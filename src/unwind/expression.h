/* The DWARF expressions that call frame information may use. */
#ifndef CLEW_UNWIND_EXPRESSION_H
#define CLEW_UNWIND_EXPRESSION_H

#include "unwind/arch.h"
#include "unwind/memory.h"

struct clew_expression_input {
	const struct clew_arch *arch;
	const struct clew_registers *registers;
	struct clew_memory *memory;
	uint64_t bias; /**< Added to DW_OP_addr's operand. */
};

/**
 * @param block At a ULEB128 size, followed by the operations.
 * @param first Pushed beforehand, unless NULL.
 */
enum clew_outcome clew_expression_run(struct clew_reader block, const struct clew_expression_input *input,
				      const uint64_t *first, uint64_t *ret);

#endif
