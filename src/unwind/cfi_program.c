#include "unwind/cfi.h"

enum {
	CFA_NOP,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_MIPS_ADVANCE_LOC8 = 0x1d,
	CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE,
	CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
	// These keep an operand in their low six bits.
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	OPERAND_MASK = 0x3f,
};

/** Each open remember_state costs one more pass over the instructions. Compilers nest two or three. */
enum {
	MOST_OPEN_STATES = 64
};

/** Where the interpreter stands. */
struct place {
	struct clew_reader code;
	uint64_t location;
	uint32_t arguments_size; /**< No part of a remembered state. */
};

/*
 * There is no stack of remembered rows. What lies between remember_state and its restore_state has no
 * effect after them, so it is run on a scratch row. If the target turns out to lie in between, that
 * part is run again in earnest, and the state is never needed.
 */
struct interpreter {
	const struct clew_cfi_section *section;
	const struct clew_fde *fde;
	struct place at, remembered;
	unsigned skip_depth;
	struct clew_row *row, *real_row, *scratch_row;
	const struct clew_row *initial;
};

CLEW_INLINE uint64_t unsigned_operand(struct interpreter *in)
{
	return clew_read_leb128(&in->at.code, false);
}

CLEW_INLINE uint64_t signed_operand(struct interpreter *in)
{
	return clew_read_leb128(&in->at.code, true);
}

CLEW_INLINE uint8_t slot_operand(struct interpreter *in)
{
	return clew_arch_slot(in->section->arch, unsigned_operand(in));
}

CLEW_INLINE int32_t narrow(struct interpreter *in, uint64_t value)
{
	// A 32-bit target may spell a negative offset as a large one.
	in->at.code.failed |= (int64_t)value != (int32_t)value && in->section->arch->word_size == 8;
	return (int32_t)value;
}

CLEW_INLINE int32_t factored(struct interpreter *in, uint64_t value)
{
	return narrow(in, value * (uint64_t)in->fde->data_alignment);
}

CLEW_INLINE int32_t expression_operand(struct interpreter *in)
{
	int32_t offset = (int32_t)in->at.code.pos;
	clew_read_bytes(&in->at.code, unsigned_operand(in));
	return offset;
}

CLEW_INLINE void advance(struct interpreter *in, uint64_t delta)
{
	in->at.location += delta * in->fde->code_alignment;
}

CLEW_INLINE void restore(struct interpreter *in, uint8_t slot)
{
	struct clew_rule rule = clew_row_rule(in->initial, slot);
	clew_row_set(in->row, slot, rule.kind, rule.value);
}

CLEW_INLINE void define_cfa_register(struct interpreter *in)
{
	in->row->cfa_slot = slot_operand(in);
	in->row->cfa_expression = 0;
}

/** The instructions whose first operand is the register that they describe. */
CLEW_INLINE void describe_register(struct interpreter *in, uint8_t opcode)
{
	uint8_t slot = slot_operand(in);
	switch (opcode) {
	case CFA_OFFSET_EXTENDED:
		clew_row_set(in->row, slot, CLEW_RULE_SAVED, factored(in, unsigned_operand(in)));
		break;
	case CFA_OFFSET_EXTENDED_SF:
		clew_row_set(in->row, slot, CLEW_RULE_SAVED, factored(in, signed_operand(in)));
		break;
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		clew_row_set(in->row, slot, CLEW_RULE_SAVED, factored(in, -unsigned_operand(in)));
		break;
	case CFA_VAL_OFFSET:
		clew_row_set(in->row, slot, CLEW_RULE_CFA_PLUS, factored(in, unsigned_operand(in)));
		break;
	case CFA_VAL_OFFSET_SF:
		clew_row_set(in->row, slot, CLEW_RULE_CFA_PLUS, factored(in, signed_operand(in)));
		break;
	case CFA_RESTORE_EXTENDED:
		restore(in, slot);
		break;
	case CFA_UNDEFINED:
		clew_row_set(in->row, slot, CLEW_RULE_UNDEFINED, 0);
		break;
	case CFA_SAME_VALUE:
		clew_row_set(in->row, slot, CLEW_RULE_SAME, 0);
		break;
	case CFA_REGISTER:
		clew_row_set(in->row, slot, CLEW_RULE_REGISTER, slot_operand(in));
		break;
	case CFA_EXPRESSION:
		clew_row_set(in->row, slot, CLEW_RULE_SAVED_EXPRESSION, expression_operand(in));
		break;
	case CFA_VAL_EXPRESSION:
		clew_row_set(in->row, slot, CLEW_RULE_EXPRESSION, expression_operand(in));
		break;
	default:
		in->at.code.failed = true;
	}
}

CLEW_INLINE void set_location(struct interpreter *in)
{
	struct clew_reader code = in->at.code; // A copy, so that the interpreter can stay in registers.
	in->at.location =
		clew_cfi_read_pointer(&code, in->section, in->fde->address_encoding, in->fde->start);
	in->at.code = code;
}

