/* The few Thumb encodings that move the stack or the pc are matched by mask. */
#include "disasm/arm.h"

enum {
	SP = CLEW_ARM_SP,
	LR = CLEW_ARM_LR,
	PC = CLEW_ARM_PC,
	FIRST_WIDE = 0xe800,
	NOP = 0xbf00,
	CONDITION_ALWAYS = 14,
};

static void jump(uint64_t address, int64_t halfwords, enum clew_condition condition,
		 struct clew_instruction *ret)
{
	ret->flow = CLEW_FLOW_JUMP;
	ret->target = address + 4 + 2 * (uint64_t)halfwords;
	ret->condition = (uint8_t)condition;
}

static void describe_miscellaneous(uint32_t half, uint64_t address, struct clew_instruction *ret)
{
	bool is_set = clew_field(half, 11, 1);
	if (clew_matches(half, 0xff00, 0xb000)) { // add sp, sub sp
		clew_arm_copy(SP, SP, (clew_field(half, 7, 1) ? -4 : 4) * (int64_t)clew_field(half, 0, 7),
			      ret);
	} else if (clew_matches(half, 0xf600, 0xb400)) { // push, pop
		uint32_t list = clew_field(half, 0, 8) | clew_field(half, 8, 1) << (is_set ? PC : LR);
		clew_arm_transfer_block(is_set, list, SP, !is_set, true, ret);
	} else if (clew_matches(half, 0xf500, 0xb100)) { // cbz, cbnz
		jump(address, clew_field(half, 9, 1) << 5 | clew_field(half, 3, 5),
		     clew_arm_condition(is_set), ret);
	} else if (clew_matches(half, 0xff00, 0xbf00) && clew_field(half, 0, 4)) { // it
		ret->governs = (uint8_t)(4 - __builtin_ctz(half));
	}
	ret->is_padding = half == NOP;
}

static uint64_t aligned_up(uint64_t address)
{
	return (address + 3) & ~UINT64_C(3);
}

/** GCC's computed goto does, shortly before it jumps. A function's address would have the bit already. */
static bool sets_thumb_bit(const struct clew_window *code, uint64_t address, uint32_t slot)
{
	enum {
		FARTHEST = 24
	};
	for (unsigned distance = 4; distance <= FARTHEST; distance += 2) {
		uint32_t pair = (uint32_t)clew_code_at(code, address - distance, 4);
		if (clew_matches(pair, 0xfffffff0, 0x0001f040 | slot << 24)) // orr Rd, Rn, #1
			return slot != LR;
	}
	return false;
}

static void describe_jump_to_register(const struct clew_window *code, uint32_t half, uint64_t address,
				      struct clew_instruction *ret)
{
	uint32_t slot = clew_field(half, 3, 4), before = (uint32_t)clew_code_at(code, address - 4, 4);
	bool is_bx = clew_field(half, 8, 1);
	// GCC's switch: ldr.w Rm, [Rn, Rm, lsl #2]; add Rn, Rm; bx Rn, where Rn may be lr.
	bool has_offsets =
		clew_matches((uint32_t)clew_code_at(code, address - 6, 4), 0x0ff0ffff, 0x0020f850 | slot) &&
		clew_matches(before >> 16, 0xff00, 0x4400);
	ret->target = address + 2;
	if (has_offsets) {
		ret->flow = CLEW_FLOW_SWITCH;
		ret->table = CLEW_TABLE_OF_OFFSETS;
		ret->target = aligned_up(ret->target);
	} else if (is_bx ? sets_thumb_bit(code, address, slot) : slot != LR) {
		ret->flow = CLEW_FLOW_SWITCH;
	} else {
		clew_arm_copy(PC, slot, 0, ret);
	}
}

