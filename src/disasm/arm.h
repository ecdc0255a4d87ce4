/* What ARM and Thumb code share. */
#ifndef CLEW_DISASM_ARM_H
#define CLEW_DISASM_ARM_H

#include "disasm/instruction.h"

enum {
	CLEW_ARM_PRESERVED = 0x0ff0, // r4 to r11
	CLEW_THUMB_BIT = 1,
};

/** Most literals are offsets or addresses within a file. */
static inline bool clew_arm_looks_like_literal(uint32_t word)
{
	return word >> 24 == 0 || word >> 24 == UINT8_MAX;
}

/** An address in a load or a store. */
struct clew_arm_address {
	unsigned base;
	int32_t offset;
	bool is_indexed; /**< The offset applies before the access. */
	bool writes_back;
};

/** A load or store of the registers in @p list, at ascending addresses. The list may be empty. */
void clew_arm_transfer(bool is_load, uint32_t list, struct clew_arm_address address,
		       struct clew_instruction *ret);
/** ldm or stm, with the increment-after or the decrement-before mode. */
void clew_arm_transfer_block(bool is_load, uint32_t list, unsigned base, bool descends, bool writes_back,
			     struct clew_instruction *ret);
/** to = from + amount, which is a jump if it sets the pc. */
void clew_arm_copy(unsigned to, unsigned from, int64_t amount, struct clew_instruction *ret);
/** vldm, vstm, vpush and vpop, which have the same bits in both sets. Returns false for anything else. */
bool clew_arm_describe_vfp_block(uint32_t word, struct clew_instruction *ret);

#endif
