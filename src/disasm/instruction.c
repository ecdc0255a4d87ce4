#include "disasm/instruction.h"

#include "elf/elf.h"

const struct clew_isa *clew_isa_of(const struct clew_arch *arch, bool is_thumb)
{
	switch (arch->machine) {
	case CLEW_EM_X86_64:
		return &clew_isa_x86_64;
	case CLEW_EM_386:
		return &clew_isa_x86;
	case CLEW_EM_AARCH64:
		return &clew_isa_aarch64;
	default:
		return is_thumb ? &clew_isa_thumb : &clew_isa_arm;
	}
}