static void describe_narrow(const struct clew_window *code, uint32_t half, uint64_t address,
			    struct clew_instruction *ret)
{
	unsigned low = clew_field(half, 0, 3), high = clew_field(half, 8, 3),
		 any = clew_field(half, 7, 1) << 3 | low;
	int64_t byte = clew_field(half, 0, 8);
	if (clew_matches(half, 0xf000, 0xb000)) {
		describe_miscellaneous(half, address, ret);
	} else if (clew_matches(half, 0xf800, 0xe000)) { // b
		jump(address, clew_signed_field(half, 0, 11), CLEW_ALWAYS, ret);
	} else if (clew_matches(half, 0xff00, 0xde00)) { // udf
		ret->flow = CLEW_FLOW_STOP;
	} else if (clew_matches(half, 0xf000, 0xd000) && clew_field(half, 8, 4) < CONDITION_ALWAYS) {
		jump(address, clew_signed_field(half, 0, 8), clew_arm_condition(clew_field(half, 8, 4)), ret);
	} else if (clew_matches(half, 0xff80, 0x4780)) { // blx
		ret->flow = CLEW_FLOW_CALL;
	} else if (half == 0x4778) { // bx pc, the way into a PLT entry or a veneer
		ret->flow = CLEW_FLOW_TAIL_CALL;
	} else if (clew_matches(half, 0xff80, 0x4700) || clew_matches(half, 0xff87, 0x4687)) { // bx, mov pc
		describe_jump_to_register(code, half, address, ret);
	} else if (clew_matches(half, 0xff00, 0x4600)) { // mov
		clew_arm_copy(any, clew_field(half, 3, 4), 0, ret);
	} else if (clew_matches(half, 0xff00, 0x4400)) { // add
		clew_add_effect(ret, CLEW_EFFECT_ADD, any, any, clew_field(half, 3, 4));
		ret->flow = any == PC ? CLEW_FLOW_SWITCH : CLEW_FLOW_NEXT;
		ret->target = address + 4;
	} else if (clew_matches(half, 0xf800, 0xa800)) { // add Rd, sp
		clew_arm_copy(high, SP, 4 * byte, ret);
	} else if (clew_matches(half, 0xf000, 0x3000)) { // adds, subs
		clew_arm_copy(high, high, clew_field(half, 11, 1) ? -byte : byte, ret);
	} else if (clew_matches(half, 0xf000, 0x9000)) { // ldr, str at sp
		clew_arm_transfer(clew_field(half, 11, 1), 1U << high,
				  (struct clew_arm_address){ SP, 4 * (int32_t)byte, true, false }, ret);
	} else if (clew_matches(half, 0xf800, 0x2000) ||
		   clew_matches(half, 0xf800, 0x4800)) { // movs, a literal
		ret->clobbered = clew_slot_bit(high);
	} else if (half < 0x2000 ||
		   (half >= 0x5800 && half < 0x9000 && clew_field(half, 11, 1))) { // shifts, loads
		ret->clobbered = clew_slot_bit(low);
	}
}

static void describe_wide_branch(uint32_t word, uint64_t address, struct clew_instruction *ret)
{
	uint32_t sign = clew_field(word, 26, 1), j1 = clew_field(word, 13, 1), j2 = clew_field(word, 11, 1);
	uint32_t low = clew_field(word, 0, 11);
	bool links = clew_field(word, 14, 1), is_far = clew_field(word, 12, 1);
	if (is_far || links) {
		uint32_t bits = sign << 23 | (uint32_t)(j1 == sign) << 22 | (uint32_t)(j2 == sign) << 21 |
				clew_field(word, 16, 10) << 11 | low;
		jump(address, clew_signed_field(bits, 0, 24), CLEW_ALWAYS, ret);
	} else if (clew_field(word, 22, 4) < CONDITION_ALWAYS) {
		uint32_t bits = sign << 19 | j2 << 18 | j1 << 17 | clew_field(word, 16, 6) << 11 | low;
		jump(address, clew_signed_field(bits, 0, 20), clew_arm_condition(clew_field(word, 22, 4)),
		     ret);
	}
	if (links) { // bl, or blx to ARM code
		ret->flow = CLEW_FLOW_CALL;
		ret->target = is_far ? ret->target | CLEW_THUMB_BIT : ret->target & ~UINT64_C(3);
	}
}

