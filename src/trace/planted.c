#include "trace/planted.h"

#include <string.h>

#include "elf/elf.h"

/** The code that glibc's makecontext() has a context's function return to. */
static const struct {
	uint16_t machine;
	uint8_t size, bytes[8];
} context_starts[] = {
	// mov %rbx, %rsp; mov (%rsp), %rdi
	{ CLEW_EM_X86_64, 7, { 0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24 } },
	// endbr64; mov %rbx, %rsp
	{ CLEW_EM_X86_64, 7, { 0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x89, 0xdc } },
	// lea (%esp,%ebx,4), %esp
	{ CLEW_EM_386, 3, { 0x8d, 0x24, 0x9c } },
	// nop or bti c; mov x0, x19
	{ CLEW_EM_AARCH64, 8, { 0x1f, 0x20, 0x03, 0xd5, 0xe0, 0x03, 0x13, 0xaa } },
	{ CLEW_EM_AARCH64, 8, { 0x5f, 0x24, 0x03, 0xd5, 0xe0, 0x03, 0x13, 0xaa } },
	// movs r0, r4
	{ CLEW_EM_ARM, 4, { 0x04, 0x00, 0xb0, 0xe1 } },
};

static bool starts_context(const struct clew_arch *arch, const struct clew_window *code, uint64_t pc)
{
	// On the ARMs, these are ordinary instructions, which can also follow a real call.
	bool is_arm = arch == &clew_arch_arm || arch == &clew_arch_aarch64;
	if (is_arm && arch->ends_in_call(clew_bytes_slice(code->bytes, 0, pc - code->address), pc))
		return false;
	for (size_t i = 0; i < CLEW_COUNT(context_starts); i++) {
		size_t size = context_starts[i].size;
		if (context_starts[i].machine == arch->machine && clew_window_holds(code, pc, size) &&
		    memcmp(clew_window_at(code, pc), context_starts[i].bytes, size) == 0)
			return true;
	}
	return false;
}

bool clew_planted_row(const struct clew_arch *arch, const struct clew_window *code, struct clew_place place,
		      struct clew_row *ret)
{
	if (!clew_window_holds(code, place.pc, 1))
		return false;
	if (place.is_return && !place.is_thumb && starts_context(arch, code, place.pc)) {
		clew_row_start_root(ret, arch);
		return true;
	}
	return arch->trampoline_row &&
	       arch->trampoline_row(code->bytes, (size_t)(place.pc - code->address), ret);
}

bool clew_is_first_sp(const struct clew_arch *arch, uint64_t sp, struct clew_memory *memory)
{
	enum {
		WORD = 8,
		LARGEST_ARGUMENTS = 6 << 20, // The kernel's limit, in bytes.
	};
	uint64_t count, first, end;
	if (arch != &clew_arch_aarch64 || clew_memory_read(memory, sp, WORD, &count) != CLEW_OK ||
	    count - 1 >= LARGEST_ARGUMENTS / WORD)
		return false;
	// A copy that knows where the stack ends stops before the arguments.
	enum clew_outcome outcome = clew_memory_read(memory, sp + WORD, WORD, &first);
	if (outcome != CLEW_OK)
		return outcome == CLEW_UNREADABLE;
	return first - sp < LARGEST_ARGUMENTS &&
	       clew_memory_read(memory, sp + (count + 1) * WORD, WORD, &end) == CLEW_OK && !end;
}

enum clew_arm_page clew_arm_page_named(const char *path)
{
	if (strcmp(path, "[sigpage]") == 0)
		return CLEW_ARM_SIGPAGE;
	return strcmp(path, "[vectors]") == 0 ? CLEW_ARM_VECTORS : CLEW_NO_ARM_PAGE;
}

/** The trampolines lie at a random place in the page, so the frame itself must say which kind it is. */
static void sigpage_row(struct clew_row *ret)
{
	enum {
		R0_IN_UCONTEXT = 32
	};
	// The ucontext: at sp if it has the flags of a frame without siginfo, and otherwise 128 bytes above.
	static const uint8_t expressions[] = {
		0,    13,		      // An offset of 0 means none; the size.
		0x7d, 0,    0x12, 0x06,	      // breg13 0; dup; deref
		0x0c, 0x5a, 0xc3, 0xc3, 0x5a, // const4u 0x5ac3c35a
		0x2e, 0x37, 0x24, 0x22,	      // ne; lit7; shl; plus
	};
	clew_row_start_signal(ret, &clew_arch_arm);
	ret->expressions = (struct clew_bytes){ expressions, sizeof(expressions) };
	ret->cfa_expression = 1;
	for (uint8_t slot = 0; slot < clew_arch_arm.integer_count; slot++)
		clew_row_set(ret, slot, CLEW_RULE_SAVED, R0_IN_UCONTEXT + clew_arch_arm.word_size * slot);
}

void clew_arm_page_row(enum clew_arm_page page, struct clew_row *ret)
{
	if (page == CLEW_ARM_SIGPAGE) {
		sigpage_row(ret);
		return;
	}
	// The helpers in [vectors] are leaves.
	clew_row_start(ret, &clew_arch_arm, CLEW_ARM_LR);
	ret->source = CLEW_ROW_INSTRUCTIONS;
}
