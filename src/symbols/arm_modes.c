#include "symbols/arm_modes.h"

#include <elf.h>

/** "$a", "$t" and "$d" may have a suffix after a dot. */
static enum clew_arm_mode mode_named(const char *name)
{
	if (name[0] != '$' || !name[1] || (name[2] && name[2] != '.'))
		return CLEW_MODE_UNKNOWN;
	return name[1] == 'a'	? CLEW_MODE_ARM
	       : name[1] == 't' ? CLEW_MODE_THUMB
	       : name[1] == 'd' ? CLEW_MODE_DATA
				: CLEW_MODE_UNKNOWN;
}

/** A mapping symbol holds until the next. A function's value has bit 0 set if it starts as Thumb. */
static void add_symbol(clew_ranges *modes, const struct clew_symbol_table *table,
		       struct clew_elf_symbol symbol)
{
	if (symbol.section == SHN_UNDEF)
		return;
	if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) {
		uint64_t start = symbol.value & ~UINT64_C(1);
		clew_ranges_add(modes, start, start + symbol.size,
				symbol.value & 1 ? CLEW_MODE_THUMB : CLEW_MODE_ARM);
	} else if (symbol.type == STT_NOTYPE) {
		enum clew_arm_mode mode = mode_named(clew_elf_string(table->names, symbol.name));
		if (mode != CLEW_MODE_UNKNOWN)
			clew_ranges_add(modes, symbol.value, UINT32_MAX, mode);
	}
}

clew_ranges clew_arm_modes(const struct clew_symbol_table *tables, size_t count)
{
	clew_ranges modes = { 0 };
	for (const struct clew_symbol_table *table = tables; table < tables + count; table++) {
		struct clew_reader r = clew_reader_at(table->entries, 0);
		for (struct clew_elf_symbol symbol; clew_elf_next_symbol(&r, table->elf.word_size, &symbol);)
			add_symbol(&modes, table, symbol);
	}
	clew_ranges_flatten(&modes);
	return modes;
}

enum clew_arm_mode clew_arm_mode_at(const clew_ranges *modes, uint64_t address)
{
	const struct clew_interval *range = clew_ranges_find(modes, address);
	return range ? range->value : CLEW_MODE_UNKNOWN;
}
