#include "unwind/row.h"

#include "unwind/expression.h"

void clew_row_from_frame_pointer(const struct clew_arch *arch, struct clew_row *ret)
{
	clew_row_start(ret, arch, arch->pc);
	ret->source = CLEW_ROW_FRAME_POINTER;
	ret->cfa_slot = arch->fp;
	ret->cfa_offset = 2 * arch->word_size;
	// Nothing says where the function keeps the other registers.
	for (uint8_t slot = 0; slot < arch->integer_count; slot++)
		clew_row_set(ret, slot, slot == arch->sp ? CLEW_RULE_SAME : CLEW_RULE_UNDEFINED, 0);
	clew_row_set(ret, arch->pc, CLEW_RULE_SAVED, -arch->word_size);
	clew_row_set(ret, arch->fp, CLEW_RULE_SAVED, -2 * arch->word_size);
}

enum clew_outcome clew_row_cfa(const struct clew_row *row, const struct clew_arch *arch,
			       const struct clew_registers *registers, struct clew_memory *memory,
			       uint64_t *ret)
{
	if (row->cfa_expression) {
		struct clew_expression_input input = { arch, registers, memory, row->bias };
		return clew_expression_run(clew_reader_at(row->expressions, (uint32_t)row->cfa_expression),
					   &input, NULL, ret);
	}
	if (!clew_register_is_known(registers, row->cfa_slot))
		return CLEW_UNKNOWN_REGISTER;
	*ret = clew_wrap(registers->values[row->cfa_slot] + (uint64_t)row->cfa_offset, arch->word_size);
	return CLEW_OK;
}

static enum clew_outcome copy_register(const struct clew_registers *registers, unsigned slot, uint64_t *ret)
{
	if (!clew_register_is_known(registers, slot))
		return CLEW_UNKNOWN_REGISTER;
	*ret = registers->values[slot];
	return CLEW_OK;
}

static enum clew_outcome recover(const struct clew_row *row, const struct clew_expression_input *input,
				 uint8_t slot, uint64_t cfa, uint64_t *ret)
{
	const struct clew_arch *arch = input->arch;
	struct clew_rule rule = row->rules[slot];
	enum clew_outcome outcome = CLEW_OK;
	switch (rule.kind) {
	case CLEW_RULE_SAME:
	case CLEW_RULE_UNDEFINED:
		return CLEW_UNKNOWN_REGISTER;
	case CLEW_RULE_REGISTER:
		return copy_register(input->registers, (unsigned)rule.value, ret);
	case CLEW_RULE_SAVED:
	case CLEW_RULE_CFA_PLUS:
		*ret = clew_wrap(cfa + (uint64_t)rule.value, arch->word_size);
		break;
	case CLEW_RULE_SAVED_EXPRESSION:
	case CLEW_RULE_EXPRESSION:
		outcome = clew_expression_run(clew_reader_at(row->expressions, (uint32_t)rule.value), input,
					      &cfa, ret);
		break;
	}
	if (outcome != CLEW_OK || rule.kind == CLEW_RULE_CFA_PLUS || rule.kind == CLEW_RULE_EXPRESSION)
		return outcome;
	uint64_t address = *ret;
	outcome = clew_memory_read(input->memory, address, slot < arch->integer_count ? arch->word_size : 8,
				   ret);
	// An epilogue's row still names a slot that was popped, and a copy may start above it.
	enum {
		RED_ZONE = 128
	};
	bool is_popped = input->registers->values[arch->sp] - address - 1 < RED_ZONE && slot != arch->pc;
	return outcome != CLEW_OK && is_popped ? copy_register(input->registers, slot, ret) : outcome;
}

enum clew_outcome clew_row_apply(const struct clew_row *row, const struct clew_arch *arch,
				 const struct clew_registers *registers, struct clew_memory *memory,
				 struct clew_registers *ret)
{
	uint64_t cfa;
	enum clew_outcome outcome = clew_row_cfa(row, arch, registers, memory, &cfa);
	if (outcome != CLEW_OK)
		return outcome;
	*ret = *registers;
	ret->known &= ~row->changed & ~clew_slot_bit(arch->pc);
	clew_register_set(ret, arch->sp, cfa);
	struct clew_expression_input input = { arch, registers, memory, row->bias };
	for (uint64_t left = row->changed; left; left &= left - 1) {
		uint8_t slot = (uint8_t)__builtin_ctzll(left);
		uint64_t value;
		outcome = recover(row, &input, slot, cfa, &value);
		if (outcome == CLEW_OK)
			clew_register_set(ret, slot, value);
		else if (slot == row->return_slot ||
			 (slot == arch->sp && row->rules[slot].kind != CLEW_RULE_UNDEFINED))
			return outcome;
	}
	if (!clew_register_is_known(ret, row->return_slot))
		return CLEW_UNKNOWN_REGISTER;
	clew_register_set(ret, arch->pc, ret->values[row->return_slot]);
	return CLEW_OK;
}

bool clew_code_covers(struct clew_bytes code, size_t pos, struct clew_bytes pattern, size_t step)
{
	for (size_t before = 0; before <= pattern.size && before <= pos; before += step) {
		struct clew_bytes here = clew_bytes_slice(code, pos - before, pattern.size);
		size_t same = 0;
		while (same < here.size && here.data[same] == pattern.data[same])
			same++;
		if (same == pattern.size)
			return true;
	}
	return false;
}
