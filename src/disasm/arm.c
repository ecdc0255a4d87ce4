/* The few ARM encodings that move the stack or the pc are matched by mask. Others only lose their result. */
#include "disasm/arm.h"

#define BX_IP 0xe12fff1c
#define MOV_IP_LR 0xe1a0c00e

enum {
	SP = CLEW_ARM_SP,
	LR = CLEW_ARM_LR,
	PC = CLEW_ARM_PC,
	IP = 12,
	CONDITION_ALWAYS = 14,
};

void clew_arm_transfer(bool is_load, uint32_t list, struct clew_arm_address address,
		       struct clew_instruction *ret)
{
	unsigned base = address.base;
	if (is_load && (list >> PC & 1))
		ret->flow =
			base == SP || __builtin_popcount(list) > 1 ? CLEW_FLOW_RETURN : CLEW_FLOW_TAIL_CALL;
	if (base == PC) {
		ret->clobbered = is_load ? list : 0;
		return;
	}
	// The base is loaded last, so that it serves for the others.
	int32_t at = address.is_indexed ? address.offset : 0, base_at = 0;
	for (uint32_t left = list; left; left &= left - 1, at += 4) {
		unsigned slot = (unsigned)__builtin_ctz(left);
		if (is_load && slot == base)
			base_at = at;
		else
			clew_add_effect(ret, is_load ? CLEW_EFFECT_LOAD : CLEW_EFFECT_STORE, slot, base, at);
	}
	if (is_load && (list >> base & 1))
		clew_add_effect(ret, CLEW_EFFECT_LOAD, base, base, base_at);
	else if (address.writes_back)
		clew_add_effect(ret, CLEW_EFFECT_COPY, base, base, address.offset);
}

void clew_arm_transfer_block(bool is_load, uint32_t list, unsigned base, bool descends, bool writes_back,
			     struct clew_instruction *ret)
{
	int32_t size = 4 * __builtin_popcount(list);
	clew_arm_transfer(is_load, list,
			  (struct clew_arm_address){ base, descends ? -size : size, descends, writes_back },
			  ret);
}

void clew_arm_copy(unsigned to, unsigned from, int64_t amount, struct clew_instruction *ret)
{
	if (to == PC)
		ret->flow = from == LR	 ? CLEW_FLOW_RETURN
			    : from == IP ? CLEW_FLOW_TAIL_CALL
					 : CLEW_FLOW_COMPUTED;
	if (from == PC)
		ret->clobbered = clew_slot_bit(to);
	else
		clew_add_effect(ret, CLEW_EFFECT_COPY, to, from, amount);
}

bool clew_arm_describe_vfp_block(uint32_t word, struct clew_instruction *ret)
{
	if (!clew_matches(word, 0x0e200e00, 0x0c200a00))
		return false;
	unsigned base = clew_field(word, 16, 4);
	int64_t size = 4 * (int64_t)clew_field(word, 0, 8);
	clew_add_effect(ret, CLEW_EFFECT_COPY, base, base, clew_field(word, 23, 1) ? size : -size);
	return true;
}

static struct clew_arm_address address_of(uint32_t word, uint32_t distance)
{
	bool is_indexed = clew_field(word, 24, 1);
	return (struct clew_arm_address){ clew_field(word, 16, 4),
					  clew_field(word, 23, 1) ? (int32_t)distance : -(int32_t)distance,
					  is_indexed, !is_indexed || clew_field(word, 21, 1) };
}

static void describe_single(uint32_t word, struct clew_instruction *ret)
{
	unsigned slot = clew_field(word, 12, 4);
	bool is_load = clew_field(word, 20, 1), is_byte = clew_field(word, 22, 1),
	     has_index = clew_field(word, 25, 1);
	if (word == 0xe5bef008) { // The head of a PLT ends in ldr pc, [lr, #8]!, and the resolver pops lr.
		clew_arm_transfer_block(true, 1U << LR, SP, false, true, ret);
		ret->flow = CLEW_FLOW_TAIL_CALL;
	} else if (!has_index && !is_byte) {
		clew_arm_transfer(is_load, 1U << slot, address_of(word, clew_field(word, 0, 12)), ret);
	} else if (is_load && slot == PC && !clew_field(word, 4, 1)) {
		ret->flow = CLEW_FLOW_SWITCH;
	} else if (is_load && slot != SP) {
		ret->clobbered = clew_slot_bit(slot);
	}
}

