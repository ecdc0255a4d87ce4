/* The few encodings that move the stack or the pc are matched by mask. Others only lose their result. */
#include "disasm/instruction.h"

enum {
	SP = CLEW_AARCH64_SP,
	X12 = 12,
};

/** Register 31 is the stack pointer as a base, and zero as data. */
static unsigned data_slot(uint32_t word, unsigned position)
{
	unsigned number = clew_field(word, position, 5);
	return number == SP ? CLEW_ZERO_SLOT : number;
}

static void transfer(bool is_load, unsigned slot, unsigned base, int64_t offset, struct clew_instruction *ret)
{
	if (slot != CLEW_ZERO_SLOT)
		clew_add_effect(ret, is_load ? CLEW_EFFECT_LOAD : CLEW_EFFECT_STORE, slot, base, offset);
}

static void describe_pair(uint32_t word, struct clew_instruction *ret)
{
	enum {
		POST_INDEXED = 1
	};
	unsigned form = clew_field(word, 30, 2), mode = clew_field(word, 23, 2),
		 base = clew_field(word, 5, 5);
	unsigned first = data_slot(word, 0), second = data_slot(word, 10);
	bool is_vector = clew_field(word, 26, 1), is_load = clew_field(word, 22, 1);
	int64_t offset = clew_signed_field(word, 15, 7) * (4 << (is_vector ? form : form / 2));
	int64_t at = mode == POST_INDEXED ? 0 : offset;
	if (!is_vector && form == 2 && !(is_load && first == base)) {
		transfer(is_load, first, base, at, ret);
		transfer(is_load, second, base, at + 8, ret);
	} else if (!is_vector && is_load) {
		ret->clobbered = clew_slot_bit(first) | clew_slot_bit(second);
	}
	if (mode % 2)
		clew_add_effect(ret, CLEW_EFFECT_COPY, base, base, offset);
}

static void describe_single(uint32_t word, struct clew_instruction *ret)
{
	enum {
		POST_INDEXED = 1,
		DOUBLEWORD = 3
	};
	unsigned base = clew_field(word, 5, 5), slot = data_slot(word, 0),
		 operation = clew_field(word, 22, 2);
	bool is_scaled = clew_field(word, 24, 1), is_vector = clew_field(word, 26, 1);
	bool has_constant = is_scaled || !clew_field(word, 21, 1);
	unsigned mode = is_scaled || !has_constant ? 0 : clew_field(word, 10, 2);
	int64_t offset = is_scaled ? 8 * (int64_t)clew_field(word, 10, 12) : clew_signed_field(word, 12, 9);
	bool is_doubleword = clew_field(word, 30, 2) == DOUBLEWORD;
	if (!is_vector && has_constant && is_doubleword && operation < 2)
		transfer(operation, slot, base, mode == POST_INDEXED ? 0 : offset, ret);
	else if (!is_vector && operation && !(is_doubleword && operation == 2))
		ret->clobbered = clew_slot_bit(slot);
	if (mode % 2)
		clew_add_effect(ret, CLEW_EFFECT_COPY, base, base, offset);
}

static void describe_arithmetic(uint32_t word, struct clew_instruction *ret)
{
	unsigned to = clew_field(word, 0, 5), from = clew_field(word, 5, 5);
	bool subtracts = clew_field(word, 30, 1);
	if (clew_matches(word, 0xbf800000, 0x91000000)) { // add, sub with a constant
		int64_t amount = clew_field(word, 10, 12) << 12 * clew_field(word, 22, 1);
		clew_add_effect(ret, CLEW_EFFECT_COPY, to, from, subtracts ? -amount : amount);
	} else if (clew_matches(word, 0xbfe0fc00,
				0x8b206000)) { // add, sub with a register, on the stack pointer
		clew_add_effect(ret, subtracts ? CLEW_EFFECT_SUBTRACT : CLEW_EFFECT_ADD, to, from,
				data_slot(word, 16));
	} else if (clew_matches(word, 0xffe0ffe0, 0xaa0003e0) && to != SP) { // mov
		clew_add_effect(ret, CLEW_EFFECT_COPY, to, data_slot(word, 16), 0);
	} else if (clew_matches(word, 0xffe00000, 0xd2800000) && to != SP) { // movz
		clew_add_effect(ret, CLEW_EFFECT_COPY, to, CLEW_ZERO_SLOT, clew_field(word, 5, 16));
	} else if (clew_matches(word, 0xff800000, 0x92000000) || clew_matches(word, 0xbfe00000, 0x8b200000) ||
		   clew_matches(word, 0xffe0f800, 0x04205000)) { // and, extended add or sub, addvl
		ret->clobbered = clew_slot_bit(to);
	} else if (clew_matches(word, 0x1c000000, 0x10000000) || clew_matches(word, 0x0e000000, 0x0a000000)) {
		bool only_compares = clew_matches(word, 0x1fe00000, 0x1a400000);
		ret->clobbered = only_compares ? 0 : clew_slot_bit(data_slot(word, 0));
	}
}

