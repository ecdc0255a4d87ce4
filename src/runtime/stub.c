#include "runtime/stub.h"

#include "base/reader.h"
#include "runtime/kernel.h"

#if defined(__x86_64__)

enum {
	ENDBR64_SIZE = 4,
	BND_PREFIX = 0xf2,
	JUMP_THROUGH_SLOT = 0x25ff, // jmp *slot(%rip)
	LONGEST_PREFIX = ENDBR64_SIZE + 1,
};
#define ENDBR64 UINT32_C(0xfa1e0ff3)

bool clew_is_jump_stub(uintptr_t pc)
{
	const uint8_t *code = (const uint8_t *)pc;
	if (!clew_is_readable(pc, LONGEST_PREFIX + sizeof(uint16_t)))
		return false;
	code += clew_load_u32(code) == ENDBR64 ? ENDBR64_SIZE : 0;
	code += *code == BND_PREFIX;
	return clew_load_u16(code) == JUMP_THROUGH_SLOT;
}

#elif defined(__aarch64__)

/** Whether it is one of those that work out a stub's target, in x16 and x17. */
static bool finds_target(uint32_t instruction)
{
	return (instruction & 0x9f00001f) == 0x90000010 ||	       // adrp x16
	       (instruction & 0xffc003ff) == 0xf9400211 ||	       // ldr x17, [x16]
	       (instruction & 0xffc003ff) == 0x91000210 ||	       // add x16, x16
	       instruction == 0xd503245f || instruction == 0xd503219f; // bti c, autia1716
}

static uint32_t instruction_at(uintptr_t address)
{
	return clew_is_readable(address, sizeof(uint32_t)) ? clew_load_u32((const void *)address) : 0;
}

bool clew_is_jump_stub(uintptr_t pc)
{
	uintptr_t before = pc - sizeof(uint32_t), last = pc;
	while (finds_target(instruction_at(before)))
		before -= sizeof(uint32_t);
	while (finds_target(instruction_at(last)))
		last += sizeof(uint32_t);
	bool is_head_of_plt = instruction_at(before) == 0xa9bf7bf0;	// stp x16, x30, [sp, -16]!
	bool jumps = (instruction_at(last) & 0xffffffdf) == 0xd61f0200; // br x16, br x17
	return jumps && !is_head_of_plt;
}

#else

/* clew_step_by_instructions() follows stubs like any other code. */
bool clew_is_jump_stub(uintptr_t pc CLEW_UNUSED)
{
	return false;
}

#endif
