/*
 * compare_rows FILE EVERY named|stripped: derives a row at each EVERYth instruction that the file's .eh_frame
 * covers, and at the return address of each such call. It prints those that say something else than the
 * table, and then the counts.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "disasm/derive.h"
#include "disasm/instruction.h"
#include "io/mapping.h"
#include "unwind/cfi_table.h"

struct comparison {
	struct clew_cfi_table table;
	struct clew_deriver *deriver;
	struct clew_function_code function;
	unsigned long same, different, missing, incomparable;
};

static bool same_rule(const struct clew_row *a, const struct clew_row *b, uint8_t slot)
{
	struct clew_rule x = clew_row_rule(a, slot), y = clew_row_rule(b, slot);
	// A table goes on naming a slot after its register was restored, and may be late to name it.
	return x.kind != y.kind || x.value == y.value;
}

static void compare(struct comparison *c, const struct clew_fde *fde, struct clew_place place)
{
	const struct clew_arch *arch = c->table.section.arch;
	struct clew_row table, derived;
	if (clew_cfi_row(&c->table.section, fde, clew_place_address(place), &table) != CLEW_OK ||
	    table.is_signal_frame || clew_row_is_root(&table))
		return;
	if (clew_derive_row(c->deriver, &c->function, place, &derived) != CLEW_OK) {
		printf("missing %" PRIx64 " in %" PRIx64 "\n", place.pc, fde->start);
		c->missing++;
		return;
	}
	// A frame record is where the table says that the frame pointer is saved.
	struct clew_rule record = clew_row_rule(&table, arch->fp);
	if (table.cfa_slot == arch->sp && derived.cfa_slot == arch->fp && record.kind == CLEW_RULE_SAVED) {
		table.cfa_slot = arch->fp;
		table.cfa_offset = -record.value;
	}
	if (table.cfa_expression || derived.cfa_expression || table.cfa_slot != derived.cfa_slot) {
		c->incomparable++;
	} else if (table.cfa_offset == derived.cfa_offset && !clew_row_is_root(&derived) &&
		   same_rule(&table, &derived, table.return_slot) && same_rule(&table, &derived, arch->fp)) {
		c->same++;
	} else {
		printf("different %" PRIx64 " in %" PRIx64 ": %d, not %d\n", place.pc, fde->start,
		       derived.cfa_offset, table.cfa_offset);
		c->different++;
	}
}

int main(int argc, char **argv)
{
	struct clew_bytes file;
	struct clew_elf elf;
	if (argc != 4 || clew_map_file(open(argv[1], O_RDONLY), &file) || !clew_elf_open(file, &elf))
		return 2;
	const struct clew_isa *isa = clew_isa_of(clew_arch_find(elf.machine), false);
	struct comparison c = { .deriver = clew_deriver_create(isa->arch) };
	clew_cfi_table_from_eh_frame(&elf, isa->arch, &c.table);
	unsigned long every = strtoul(argv[2], NULL, 0), seen = 0;
	struct clew_fde fde;
	struct clew_elf_segment code;
	for (uint32_t offset = 0; clew_cfi_next_fde(&c.table.section, &offset, &fde) &&
				  clew_elf_segment_at(&elf, fde.start, &code);) {
		c.function = (struct clew_function_code){
			.code = { code.address, clew_elf_bytes_at(&elf, code.address) },
			.start = fde.start,
			.size = strcmp(argv[3], "named") == 0 ? fde.size : 0,
		};
		struct clew_instruction instruction;
		for (uint64_t pc = fde.start;
		     pc < fde.start + fde.size && clew_decode(isa, &c.function.code, pc, &instruction);
		     pc += instruction.size) {
			if (instruction.is_padding || seen++ % every)
				continue;
			compare(&c, &fde, (struct clew_place){ .pc = pc });
			if (instruction.flow == CLEW_FLOW_CALL)
				compare(&c, &fde,
					(struct clew_place){ .pc = pc + instruction.size,
							     .is_return = true });
		}
	}
	printf("same=%lu different=%lu missing=%lu incomparable=%lu\n", c.same, c.different, c.missing,
	       c.incomparable);
	clew_deriver_destroy(c.deriver);
	return 0;
}
