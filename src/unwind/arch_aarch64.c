#include "elf/elf.h"
#include "unwind/row.h"

static bool ends_in_call(struct clew_bytes code, uint64_t return_address)
{
	if (code.size < 4 || return_address % 4)
		return false;
	uint32_t instruction = clew_load_u32(code.data + code.size - 4);
	bool is_bl = (instruction & 0xfc000000) == 0x94000000;
	bool is_blr = (instruction & 0xfefff000) == 0xd63f0000; // With its authenticating forms.
	return is_bl || is_blr;
}

static bool trampoline_row(struct clew_bytes code, size_t pos, struct clew_row *ret)
{
	// mov x8, #SYS_rt_sigreturn; svc #0
	static const uint8_t trampoline[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };
	enum {
		SIGCONTEXT = 128 + 176, // After siginfo and the start of ucontext.
		X0 = SIGCONTEXT + 8,
		V8 = SIGCONTEXT + 288 + 16 + 8 * 16, // The kernel puts the FPSIMD record first.
	};
	if (!clew_code_covers(code, pos, (struct clew_bytes){ trampoline, sizeof(trampoline) }, 4))
		return false;
	clew_row_start_signal(ret, &clew_arch_aarch64);
	for (uint8_t slot = 0; slot <= (uint8_t)CLEW_AARCH64_PC; slot++)
		clew_row_set(ret, slot, CLEW_RULE_SAVED, X0 + 8 * slot);
	for (uint8_t i = 0; i < 8; i++)
		clew_row_set(ret, (uint8_t)(CLEW_AARCH64_D8 + i), CLEW_RULE_SAVED, V8 + 16 * i);
	return true;
}

const struct clew_arch clew_arch_aarch64 = {
	.machine = CLEW_EM_AARCH64,
	.word_size = 8,
	.sp = CLEW_AARCH64_SP,
	.fp = CLEW_AARCH64_FP,
	.pc = CLEW_AARCH64_PC,
	.integer_count = CLEW_AARCH64_PC + 1,
	.signs_returns = true,
	.has_frame_records = true,
	.places_records_freely = true,
	// Linux maps nothing above 48 bits unless a program asks it to; a signature stands there.
	.code_mask = (UINT64_C(1) << 48) - 1,
	.others = { { 72, CLEW_AARCH64_D8, 8 }, { 46, CLEW_AARCH64_VG, 1 } },
	.ends_in_call = ends_in_call,
	.trampoline_row = trampoline_row,
};
