/*
 * compare_rows FILE EVERY named|stripped [DEBUG-FILE]: derives a row at each EVERYth instruction that the
 * file's .eh_frame covers, or the other file's .debug_frame, and at the return address of each such call. It
 * prints those that say something else than the table, and then the counts.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "disasm/derive.h"
#include "disasm/instruction.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "symbols/symbols.h"
#include "unwind/cfi_table.h"

struct comparison {
	struct clew_cfi_table table;
	struct clew_deriver *deriver;
	struct clew_function_code function;
	struct clew_symbols *symbols, *own_symbols;
	unsigned long every, seen;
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
	const char *kind = place.is_return ? " (return)" : "";
	struct clew_row table, derived;
	if (clew_cfi_row(&c->table.section, fde, clew_place_address(place), &table) != CLEW_OK ||
	    table.is_signal_frame || clew_row_is_root(&table))
		return;
	if (clew_derive_row(c->deriver, &c->function, place, &derived) != CLEW_OK) {
		printf("missing %" PRIx64 "%s in %" PRIx64 "\n", place.pc, kind, fde->start);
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
		printf("different %" PRIx64 "%s in %" PRIx64 ": %d, not %d\n", place.pc, kind, fde->start,
		       derived.cfa_offset, table.cfa_offset);
		c->different++;
	}
}

/** Returns the instruction's size, or 0 if there is none. */
static size_t visit(struct comparison *c, const struct clew_fde *fde, uint64_t pc)
{
	enum clew_arm_mode mode = clew_symbols_arm_mode(c->symbols, pc);
	if (mode == CLEW_MODE_DATA)
		return 1;
	bool is_thumb = mode == CLEW_MODE_THUMB, is_named = c->function.size;
	struct clew_instruction instruction;
	if (!clew_decode(clew_isa_of(c->table.section.arch, is_thumb), &c->function.code, pc, &instruction))
		return 0;
	if (instruction.is_padding || c->seen++ % c->every)
		return instruction.size;
	c->function.is_arm = is_named && mode == CLEW_MODE_ARM;
	compare(c, fde, (struct clew_place){ pc, .is_thumb = is_named && is_thumb });
	if (instruction.flow == CLEW_FLOW_CALL)
		compare(c, fde, (struct clew_place){ pc + instruction.size, .is_return = true, is_thumb });
	return instruction.size;
}

static const char *name_at(void *symbols, uint64_t address)
{
	struct clew_symbol symbol;
	return clew_symbols_find(symbols, address, &symbol) && symbol.start == address ? symbol.name : NULL;
}

static void visit_functions(struct comparison *c, const struct clew_elf *elf, bool is_named)
{
	struct clew_fde fde;
	struct clew_elf_segment code;
	for (uint32_t offset = 0; clew_cfi_next_fde(&c->table.section, &offset, &fde);) {
		// A function that the linker has dropped is at 0.
		if (!fde.start || !clew_elf_segment_at(elf, fde.start, &code))
			continue;
		c->function = (struct clew_function_code){
			.code = { code.address, clew_elf_bytes_at(elf, code.address) },
			.start = fde.start,
			.size = is_named ? fde.size : 0,
			.name_at = name_at,
			.context = c->own_symbols,
		};
		for (uint64_t pc = fde.start, size = 1; size && pc < fde.start + fde.size; pc += size)
			size = visit(c, &fde, pc);
	}
}

int main(int argc, char **argv)
{
	struct clew_bytes file, debug_file;
	struct clew_elf elf;
	const char *debug_path = argv[argc == 5 ? 4 : 1];
	if (argc < 4 || clew_map_file(open(argv[1], O_RDONLY), &file) || !clew_elf_open(file, &elf) ||
	    clew_map_file(open(debug_path, O_RDONLY), &debug_file))
		return 2;
	const struct clew_arch *arch = clew_arch_find(elf.machine);
	struct comparison c = { .deriver = clew_deriver_create(arch),
				.symbols = clew_symbols_create(debug_file, debug_path, CLEW_OWN_ROOT, NULL),
				.own_symbols = clew_symbols_create(file, argv[1], CLEW_OWN_ROOT, NULL),
				.every = strtoul(argv[2], NULL, 0) };
	if (argc == 5)
		clew_cfi_table_from_debug_frame(clew_symbols_debug_frame(c.symbols), arch, &c.table);
	else
		clew_cfi_table_from_eh_frame(&elf, arch, &c.table);
	visit_functions(&c, &elf, strcmp(argv[3], "named") == 0);
	printf("same=%lu different=%lu missing=%lu incomparable=%lu\n", c.same, c.different, c.missing,
	       c.incomparable);
	clew_symbols_destroy(c.symbols);
	clew_symbols_destroy(c.own_symbols);
	clew_deriver_destroy(c.deriver);
	return 0;
}
