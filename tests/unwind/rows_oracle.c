/* rows_oracle FILE: holds the first and last address of every row of every FDE against libdw. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "unwind/cfi_table.h"

static bool same_cfa(Dwarf_Frame *frame, const struct clew_row *row)
{
	Dwarf_Op *operations;
	size_t count;
	if (dwarf_frame_cfa(frame, &operations, &count) || !count)
		return false;
	if (count > 1 || operations->atom != DW_OP_bregx)
		return row->cfa_expression &&
		       row->expressions.data[row->cfa_expression + 1] == operations->atom;
	return !row->cfa_expression && operations->number == row->cfa_slot &&
	       (int64_t)operations->number2 == row->cfa_offset;
}

static bool same_rule(Dwarf_Frame *frame, int number, struct clew_rule rule, bool has_default)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	if (dwarf_frame_register(frame, number, room, &operations, &count))
		return false;
	// libdw fills in the ABI's defaults for registers that the table is silent on.
	if (!count || (has_default && rule.kind == CLEW_RULE_SAME))
		return rule.kind == CLEW_RULE_SAME || (rule.kind == CLEW_RULE_UNDEFINED && operations);
	bool is_value = operations[count - 1].atom == DW_OP_stack_value;
	if (operations != room)
		return rule.kind == (is_value ? CLEW_RULE_EXPRESSION : CLEW_RULE_SAVED_EXPRESSION);
	if (operations->atom == DW_OP_regx)
		return rule.kind == CLEW_RULE_REGISTER && rule.value == (int64_t)operations->number;
	int64_t offset = count - is_value > 1 ? (int64_t)operations[1].number : 0;
	return rule.kind == (is_value ? CLEW_RULE_CFA_PLUS : CLEW_RULE_SAVED) && rule.value == offset;
}

static void check(const struct clew_cfi_table *table, Dwarf_Frame *frame, uint64_t address)
{
	const struct clew_arch *arch = table->section.arch;
	struct clew_fde fde;
	struct clew_row row;
	bool is_signal_frame;
	if (clew_cfi_table_row(table, address, &fde, &row) != CLEW_OK || !same_cfa(frame, &row) ||
	    dwarf_frame_info(frame, NULL, NULL, &is_signal_frame) != row.return_slot ||
	    is_signal_frame != row.is_signal_frame)
		errx(1, "the row at %#" PRIx64 " differs", address);
	for (uint8_t slot = 0; slot < arch->integer_count; slot++) {
		if (!same_rule(frame, slot, clew_row_rule(&row, slot), slot == arch->sp || slot == arch->pc))
			errx(1, "register %d differs at %#" PRIx64, slot, address);
	}
}

static unsigned long check_fde(const struct clew_cfi_table *table, Dwarf_CFI *theirs,
			       const struct clew_fde *fde)
{
	unsigned long rows = 0;
	for (Dwarf_Addr address = fde->start, end; address < fde->start + fde->size; address = end, rows++) {
		Dwarf_Frame *frame;
		if (dwarf_cfi_addrframe(theirs, address, &frame))
			errx(1, "libdw at %#" PRIx64 ": %s", address, dwarf_errmsg(-1));
		dwarf_frame_info(frame, NULL, &end, NULL);
		check(table, frame, address);
		check(table, frame, end - 1);
		free(frame);
	}
	return rows;
}

int main(int argc CLEW_UNUSED, char **argv)
{
	elf_version(EV_CURRENT);
	Elf *their_file = elf_begin(open(argv[1], O_RDONLY), ELF_C_READ_MMAP, NULL);
	struct clew_bytes file = { 0 };
	file.data = (const uint8_t *)elf_rawfile(their_file, &file.size);
	struct clew_elf elf;
	if (!clew_elf_open(file, &elf))
		errx(2, "%s is no ELF file", argv[1]);
	struct clew_cfi_table table;
	struct clew_elf_section section;
	Dwarf_CFI *theirs;
	Dwarf *dwarf = NULL;
	if (clew_elf_find_section(&elf, ".debug_frame", &section)) {
		clew_cfi_table_from_debug_frame(section.bytes, clew_arch_find(elf.machine), &table);
		dwarf = dwarf_begin_elf(their_file, DWARF_C_READ, NULL);
		theirs = dwarf_getcfi(dwarf);
	} else {
		clew_cfi_table_from_eh_frame(&elf, clew_arch_find(elf.machine), &table);
		theirs = dwarf_getcfi_elf(their_file);
	}
	unsigned long fdes = 0, rows = 0;
	struct clew_fde fde;
	for (uint32_t offset = 0; clew_cfi_next_fde(&table.section, &offset, &fde); fdes++)
		rows += check_fde(&table, theirs, &fde);
	printf("%lu %lu\n", fdes, rows);
	if (dwarf)
		dwarf_end(dwarf);
	else
		dwarf_cfi_end(theirs);
	return elf_end(their_file);
}
