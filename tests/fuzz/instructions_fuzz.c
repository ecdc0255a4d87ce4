/* Rows derived from instructions, on each architecture, and listings. */
#include "disasm/arm_guess.h"
#include "disasm/derive.h"
#include "disasm/listing.h"
#include "disasm/reach.h"
#include "fuzz.h"

enum {
	CODE_ADDRESS = 0x1000,
	PLACES = 8,
	/* Bits of the input's first byte, above those that choose the architecture. */
	HAS_SYMBOL = 1 << 2,
	IS_GENERATED = 1 << 3,
	IS_THUMB = 1 << 4,
	IS_ENTRY = 1 << 5,
	HAS_NO_RECORDS = 1 << 6,
};

void fuzz(struct clew_bytes input)
{
	unsigned flags = input.size ? input.data[0] : 0;
	const struct clew_arch *arch = fuzz_arch(&input);
	struct clew_function_code function = { { CODE_ADDRESS, input },
					       CODE_ADDRESS,
					       flags & HAS_SYMBOL ? input.size : 0,
					       .entry = flags & IS_ENTRY ? CODE_ADDRESS : 0,
					       .is_generated = flags & IS_GENERATED,
					       .has_no_records =
						       flags & IS_GENERATED && flags & HAS_NO_RECORDS };
	CLEW_AUTO(disassembler) struct clew_disassembler *disassembler = NULL;
	if (clew_disassembler_create(arch, flags & IS_THUMB, &disassembler))
		abort();
	struct clew_deriver *deriver = clew_deriver_create(arch);
	for (size_t i = 0; i < PLACES && input.size; i++) {
		size_t offset = input.size * i / PLACES & -sizeof(uint32_t);
		struct clew_place place = { .pc = CODE_ADDRESS + offset,
					    .is_return = i % 2,
					    .is_thumb = arch->machine == CLEW_EM_ARM && flags & IS_THUMB };
		struct fuzz_thread thread = fuzz_thread(arch, input);
		struct clew_row row;
		struct clew_registers caller;
		if (clew_derive_row(deriver, &function, place, &row) == CLEW_OK) {
			clew_correct_row(deriver, &function, place, &row);
			clew_row_apply(&row, arch, &thread.registers, &thread.memory, &caller);
		}
		clew_list_instruction(disassembler, &function.code, place.pc);
	}
	clew_deriver_destroy(deriver);
	if (clew_code_reach(arch, function.code) > input.size)
		abort();
	if (arch->machine == CLEW_EM_ARM)
		clew_guess_arm_mode(&function.code, CODE_ADDRESS + (input.size / 2 & -sizeof(uint32_t)));
}