static void describe_arithmetic(uint32_t word, struct clew_instruction *ret)
{
	enum {
		SUB = 2,
		ADD = 4,
		MOV = 13
	};
	unsigned operation = clew_field(word, 21, 4), to = clew_field(word, 12, 4),
		 from = clew_field(word, 16, 4);
	bool has_constant = clew_field(word, 25, 1), is_shifted = clew_field(word, 4, 8);
	uint32_t constant = clew_rotate_right(clew_field(word, 0, 8), 2 * clew_field(word, 8, 4));
	if (has_constant && (operation == ADD || operation == SUB))
		clew_arm_copy(to, from, operation == ADD ? constant : -(int64_t)constant, ret);
	else if (operation == MOV && !has_constant && !is_shifted)
		clew_arm_copy(to, clew_field(word, 0, 4), 0, ret);
	else if (to == PC && operation == ADD)
		// A veneer adds ip and the pc.
		ret->flow = word == 0xe08cf00f || word == 0xe08ff00c ? CLEW_FLOW_TAIL_CALL : CLEW_FLOW_SWITCH;
	else if (!clew_matches(word, 0x01900000, 0x01100000)) // Comparisons have no result.
		ret->clobbered = clew_slot_bit(to);
}

static uint64_t branch_target(uint32_t word, uint64_t address)
{
	return address + 8 + 4 * (uint64_t)clew_signed_field(word, 0, 24);
}

static void describe(uint32_t word, uint64_t address, struct clew_instruction *ret)
{
	bool is_load = clew_field(word, 20, 1);
	if (clew_matches(word, 0x0e000000, 0x0a000000)) { // b, bl
		ret->flow = clew_field(word, 24, 1) ? CLEW_FLOW_CALL : CLEW_FLOW_JUMP;
		ret->target = branch_target(word, address);
	} else if (clew_matches(word, 0x0ffffff0, 0x012fff30)) { // blx
		ret->flow = CLEW_FLOW_CALL;
	} else if (clew_matches(word, 0x0ffffff0, 0x012fff10)) { // bx
		clew_arm_copy(PC, clew_field(word, 0, 4), 0, ret);
	} else if (clew_matches(word, 0x0ff000f0, 0x07f000f0)) { // udf
		ret->flow = CLEW_FLOW_STOP;
	} else if (clew_matches(word, 0x0e000000, 0x08000000)) { // ldm, stm
		if (clew_field(word, 24, 1) != clew_field(word, 23, 1))
			clew_arm_transfer_block(is_load, clew_field(word, 0, 16), clew_field(word, 16, 4),
						clew_field(word, 24, 1), clew_field(word, 21, 1), ret);
	} else if (clew_matches(word, 0x0c000000, 0x04000000)) {
		describe_single(word, ret);
	} else if (clew_matches(word, 0x0e5010d0, 0x004000d0)) { // ldrd, strd
		clew_arm_transfer(!clew_field(word, 5, 1), 3U << clew_field(word, 12, 4),
				  address_of(word, clew_field(word, 8, 4) << 4 | clew_field(word, 0, 4)),
				  ret);
	} else if (clew_matches(word, 0x0c000000, 0) && !clew_matches(word, 0x02000090, 0x90)) {
		describe_arithmetic(word, ret);
	} else {
		clew_arm_describe_vfp_block(word, ret);
	}
}

