/*
 * guess_modes FILE DEBUG-FILE: guesses at each instruction of a 32-bit ARM file whether it is Thumb code.
 * It prints where that goes against the other file's mapping symbols, and then the counts.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "disasm/arm_guess.h"
#include "disasm/instruction.h"
#include "io/mapping.h"
#include "symbols/arm_modes.h"

static unsigned long right, unsure, wrong;

static void check(const struct clew_window *code, uint64_t pc, bool is_thumb)
{
	enum clew_arm_guess guess = clew_guess_arm_mode(code, pc);
	if (guess == (is_thumb ? CLEW_SURELY_THUMB : CLEW_SURELY_ARM)) {
		right++;
		return;
	}
	bool is_wrong = guess == (is_thumb ? CLEW_SURELY_ARM : CLEW_SURELY_THUMB);
	printf("%s %s %" PRIx64 "\n", is_wrong ? "wrong" : "unsure", is_thumb ? "Thumb" : "ARM", pc);
	++*(is_wrong ? &wrong : &unsure);
}

int main(int argc, char **argv)
{
	struct clew_bytes files[2];
	struct clew_elf elf, debug;
	struct clew_elf_section text;
	if (argc != 3 || clew_map_file(open(argv[1], O_RDONLY), &files[0]) ||
	    !clew_elf_open(files[0], &elf) || clew_map_file(open(argv[2], O_RDONLY), &files[1]) ||
	    !clew_elf_open(files[1], &debug) || !clew_elf_find_section(&elf, ".text", &text))
		return 2;
	struct clew_symbol_table table = clew_full_symbol_table(&debug);
	CLEW_AUTO(vector) clew_ranges modes = clew_arm_modes(&table, 1);
	struct clew_window code = { text.address, clew_elf_bytes_at(&elf, text.address) };
	for (uint64_t pc = text.address; pc < text.address + text.size;) {
		enum clew_arm_mode mode = clew_arm_mode_at(&modes, pc);
		bool is_thumb = mode == CLEW_MODE_THUMB;
		struct clew_instruction instruction;
		bool is_code = (is_thumb || mode == CLEW_MODE_ARM) &&
			       clew_decode(clew_isa_of(&clew_arch_arm, is_thumb), &code, pc, &instruction);
		// Linkers pad with zeros.
		if (is_code && !instruction.is_padding && clew_code_at(&code, pc, instruction.size))
			check(&code, pc, is_thumb);
		pc += is_code ? instruction.size : 1;
	}
	printf("right=%lu unsure=%lu wrong=%lu\n", right, unsure, wrong);
	return 0;
}
