#include "symbols/arm_modes.h"

#include <elf.h>

enum {
	WORD = 4
};

/** "$a" and "$t" hold until the next of them. A function's value has bit 0 set if it starts as Thumb. */
static void add_symbol(clew_ranges *modes, struct clew_bytes names, struct clew_elf_symbol symbol)
{
	if (symbol.section == SHN_UNDEF)
		return;
	if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) {
		uint64_t start = symbol.value & ~UINT64_C(1);
		clew_ranges_add(modes, start, start + symbol.size, symbol.value & 1);
	} else if (symbol.type == STT_NOTYPE) {
		const char *name = clew_elf_string(names, symbol.name);
		if (name[0] == '$' && (name[1] == 'a' || name[1] == 't') && (!name[2] || name[2] == '.'))
			clew_ranges_add(modes, symbol.value, UINT32_MAX, name[1] == 't');
	}
}

clew_ranges clew_arm_modes(const struct clew_symbol_table *tables, size_t count)
{
	clew_ranges modes = { 0 };
	for (const struct clew_symbol_table *table = tables; table < tables + count; table++) {
		struct clew_reader r = clew_reader_at(table->entries, 0);
		for (struct clew_elf_symbol symbol; clew_elf_next_symbol(&r, table->elf.word_size, &symbol);)
			add_symbol(&modes, table->names, symbol);
	}
	clew_ranges_flatten(&modes);
	return modes;
}

/** Most ARM instructions start with the condition "always", and few words of Thumb code do. */
static bool looks_like_arm(const struct clew_elf *image, uint64_t address)
{
	enum {
		ALWAYS = 0xe0,
		FIRST_VECTOR = 0xec, // These look alike in both sets.
		VOTES = 12,
		ENOUGH_VOTES = 5,
		MOST_WORDS = 64,
	};
	unsigned votes = 0, for_arm = 0;
	for (uint64_t i = 0; i < MOST_WORDS && votes < VOTES; i++) {
		uint64_t nearby = i % 2 ? address - (i + 1) / 2 * WORD : address + i / 2 * WORD;
		struct clew_bytes word = clew_elf_bytes_at(image, nearby);
		if (word.size < WORD || word.data[WORD - 1] >= FIRST_VECTOR)
			continue;
		votes++;
		for_arm += word.data[WORD - 1] >= ALWAYS;
	}
	return for_arm >= ENOUGH_VOTES;
}

bool clew_arm_is_thumb(const clew_ranges *modes, const struct clew_elf *image, uint64_t address)
{
	if (address % WORD)
		return true;
	const struct clew_interval *mode = clew_ranges_find(modes, address);
	return mode ? mode->value : !looks_like_arm(image, address);
}
