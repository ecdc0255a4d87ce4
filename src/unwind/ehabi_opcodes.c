/* The opcodes are those of the "Exception Handling ABI for the Arm Architecture". */
#include "unwind/ehabi.h"

enum {
	OP_SUBTRACT = 0x40,
	OP_POP_UNDER_MASK = 0x80,
	OP_SET = 0x90,
	OP_POP_FROM_R4 = 0xa0,
	OP_POP_FROM_R4_AND_LR = 0xa8,
	OP_FINISH = 0xb0,
	OP_POP_ARGUMENTS,
	OP_ADD_LARGE,
	OP_POP_VFPX,
	OP_POP_VFPX_FROM_D8 = 0xb8,
	OP_POP_WMMX_FROM_WR10 = 0xc0,
	OP_POP_WMMX = 0xc6,
	OP_POP_WMMX_CONTROL,
	OP_POP_VFP_HIGH,
	OP_POP_VFP,
	OP_POP_VFP_FROM_D8 = 0xd0,

	WORD = 4,
	DOUBLE_WORD = 8,
	VFPX_PADDING = 4, /**< FSTMX stores one word more than the registers. */
	LARGE_BASE = 0x204,
	BANK_SIZE = 16, /**< What an operand of a start and a count can reach. */
	NO_BYTE = 0x10000,
};

static const struct clew_ehabi_operation refusal = { .action = CLEW_EHABI_REFUSE };

static uint32_t next_byte(struct clew_ehabi_opcodes *opcodes)
{
	return opcodes->pos < opcodes->end ? opcodes->words[opcodes->pos++ ^ (WORD - 1)] : NO_BYTE;
}

static uint32_t run_of(uint32_t first, uint32_t more)
{
	return ((2U << more) - 1) << first;
}

static struct clew_ehabi_operation add(uint32_t size)
{
	return (struct clew_ehabi_operation){ .action = CLEW_EHABI_ADD, .size = (int32_t)size };
}

struct clew_ehabi_operation clew_ehabi_pop(enum clew_ehabi_action action, uint32_t registers, bool is_vfpx)
{
	bool is_double = action == CLEW_EHABI_POP_VFP || action == CLEW_EHABI_POP_WMMX_DATA;
	struct clew_ehabi_operation operation = { action, registers, is_vfpx ? VFPX_PADDING : 0, 0 };
	for (uint32_t left = registers; left; left &= left - 1)
		operation.size += is_double ? DOUBLE_WORD : WORD;
	return registers ? operation : refusal;
}

/** Reads an operand of the form sssscccc. Gives no registers if it is invalid. */
static uint32_t range_operand(struct clew_ehabi_opcodes *opcodes)
{
	uint32_t byte = next_byte(opcodes), first = byte >> 4, more = byte & 0xf;
	return first + more < BANK_SIZE ? run_of(first, more) : 0;
}

/** Reads an operand of the form 0000iiii. Gives no registers if it is invalid. */
static uint32_t mask_operand(struct clew_ehabi_opcodes *opcodes)
{
	uint32_t byte = next_byte(opcodes);
	return byte <= 0xf ? byte : 0;
}

static struct clew_ehabi_operation add_large(struct clew_ehabi_opcodes *opcodes)
{
	uint32_t words = 0;
	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint32_t byte = next_byte(opcodes);
		words |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return add(LARGE_BASE + words * WORD);
	}
	return refusal;
}

static struct clew_ehabi_operation pop_under_mask(struct clew_ehabi_opcodes *opcodes, uint32_t high_bits)
{
	uint32_t low_bits = next_byte(opcodes);
	return low_bits == NO_BYTE
		       ? refusal
		       : clew_ehabi_pop(CLEW_EHABI_POP_CORE, (high_bits << 8 | low_bits) << 4, false);
}

static struct clew_ehabi_operation set_from(uint32_t number)
{
	if (number == CLEW_ARM_SP || number == CLEW_ARM_PC)
		return refusal;
	return (struct clew_ehabi_operation){ .action = CLEW_EHABI_SET, .first = (uint8_t)number };
}