static void describe_computed_jump(const struct clew_window *code, uint64_t address, unsigned slot,
				   struct clew_instruction *ret)
{
	enum {
		IP0 = 16,
		IP1 = 17
	};
	// add Xd, Xn, Wm, extend #2, or the same with a shift
	uint32_t before = (uint32_t)clew_code_at(code, address - 4, 4);
	bool is_table = clew_matches(before, 0xffc01c00, 0x8b000800) && clew_field(before, 0, 5) == slot;
	ret->flow = is_table			 ? CLEW_FLOW_SWITCH
		    : slot == IP0 || slot == IP1 ? CLEW_FLOW_TAIL_CALL
						 : CLEW_FLOW_COMPUTED;
	ret->target = address + 4;
	// The head of a PLT starts with stp x16, x30, [sp, #-16]!, and the resolver pops those.
	if (slot == IP1 && clew_code_at(code, address - 16, 4) == 0xa9bf7bf0)
		clew_add_effect(ret, CLEW_EFFECT_COPY, SP, SP, 16);
}

static void jump(uint64_t address, int64_t words, enum clew_condition condition, struct clew_instruction *ret)
{
	ret->flow = CLEW_FLOW_JUMP;
	ret->target = address + 4 * (uint64_t)words;
	ret->condition = (uint8_t)condition;
}

static void describe_control(const struct clew_window *code, uint64_t address, uint32_t word,
			     struct clew_instruction *ret)
{
	if (clew_matches(word, 0x7c000000, 0x14000000)) { // b, bl
		jump(address, clew_signed_field(word, 0, 26), CLEW_ALWAYS, ret);
		ret->flow = word >> 31 ? CLEW_FLOW_CALL : CLEW_FLOW_JUMP;
	} else if (clew_matches(word, 0xff80001f, 0x54800001) &&
		   clew_code_at(code, address - 4, 4) == 0xeb2c63ff) {
		// cmp sp, x12; b.ne ends a loop that probes a large frame.
		clew_add_effect(ret, CLEW_EFFECT_COPY, SP, X12, 0);
	} else if (clew_matches(word, 0xff000000, 0x54000000)) { // b.cond
		jump(address, clew_signed_field(word, 5, 19), clew_arm_condition(clew_field(word, 0, 4)),
		     ret);
	} else if (clew_matches(word, 0x7e000000, 0x34000000)) { // cbz, cbnz
		jump(address, clew_signed_field(word, 5, 19), clew_arm_condition(clew_field(word, 24, 1)),
		     ret);
	} else if (clew_matches(word, 0x7e000000, 0x36000000)) { // tbz, tbnz
		jump(address, clew_signed_field(word, 5, 14), CLEW_IF_OTHER, ret);
	} else if (clew_matches(word, 0xfefff000, 0xd63f0000)) { // blr
		ret->flow = CLEW_FLOW_CALL;
	} else if (clew_matches(word, 0xfefff000, 0xd61f0000)) { // br
		describe_computed_jump(code, address, clew_field(word, 5, 5), ret);
	} else if (clew_matches(word, 0xfffff000, 0xd65f0000)) { // ret, retaa, retab
		unsigned slot = clew_field(word, 11, 1) ? CLEW_AARCH64_LR : data_slot(word, 5);
		ret->flow = CLEW_FLOW_RETURN;
		clew_add_effect(ret, CLEW_EFFECT_COPY, CLEW_AARCH64_PC, slot, 0);
	} else if (clew_matches(word, 0xffe0001f, 0xd4200000)) { // brk
		ret->flow = CLEW_FLOW_STOP;
	}
	ret->is_padding = word == 0xd503201f;
}

static bool decode(const struct clew_window *code, uint64_t address, struct clew_instruction *ret)
{
	uint32_t word = (uint32_t)clew_code_at(code, address, 4);
	ret->size = 4;
	if (word >> 16 == 0) // udf
		ret->flow = CLEW_FLOW_STOP;
	else if (clew_matches(word, 0x1c000000, 0x14000000))
		describe_control(code, address, word, ret);
	else if (clew_matches(word, 0x3a000000, 0x28000000))
		describe_pair(word, ret);
	else if (clew_matches(word, 0x3a000000, 0x38000000))
		describe_single(word, ret);
	else
		describe_arithmetic(word, ret);
	return true;
}

static bool may_start_function(const struct clew_window *code, uint64_t address)
{
	struct clew_instruction before;
	return !clew_decode(&clew_isa_aarch64, code, address - 4, &before) || before.is_padding ||
	       (before.flow != CLEW_FLOW_NEXT && before.condition == CLEW_ALWAYS);
}

static bool follows_clone(const struct clew_window *code, uint64_t address)
{
	enum {
		FARTHEST = 40
	};
	for (unsigned distance = 8; distance < FARTHEST; distance += 4) {
		uint64_t word = clew_code_at(code, address - distance, 4);
		if (word == 0xd2801b88 || word == 0xd2803668) // mov x8, #SYS_clone or #SYS_clone3
			return true;
	}
	return false;
}

const struct clew_isa clew_isa_aarch64 = {
	.arch = &clew_arch_aarch64,
	.preserved = 0x3ff80000, // x19 to x29
	.link = CLEW_AARCH64_LR,
	.probe_end = X12,
	.alignment = 4,
	.call_size = 4,
	.system_call = 0xd4000001, // svc #0
	.system_call_size = 4,
	.call_alignment = 16,
	.decode = decode,
	.may_start_function = may_start_function,
	.follows_clone = follows_clone,
};
