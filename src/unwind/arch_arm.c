#include "elf/elf.h"
#include "unwind/row.h"

static bool ends_in_call(struct clew_bytes code, uint64_t return_address)
{
	if (code.size < 4)
		return false;
	uint32_t last = clew_load_u32(code.data + code.size - 4);
	if (return_address & 1) {
		bool is_thumb_bl = (last & 0xc000f800) == 0xc000f000;
		bool is_thumb_blx_register = (last & 0xff870000) == 0x47800000;
		return is_thumb_bl || is_thumb_blx_register;
	}
	bool is_bl = (last & 0x0f000000) == 0x0b000000;
	bool is_blx = (last & 0xfe000000) == 0xfa000000;
	bool is_blx_register = (last & 0x0ffffff0) == 0x012fff30;
	return is_bl || is_blx || is_blx_register;
}

/*
 * With the CFA pushed: *(CFA + at) | (*(CFA + at + 4) >> 5 & 1), which is the pc with the status register's
 * Thumb bit. The operations: plus_uconst, dup, deref, swap, plus_uconst, deref, lit5, shr, lit1, and, or.
 */
#define INTERRUPTED_PC(at)                                                                                  \
	{                                                                                                   \
		14, 0x23, 0x80 | (at) % 128, (at) / 128, 0x12, 0x06, 0x16, 0x23, 4, 0x06, 0x35, 0x25, 0x31, \
			0x1a, 0x21                                                                          \
	}

static bool trampoline_row(struct clew_bytes code, size_t pos, struct clew_row *ret)
{
	enum {
		SIGINFO_SIZE = 128,
		R0_IN_UCONTEXT = 32
	};
	static const uint8_t interrupted_pc[][15] = { INTERRUPTED_PC(R0_IN_UCONTEXT + 4 * CLEW_ARM_PC),
						      INTERRUPTED_PC(SIGINFO_SIZE + R0_IN_UCONTEXT +
								     4 * CLEW_ARM_PC) };
	// mov r7, #SYS_sigreturn or #SYS_rt_sigreturn; svc, as ARM and as Thumb.
	static const struct {
		uint8_t bytes[8], size, step, ucontext;
	} forms[] = {
		{ { 0x77, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef }, 8, 4, 0 },
		{ { 0x77, 0x70, 0xa0, 0xe3, 0x77, 0x00, 0x90, 0xef }, 8, 4, 0 },
		{ { 0x77, 0x27, 0x00, 0xdf }, 4, 2, 0 },
		{ { 0x4f, 0xf0, 0x77, 0x07, 0x00, 0xdf }, 6, 2, 0 },
		{ { 0xad, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef }, 8, 4, SIGINFO_SIZE },
		{ { 0xad, 0x70, 0xa0, 0xe3, 0xad, 0x00, 0x90, 0xef }, 8, 4, SIGINFO_SIZE },
		{ { 0xad, 0x27, 0x00, 0xdf }, 4, 2, SIGINFO_SIZE },
		{ { 0x4f, 0xf0, 0xad, 0x07, 0x00, 0xdf }, 6, 2, SIGINFO_SIZE },
	};
	for (size_t i = 0; i < CLEW_COUNT(forms); i++) {
		if (!clew_code_covers(code, pos, (struct clew_bytes){ forms[i].bytes, forms[i].size },
				      forms[i].step))
			continue;
		clew_row_start_signal(ret, &clew_arch_arm);
		for (uint8_t slot = 0; slot < (uint8_t)CLEW_ARM_PC; slot++)
			clew_row_set(ret, slot, CLEW_RULE_SAVED,
				     forms[i].ucontext + R0_IN_UCONTEXT + 4 * slot);
		clew_row_set(ret, CLEW_ARM_PC, CLEW_RULE_EXPRESSION, 0);
		ret->expressions = (struct clew_bytes){ interrupted_pc[forms[i].ucontext != 0],
							sizeof(interrupted_pc[0]) };
		return true;
	}
	return false;
}

/* Compilers disagree on where a frame pointer points here, so frame records are not followed. */
const struct clew_arch clew_arch_arm = {
	.machine = CLEW_EM_ARM,
	.word_size = 4,
	.sp = CLEW_ARM_SP,
	.fp = CLEW_ARM_R7,
	.pc = CLEW_ARM_PC,
	.integer_count = CLEW_ARM_PC + 1,
	.code_mask = UINT32_MAX - 1, // Bit 0 selects Thumb.
	.others = { { 264, CLEW_ARM_D8, 8 } },
	.ends_in_call = ends_in_call,
	.trampoline_row = trampoline_row,
};