CLEW_INLINE void execute_extended(struct interpreter *in, uint8_t opcode)
{
	struct clew_reader *code = &in->at.code;
	switch (opcode) {
	case CFA_NOP:
		break;
	case CFA_SET_LOC:
		set_location(in);
		break;
	case CFA_ADVANCE_LOC1:
		advance(in, clew_read_u8(code));
		break;
	case CFA_ADVANCE_LOC2:
		advance(in, clew_read_u16(code));
		break;
	case CFA_ADVANCE_LOC4:
		advance(in, clew_read_u32(code));
		break;
	case CFA_MIPS_ADVANCE_LOC8:
		advance(in, clew_read_u64(code));
		break;
	case CFA_REMEMBER_STATE:
		if (!in->skip_depth++)
			in->remembered = in->at;
		in->row = in->scratch_row;
		break;
	case CFA_RESTORE_STATE:
		code->failed |= !in->skip_depth;
		if (!--in->skip_depth)
			in->row = in->real_row;
		break;
	case CFA_DEF_CFA:
		define_cfa_register(in);
		in->row->cfa_offset = narrow(in, unsigned_operand(in));
		break;
	case CFA_DEF_CFA_SF:
		define_cfa_register(in);
		in->row->cfa_offset = factored(in, signed_operand(in));
		break;
	case CFA_DEF_CFA_REGISTER:
		define_cfa_register(in);
		break;
	case CFA_DEF_CFA_OFFSET_SF:
		in->row->cfa_offset = factored(in, signed_operand(in));
		break;
	case CFA_DEF_CFA_EXPRESSION:
		in->row->cfa_expression = expression_operand(in);
		break;
	case CFA_AARCH64_NEGATE_RA_STATE: // On SPARC, DW_CFA_GNU_window_save.
		code->failed |= !in->section->arch->signs_returns;
		in->row->is_return_signed = !in->row->is_return_signed;
		break;
	case CFA_GNU_ARGS_SIZE:
		in->at.arguments_size = (uint32_t)unsigned_operand(in);
		break;
	default:
		describe_register(in, opcode);
	}
}

/* The commonest instructions come first, as branches, which predict better than one table of jumps. */
CLEW_INLINE void execute(struct interpreter *in)
{
	uint8_t opcode = clew_read_u8(&in->at.code), operand = opcode & OPERAND_MASK;
	if (opcode - operand == CFA_ADVANCE_LOC)
		advance(in, operand);
	else if (opcode == CFA_DEF_CFA_OFFSET)
		in->row->cfa_offset = narrow(in, unsigned_operand(in));
	else if (opcode - operand == CFA_OFFSET)
		clew_row_set(in->row, clew_arch_slot(in->section->arch, operand), CLEW_RULE_SAVED,
			     factored(in, unsigned_operand(in)));
	else if (opcode - operand == CFA_RESTORE)
		restore(in, clew_arch_slot(in->section->arch, operand));
	else
		execute_extended(in, opcode);
}

static void copy_rules(struct clew_row *to, const struct clew_row *from)
{
	to->changed = from->changed;
	for (uint64_t left = from->changed; left; left &= left - 1)
		to->rules[__builtin_ctzll(left)] = from->rules[__builtin_ctzll(left)];
}

enum clew_outcome clew_cfi_row(const struct clew_cfi_section *section, const struct clew_fde *fde,
			       uint64_t address, struct clew_row *ret)
{
	clew_row_start(ret, section->arch, fde->return_slot);
	ret->cfa_slot = CLEW_NO_SLOT;
	ret->is_signal_frame = fde->is_signal_frame;
	ret->expressions = section->bytes;

	struct clew_row initial, scratch;
	initial.changed = scratch.changed = 0;
	scratch.is_return_signed = false;
	struct interpreter in = {
		.section = section,
		.fde = fde,
		.at = { .code = { section->bytes.data, fde->cie_end, fde->cie_instructions, false },
			.location = fde->start },
		.row = ret,
		.real_row = ret,
		.scratch_row = &scratch,
		.initial = &initial,
	};
	for (unsigned open_states = 0;;) {
		while (clew_reader_left(&in.at.code) && in.at.location <= address)
			execute(&in);
		if (in.at.code.failed)
			return CLEW_MALFORMED;
		if (in.at.code.size == fde->cie_end) {
			if (!in.skip_depth)
				copy_rules(&initial, ret);
			in.at.code = (struct clew_reader){ section->bytes.data, fde->end, fde->instructions,
							   false };
			if (fde->end != fde->cie_end)
				continue;
		}
		if (!in.skip_depth)
			break;
		if (++open_states > MOST_OPEN_STATES)
			return CLEW_MALFORMED;
		in.at = in.remembered;
		in.skip_depth = 0;
		in.row = ret;
	}
	ret->arguments_size = in.at.arguments_size;
	return CLEW_OK;
}