/** GCC's tables are at the pc, which leaves room for a jump to the default case. Clang's follow at once. */
static void find_cases(const struct clew_window *code, uint32_t word, uint64_t address,
		       struct clew_instruction *ret)
{
	bool is_at_pc = clew_field(word, 16, 4) == PC;
	ret->target = address + (is_at_pc && ret->flow == CLEW_FLOW_SWITCH ? 8 : 4);
	if (ret->flow != CLEW_FLOW_SWITCH)
		return;
	if (clew_field(word, 26, 1)) // ldr
		ret->table = CLEW_TABLE_OF_ADDRESSES;
	else if (!is_at_pc)
		ret->table = CLEW_TABLE_OF_OFFSETS;
	else if (clew_code_at(code, ret->target, 4) >> 24 ==
		 0xea) // Otherwise it jumps into an unrolled loop.
		ret->table = CLEW_TABLE_OF_JUMPS;
}

/** Assembly may, to call its helpers without a frame. Otherwise bx ip ends a veneer or is a tail call. */
static bool keeps_return_in_ip(const struct clew_window *code, uint64_t address)
{
	enum {
		FARTHEST = 2048
	};
	for (unsigned distance = 4; distance < FARTHEST; distance += 4) {
		uint32_t word = (uint32_t)clew_code_at(code, address - distance, 4);
		bool is_plain = word >> 28 == CONDITION_ALWAYS && !clew_field(word, 27, 1);
		if (is_plain && clew_field(word, 12, 4) == IP)
			return word == MOV_IP_LR;
	}
	return false;
}

static bool decode(const struct clew_window *code, uint64_t address, struct clew_instruction *ret)
{
	uint32_t word = (uint32_t)clew_code_at(code, address, 4), condition = word >> 28;
	ret->size = 4;
	if (condition > CONDITION_ALWAYS) {
		if (clew_matches(word, 0x0e000000, 0x0a000000)) { // blx
			ret->flow = CLEW_FLOW_CALL;
			ret->target =
				(branch_target(word, address) + 2 * clew_field(word, 24, 1)) | CLEW_THUMB_BIT;
		}
		return true;
	}
	ret->condition =
		(uint8_t)(condition == CONDITION_ALWAYS ? CLEW_ALWAYS : clew_arm_condition(condition));
	ret->is_padding = word == 0xe320f000;
	describe(word, address, ret);
	if (word == BX_IP && keeps_return_in_ip(code, address))
		ret->flow = CLEW_FLOW_RETURN;
	if (ret->flow == CLEW_FLOW_SWITCH || ret->flow == CLEW_FLOW_COMPUTED)
		find_cases(code, word, address, ret);
	return true;
}

/* Literals lie between functions, so it is the first instruction that tells. */
static bool may_start_function(const struct clew_window *code, uint64_t address)
{
	uint32_t word = (uint32_t)clew_code_at(code, address, 4),
		 before = (uint32_t)clew_code_at(code, address - 4, 4);
	bool pushes = word >> 16 == 0xe92d || clew_matches(word, 0xffff0fff, 0xe52d0004);
	return (pushes && before >> 16 != 0xe92d) || clew_matches(word, 0xfffffff0, 0xe24dd000) ||
	       before == 0xe12fff1e || word == MOV_IP_LR;
}

/* As an instruction, such a word would have a condition, and a call leaves nothing in the flags. */
static bool starts_literals(const struct clew_window *code, uint64_t address)
{
	return clew_arm_looks_like_literal((uint32_t)clew_code_at(code, address, 4));
}

static bool follows_clone(const struct clew_window *code, uint64_t address)
{
	enum {
		FARTHEST = 40
	};
	for (unsigned distance = 8; distance < FARTHEST; distance += 4) {
		uint64_t word = clew_code_at(code, address - distance, 4);
		if (word == 0xe3a07078 || word == 0xe30071b3) // mov r7, #SYS_clone or #SYS_clone3
			return true;
	}
	return false;
}

const struct clew_isa clew_isa_arm = {
	.arch = &clew_arch_arm,
	.preserved = CLEW_ARM_PRESERVED,
	.link = LR,
	.probe_end = CLEW_NO_SLOT,
	.alignment = 4,
	.call_size = 4,
	.system_call = 0xef000000, // svc #0
	.system_call_size = 4,
	.call_alignment = 4,
	.decode = decode,
	.may_start_function = may_start_function,
	.starts_literals = starts_literals,
	.follows_clone = follows_clone,
};