static uint32_t expand_constant(uint32_t bits)
{
	static const uint32_t spreads[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	if (bits >> 8 < CLEW_COUNT(spreads))
		return clew_field(bits, 0, 8) * spreads[bits >> 8];
	return clew_rotate_right(0x80 | clew_field(bits, 0, 7), bits >> 7);
}

static void describe_constant(uint32_t word, struct clew_instruction *ret)
{
	unsigned to = clew_field(word, 8, 4), from = clew_field(word, 16, 4);
	uint32_t bits = clew_field(word, 26, 1) << 11 | clew_field(word, 12, 3) << 8 | clew_field(word, 0, 8);
	if (to == PC) // A comparison.
		return;
	if (clew_matches(word, 0x03e00000, 0x01000000)) // add
		clew_arm_copy(to, from, expand_constant(bits), ret);
	else if (clew_matches(word, 0x03e00000, 0x01a00000)) // sub
		clew_arm_copy(to, from, -(int64_t)expand_constant(bits), ret);
	else if (clew_matches(word, 0x03f00000, 0x02000000)) // addw
		clew_arm_copy(to, from, bits, ret);
	else if (clew_matches(word, 0x03f00000, 0x02a00000)) // subw
		clew_arm_copy(to, from, -(int64_t)bits, ret);
	else
		ret->clobbered = clew_slot_bit(to);
}

static void describe_word(uint32_t word, struct clew_instruction *ret)
{
	unsigned slot = clew_field(word, 12, 4);
	bool is_load = clew_field(word, 20, 1);
	struct clew_arm_address address = { clew_field(word, 16, 4), (int32_t)clew_field(word, 0, 12), true,
					    false };
	if (!clew_field(word, 23, 1) && address.base != PC) {
		if (!clew_field(word, 11, 1)) { // With an index register.
			ret->clobbered = is_load ? clew_slot_bit(slot) : 0;
			ret->flow = is_load && slot == PC ? CLEW_FLOW_SWITCH : CLEW_FLOW_NEXT;
			ret->table = ret->flow == CLEW_FLOW_SWITCH ? CLEW_TABLE_OF_ADDRESSES : CLEW_NO_TABLE;
			return;
		}
		address.offset = (clew_field(word, 9, 1) ? 1 : -1) * (int32_t)clew_field(word, 0, 8);
		address.is_indexed = clew_field(word, 10, 1);
		address.writes_back = clew_field(word, 8, 1);
	}
	clew_arm_transfer(is_load, 1U << slot, address, ret);
}

static void describe_pair(uint32_t word, struct clew_instruction *ret)
{
	bool is_load = clew_field(word, 20, 1);
	unsigned first = clew_field(word, 12, 4), second = clew_field(word, 8, 4);
	struct clew_arm_address address = { clew_field(word, 16, 4),
					    (clew_field(word, 23, 1) ? 4 : -4) *
						    (int32_t)clew_field(word, 0, 8),
					    clew_field(word, 24, 1), clew_field(word, 21, 1) };
	uint32_t list = 1U << first | 1U << second;
	bool is_ascending = first < second && second != PC;
	clew_arm_transfer(is_load, is_ascending ? list : 0, address, ret);
	ret->clobbered |= is_load && !is_ascending ? list : 0;
}

static void describe_wide(uint32_t word, uint64_t address, struct clew_instruction *ret)
{
	ret->is_padding = word == 0xf3af8000;
	if (clew_matches(word, 0xf8008000, 0xf0008000)) {
		describe_wide_branch(word, address, ret);
	} else if (clew_matches(word, 0xf8008000, 0xf0000000)) {
		describe_constant(word, ret);
	} else if (clew_matches(word, 0xffffffe0, 0xe8dff000)) { // tbb, tbh, whose table follows
		ret->flow = CLEW_FLOW_SWITCH;
		ret->table = clew_field(word, 4, 1) ? CLEW_TABLE_OF_HALVES : CLEW_TABLE_OF_BYTES;
		ret->target = address + 4;
	} else if (clew_matches(word, 0xfe400000, 0xe8000000)) { // ldm, stm
		clew_arm_transfer_block(clew_field(word, 20, 1), clew_field(word, 0, 16),
					clew_field(word, 16, 4), clew_field(word, 24, 1),
					clew_field(word, 21, 1), ret);
	} else if (clew_matches(word, 0xfe400000, 0xe8400000) && (word & 0x01200000)) { // ldrd, strd
		describe_pair(word, ret);
	} else if (clew_matches(word, 0xff600000, 0xf8400000)) { // ldr, str
		describe_word(word, ret);
		ret->target = aligned_up(address + 4);
	} else if (clew_matches(word, 0xfe000000, 0xea000000)) { // Arithmetic on registers.
		ret->clobbered = clew_slot_bit(clew_field(word, 8, 4));
	} else if (word >> 28 == CONDITION_ALWAYS) {
		clew_arm_describe_vfp_block(word, ret);
	}
}

static bool decode(const struct clew_window *code, uint64_t address, struct clew_instruction *ret)
{
	uint32_t half = (uint32_t)clew_code_at(code, address, 2);
	ret->size = half >= FIRST_WIDE ? 4 : 2;
	if (ret->size == 2)
		describe_narrow(code, half, address, ret);
	else
		describe_wide(half << 16 | (uint32_t)clew_code_at(code, address + 2, 2), address, ret);
	return clew_window_holds(code, address, ret->size);
}

static bool is_push(uint64_t half)
{
	return clew_matches((uint32_t)half, 0xfe00, 0xb400) || half == 0xe92d;
}

/* Literals lie between functions, so it is the first instruction that tells. */
static bool may_start_function(const struct clew_window *code, uint64_t address)
{
	uint32_t half = (uint32_t)clew_code_at(code, address, 2),
		 before = (uint32_t)clew_code_at(code, address - 2, 2);
	bool follows_push = is_push(before) || clew_matches(before, 0xfff8, 0xb080);
	bool follows_end = before == 0x4770 || before == NOP || clew_matches(before, 0xff00, 0xbd00);
	return ((is_push(half) || clew_matches(half, 0xfff8, 0xb080)) && !follows_push) || follows_end;
}

/** Whether the instruction at @p address is an ldr of the word at @p literal. */
static bool loads_literal(const struct clew_window *code, uint64_t address, uint64_t literal)
{
	uint32_t pair = (uint32_t)clew_code_at(code, address, 4);
	uint64_t distance = literal - (address + 4 - address % 4);
	if (clew_matches(pair, 0xf800, 0x4800))
		return 4 * clew_field(pair, 0, 8) == distance;
	return clew_matches(pair, 0xffff, 0xf8df) && clew_field(pair, 16, 12) == distance;
}

static bool starts_literals(const struct clew_window *code, uint64_t address)
{
	enum {
		FARTHEST = 4096
	};
	if (address % 4 && clew_code_at(code, address, 2) == NOP)
		address += 2;
	if (address % 4 || !clew_arm_looks_like_literal((uint32_t)clew_code_at(code, address, 4)))
		return false;
	for (unsigned distance = 4; distance <= FARTHEST; distance += 2) {
		if (loads_literal(code, address - distance, address))
			return true;
	}
	return false;
}

static bool follows_clone(const struct clew_window *code, uint64_t address)
{
	enum {
		FARTHEST = 32
	};
	for (unsigned distance = 4; distance < FARTHEST; distance += 2) {
		uint64_t word = clew_code_at(code, address - distance, 4);
		// movs or mov.w r7, #SYS_clone; movw r7, #SYS_clone3
		if ((uint16_t)word == 0x2778 || word == 0x0778f04f || word == 0x17b3f240)
			return true;
	}
	return false;
}

const struct clew_isa clew_isa_thumb = {
	.arch = &clew_arch_arm,
	.preserved = CLEW_ARM_PRESERVED,
	.link = LR,
	.probe_end = CLEW_NO_SLOT,
	.alignment = 2,
	.call_size = 4,
	.system_call = 0xdf00, // svc #0
	.system_call_size = 2,
	.call_alignment = 4,
	.decode = decode,
	.may_start_function = may_start_function,
	.starts_literals = starts_literals,
	.follows_clone = follows_clone,
};