struct clew_ehabi_operation clew_ehabi_next(struct clew_ehabi_opcodes *opcodes)
{
	uint32_t opcode = next_byte(opcodes), more = opcode & 7;
	switch (opcode) {
	case 0 ... OP_SUBTRACT - 1:
		return add((opcode + 1) * WORD);
	case OP_SUBTRACT ... OP_POP_UNDER_MASK - 1:
		return add(-(opcode - OP_SUBTRACT + 1) * WORD);
	case OP_POP_UNDER_MASK ... OP_SET - 1:
		return pop_under_mask(opcodes, opcode - OP_POP_UNDER_MASK);
	case OP_SET ... OP_POP_FROM_R4 - 1:
		return set_from(opcode - OP_SET);
	case OP_POP_FROM_R4 ... OP_POP_FROM_R4_AND_LR - 1:
		return clew_ehabi_pop(CLEW_EHABI_POP_CORE, run_of(4, more), false);
	case OP_POP_FROM_R4_AND_LR ... OP_FINISH - 1:
		return clew_ehabi_pop(CLEW_EHABI_POP_CORE, run_of(4, more) | 1U << CLEW_ARM_LR, false);
	case OP_FINISH:
	case NO_BYTE:
		return (struct clew_ehabi_operation){ .action = CLEW_EHABI_FINISH };
	case OP_POP_ARGUMENTS:
		return clew_ehabi_pop(CLEW_EHABI_POP_CORE, mask_operand(opcodes), false);
	case OP_ADD_LARGE:
		return add_large(opcodes);
	case OP_POP_VFPX:
		return clew_ehabi_pop(CLEW_EHABI_POP_VFP, range_operand(opcodes), true);
	case OP_POP_VFPX_FROM_D8 ... OP_POP_VFPX_FROM_D8 + 7:
		return clew_ehabi_pop(CLEW_EHABI_POP_VFP, run_of(8, more), true);
	case OP_POP_WMMX_FROM_WR10 ... OP_POP_WMMX - 1:
		return clew_ehabi_pop(CLEW_EHABI_POP_WMMX_DATA, run_of(10, more), false);
	case OP_POP_WMMX:
		return clew_ehabi_pop(CLEW_EHABI_POP_WMMX_DATA, range_operand(opcodes), false);
	case OP_POP_WMMX_CONTROL:
		return clew_ehabi_pop(CLEW_EHABI_POP_WMMX_CONTROL, mask_operand(opcodes), false);
	case OP_POP_VFP_HIGH:
		return clew_ehabi_pop(CLEW_EHABI_POP_VFP, range_operand(opcodes) << BANK_SIZE, false);
	case OP_POP_VFP:
		return clew_ehabi_pop(CLEW_EHABI_POP_VFP, range_operand(opcodes), false);
	case OP_POP_VFP_FROM_D8 ... OP_POP_VFP_FROM_D8 + 7:
		return clew_ehabi_pop(CLEW_EHABI_POP_VFP, run_of(8, more), false);
	default:
		return refusal;
	}
}

/* While a row is built, its CFA is vsp, and rules count from the CFA's register. */

static void note_saved(struct clew_row *row, struct clew_ehabi_operation operation)
{
	uint32_t offset = (uint32_t)row->cfa_offset;
	for (uint32_t left = operation.registers; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left), kept = number - CLEW_EHABI_FIRST_KEPT_VFP;
		if (operation.action == CLEW_EHABI_POP_CORE)
			clew_row_set(row, (uint8_t)number, CLEW_RULE_SAVED, (int32_t)offset);
		else if (operation.action == CLEW_EHABI_POP_VFP && kept < CLEW_EHABI_KEPT_VFP_COUNT)
			clew_row_set(row, (uint8_t)(CLEW_ARM_D8 + kept), CLEW_RULE_SAVED, (int32_t)offset);
		offset += operation.action == CLEW_EHABI_POP_CORE ? WORD : DOUBLE_WORD;
	}
}

/** Returns false if a row cannot express the result. */
static bool add_to_row(struct clew_row *row, struct clew_ehabi_operation operation)
{
	if (row->changed & clew_slot_bit(CLEW_ARM_SP))
		return false;
	if (operation.action != CLEW_EHABI_SET) {
		note_saved(row, operation);
		row->cfa_offset = (int32_t)((uint32_t)row->cfa_offset + (uint32_t)operation.size);
	} else if (!row->changed) {
		row->cfa_slot = operation.first;
		row->cfa_offset = 0;
	} else if (row->changed & clew_slot_bit(operation.first)) {
		clew_row_set(row, CLEW_ARM_SP, CLEW_RULE_SAVED, row->rules[operation.first].value);
	} else {
		clew_row_set(row, CLEW_ARM_SP, CLEW_RULE_REGISTER, operation.first);
	}
	return true;
}

static void finish_row(struct clew_row *row)
{
	for (uint8_t slot = 0; row->changed >> slot; slot++) {
		struct clew_rule rule = clew_row_rule(row, slot);
		if (rule.kind == CLEW_RULE_SAVED)
			row->rules[slot].value = (int32_t)((uint32_t)rule.value - (uint32_t)row->cfa_offset);
	}
	if (row->changed & clew_slot_bit(CLEW_ARM_PC))
		row->return_slot = CLEW_ARM_PC;
	// EHABI has no mark for a signal trampoline, but nothing else restores all sixteen registers.
	row->is_signal_frame = (uint16_t)row->changed == UINT16_MAX;
}

enum clew_outcome clew_ehabi_row(struct clew_ehabi_opcodes opcodes, struct clew_row *ret)
{
	if (!opcodes.words)
		return CLEW_NOT_COVERED;
	clew_row_start(ret, &clew_arch_arm, CLEW_ARM_LR);
	for (;;) {
		struct clew_ehabi_operation operation = clew_ehabi_next(&opcodes);
		if (operation.action == CLEW_EHABI_FINISH)
			break;
		if (operation.action == CLEW_EHABI_REFUSE)
			return CLEW_NOT_COVERED;
		if (!add_to_row(ret, operation))
			return CLEW_UNKNOWN_REGISTER;
	}
	finish_row(ret);
	return CLEW_OK;
}
