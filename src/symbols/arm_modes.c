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

/** bx lr, or a pop of the pc in one of its three forms. */
static bool is_thumb_return(const uint8_t *code)
{
	uint32_t pair = clew_load_u32(code), first = pair & UINT16_MAX;
	return first == 0x4770 || first >> 8 == 0xbd || (pair & 0xe000ffff) == 0x8000e8bd ||
	       pair == 0xfb04f85d;
}

/** bx lr, a pop of the pc in one of its two forms, or the jump that ends a PLT entry. */
static bool is_arm_return(uint32_t word)
{
	return (word & 0x0fffffff) == 0x012fff1e || (word & 0xffffe000) == 0xe8bd8000 || word == 0xe49df004 ||
	       (word & 0xfffff000) == 0xe5bcf000;
}

/** Thumb's bx pc and its padding, which stand before a PLT entry or a veneer. */
static bool leaves_thumb(uint32_t word)
{
	return word == 0xe7fd4778 || word == 0x46c04778;
}

/**
 * The next return decides, if one is near. Otherwise: most ARM instructions start with the condition
 * "always", and few words of Thumb code do.
 */
static bool looks_like_arm(struct clew_bytes code)
{
	enum {
		ALWAYS = 0xe,
		FIRST_VECTOR = 0xec, // From this top byte on, both sets look alike.
		VOTES = 16,
		ENOUGH_VOTES = 7,
		MOST_BYTES = 1024,
	};
	size_t size = CLEW_MIN(code.size, MOST_BYTES);
	unsigned votes = 0, for_arm = 0;
	for (size_t at = 0; at + 2 * WORD <= size && votes < VOTES && for_arm < ENOUGH_VOTES; at += WORD) {
		uint32_t word = clew_load_u32(code.data + at);
		bool is_always = word >> 28 == ALWAYS;
		if (leaves_thumb(word) || is_thumb_return(code.data + at + WORD / 2) ||
		    (!is_always && is_thumb_return(code.data + at)))
			return false;
		if (is_arm_return(word))
			return true;
		votes += word >> 24 < FIRST_VECTOR;
		for_arm += word >> 24 < FIRST_VECTOR && is_always;
	}
	return for_arm == ENOUGH_VOTES;
}

bool clew_arm_is_thumb(const clew_ranges *modes, const struct clew_elf *image, uint64_t address)
{
	if (address % WORD)
		return true;
	const struct clew_interval *mode = clew_ranges_find(modes, address);
	return mode ? mode->value : !looks_like_arm(clew_elf_bytes_at(image, address));
}
