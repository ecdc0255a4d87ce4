#include "elf/elf.h"
#include "unwind/row.h"

enum {
	CALL_RELATIVE = 0xe8,
	CALL_RELATIVE_SIZE = 5,
	GROUP_5 = 0xff,
	GROUP_5_CALL = 2,
	LONGEST_INDIRECT_CALL = 7
};

/** The size of the indirect call that starts at @p code, or 0. Prefixes before it do not matter. */
static size_t indirect_call_size(const uint8_t *code, size_t size)
{
	unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, base = code[1] & 7;
	if (code[0] != GROUP_5 || operation != GROUP_5_CALL)
		return 0;
	if (mode == 3)
		return 2;
	bool has_index_byte = base == 4;
	if (has_index_byte && size > 2)
		base = code[2] & 7;
	size_t displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
	return 2U + has_index_byte + displacement;
}

static bool ends_in_call(struct clew_bytes code, uint64_t return_address CLEW_UNUSED)
{
	if (code.size >= CALL_RELATIVE_SIZE && code.data[code.size - CALL_RELATIVE_SIZE] == CALL_RELATIVE)
		return true;
	for (size_t size = 2; size <= LONGEST_INDIRECT_CALL && size <= code.size; size++) {
		if (indirect_call_size(code.data + code.size - size, size) == size)
			return true;
	}
	return false;
}

static bool trampoline_row_64(struct clew_bytes code, size_t pos, struct clew_row *ret)
{
	// mov $SYS_rt_sigreturn, %rax; syscall
	static const uint8_t trampoline[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	// The order of struct sigcontext, which starts 40 bytes into the ucontext at the stack pointer.
	static const uint8_t slots[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	if (!clew_code_covers(code, pos, (struct clew_bytes){ trampoline, sizeof(trampoline) }, 1))
		return false;
	clew_row_start_signal(ret, &clew_arch_x86_64);
	for (int i = 0; i < (int)sizeof(slots); i++)
		clew_row_set(ret, slots[i], CLEW_RULE_SAVED, 40 + 8 * i);
	return true;
}

const struct clew_arch clew_arch_x86_64 = {
	.machine = CLEW_EM_X86_64,
	.word_size = 8,
	.sp = CLEW_X86_64_RSP,
	.fp = CLEW_X86_64_RBP,
	.pc = CLEW_X86_64_RIP,
	.integer_count = CLEW_X86_64_RIP + 1,
	.has_frame_records = true,
	.code_mask = UINT64_MAX,
	.ends_in_call = ends_in_call,
	.trampoline_row = trampoline_row_64,
};

/* Its trampolines are in the vDSO, which has tables for them. */
const struct clew_arch clew_arch_x86 = {
	.machine = CLEW_EM_386,
	.word_size = 4,
	.sp = CLEW_X86_ESP,
	.fp = CLEW_X86_EBP,
	.pc = CLEW_X86_EIP,
	.integer_count = CLEW_X86_EIP + 1,
	.has_frame_records = true,
	.code_mask = UINT32_MAX,
	.ends_in_call = ends_in_call,
};
