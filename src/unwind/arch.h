/*
 * What differs between architectures. A register is known by its slot. The integer registers' slots are
 * their DWARF numbers, and the few others that unwinding needs follow them.
 */
#ifndef CLEW_UNWIND_ARCH_H
#define CLEW_UNWIND_ARCH_H

#include "base/reader.h"

enum {
	CLEW_X86_64_RBX = 3,
	CLEW_X86_64_RBP = 6,
	CLEW_X86_64_RSP = 7,
	CLEW_X86_64_RIP = 16,

	CLEW_X86_EBP = 5,
	CLEW_X86_ESP = 4,
	CLEW_X86_EIP = 8,

	CLEW_AARCH64_FP = 29,
	CLEW_AARCH64_LR = 30,
	CLEW_AARCH64_SP = 31,
	CLEW_AARCH64_PC = 32,
	CLEW_AARCH64_D8 = 33, /**< To D15. */
	CLEW_AARCH64_VG = 41, /**< The SVE vector length, in units of 8 bytes. */

	CLEW_ARM_R7 = 7,
	CLEW_ARM_SP = 13,
	CLEW_ARM_LR = 14,
	CLEW_ARM_PC = 15,
	CLEW_ARM_D8 = 16, /**< To D15. */

	CLEW_SLOT_COUNT = 42,
	CLEW_NO_SLOT = 63,    /**< Never known. */
	CLEW_RESULT_SLOT = 0, /**< Where a system call's result arrives, on every architecture. */
};

struct clew_row;

struct clew_arch {
	uint16_t machine; /**< As in ELF. */
	uint8_t word_size;
	uint8_t sp, fp, pc;
	uint8_t integer_count;	/**< Slots below it hold a word, and the rest 8 bytes. */
	bool signs_returns;	/**< CFI opcode 0x2d toggles pointer authentication. */
	bool has_frame_records; /**< The frame pointer leads to the caller's, with the return address above.
				 */
	bool places_records_freely; /**< So the caller's stack pointer does not follow from one. */
	uint64_t code_mask;	    /**< The bits of a return address that are its address. */
	struct {
		uint16_t dwarf_number;
		uint8_t slot, count;
	} others[2];

	/** Whether @p code ends in a call. It is up to 16 bytes, and @p return_address is as it was found. */
	bool (*ends_in_call)(struct clew_bytes code, uint64_t return_address);
	/** Gives the row of a signal trampoline that has no table, if the code at @p pos is in one. */
	bool (*trampoline_row)(struct clew_bytes code, size_t pos, struct clew_row *ret);
};

extern const struct clew_arch clew_arch_x86_64, clew_arch_x86, clew_arch_aarch64, clew_arch_arm;

/** Returns NULL for an ELF machine that is not supported. */
const struct clew_arch *clew_arch_find(uint16_t machine);

static inline uint8_t clew_arch_slot(const struct clew_arch *arch, uint64_t dwarf_number)
{
	if (CLEW_LIKELY(dwarf_number < arch->integer_count))
		return (uint8_t)dwarf_number;
	for (size_t i = 0; i < CLEW_COUNT(arch->others); i++) {
		if (dwarf_number - arch->others[i].dwarf_number < arch->others[i].count)
			return (uint8_t)(arch->others[i].slot + dwarf_number - arch->others[i].dwarf_number);
	}
	return CLEW_NO_SLOT;
}

CLEW_INLINE uint64_t clew_wrap(uint64_t value, unsigned word_size)
{
	return word_size == 8 ? value : (uint32_t)value;
}

CLEW_INLINE uint64_t clew_slot_bit(unsigned slot)
{
	return UINT64_C(1) << slot;
}

struct clew_registers {
	uint64_t known; /**< One bit a slot. */
	uint64_t values[CLEW_SLOT_COUNT];
};

CLEW_INLINE bool clew_register_is_known(const struct clew_registers *registers, unsigned slot)
{
	return registers->known & clew_slot_bit(slot);
}

CLEW_INLINE void clew_register_set(struct clew_registers *registers, unsigned slot, uint64_t value)
{
	registers->known |= clew_slot_bit(slot);
	registers->values[slot] = value;
}

#endif
