#include "unwind/ehabi.h"

enum {
	WORD = 4,
	EXIDX_CANTUNWIND = 1,
	COMPACT = 0x80, /**< In an entry's top byte, above the number of its personality routine. */
};

static uint32_t index_place(const struct clew_ehabi_table *table, size_t number)
{
	return (uint32_t)(table->index.address + number * CLEW_EHABI_INDEX_ENTRY_SIZE);
}

static uint32_t function_start(const struct clew_ehabi_table *table, size_t number)
{
	const uint8_t *word = table->index.bytes.data + number * CLEW_EHABI_INDEX_ENTRY_SIZE;
	return clew_ehabi_prel31(clew_load_u32(word), index_place(table, number));
}

/** Where the first entry that is not inline lies, or 0. */
static uint32_t first_table_entry(const struct clew_ehabi_table *table)
{
	for (size_t i = 0; i < clew_ehabi_count(table); i++) {
		uint32_t place = index_place(table, i) + WORD;
		uint32_t word = clew_load_u32(clew_window_at(&table->index, place));
		if (word != EXIDX_CANTUNWIND && !(word >> 24 & COMPACT))
			return clew_ehabi_prel31(word, place);
	}
	return 0;
}

void clew_ehabi_table_from_elf(const struct clew_elf *elf, struct clew_ehabi_table *ret)
{
	*ret = (struct clew_ehabi_table){ 0 };
	struct clew_elf_segment segment;
	if (elf->machine != CLEW_EM_ARM || !clew_elf_find_segment(elf, CLEW_PT_ARM_EXIDX, &segment))
		return;
	ret->index.address = segment.address;
	ret->index.bytes = clew_bytes_slice(clew_elf_bytes_at(elf, segment.address), 0, segment.file_size);
	if (clew_elf_segment_at(elf, first_table_entry(ret), &segment))
		ret->entries =
			(struct clew_window){ segment.address, clew_elf_bytes_at(elf, segment.address) };
	for (size_t i = 0; i < elf->segments.count; i++) {
		segment = clew_elf_segment(elf, i);
		if (segment.type == CLEW_PT_LOAD && (segment.flags & CLEW_PF_X))
			ret->code_end =
				CLEW_MAX(ret->code_end, (uint32_t)(segment.address + segment.memory_size));
	}
}

bool clew_ehabi_search(const struct clew_ehabi_table *table, uint32_t address, size_t *ret)
{
	size_t low = 0;
	for (size_t high = clew_ehabi_count(table); low < high;) {
		size_t middle = low + (high - low) / 2;
		if (function_start(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	*ret = low - 1;
	return low && address < table->code_end;
}

bool clew_ehabi_read_words(const struct clew_window *window, uint32_t address, struct clew_ehabi_entry *ret)
{
	struct clew_reader r = clew_reader_at(window->bytes, address - window->address);
	uint32_t word = clew_read_u32(&r), top = word >> 24;
	if (r.failed || top > COMPACT + CLEW_EHABI_PR2)
		return false;
	ret->address = address;
	ret->model = top & COMPACT ? top - COMPACT : CLEW_EHABI_GENERIC;
	ret->personality = 0;
	size_t skipped = 1, more_words = 0;
	if (ret->model == CLEW_EHABI_GENERIC) {
		ret->personality = clew_ehabi_prel31(word, address);
		address += WORD;
		more_words = clew_read_u32(&r) >> 24;
	} else if (ret->model != CLEW_EHABI_PR0) {
		more_words = word >> 16 & 0xff;
		skipped = 2;
	}
	clew_read_bytes(&r, more_words * WORD);
	size_t size = (1 + more_words) * WORD;
	ret->opcodes =
		r.failed ? (struct clew_ehabi_opcodes){ 0 }
			 : (struct clew_ehabi_opcodes){ clew_window_at(window, address), skipped, size };
	ret->data = address + (uint32_t)size;
	return !r.failed || ret->model == CLEW_EHABI_GENERIC;
}

bool clew_ehabi_read_entry(const struct clew_ehabi_table *table, size_t number, struct clew_ehabi_entry *ret)
{
	uint32_t place = index_place(table, number) + WORD;
	struct clew_window second_word = { place, { clew_window_at(&table->index, place), WORD } };
	uint32_t word = clew_load_u32(second_word.bytes.data);
	*ret = (struct clew_ehabi_entry){
		.model = CLEW_EHABI_CANNOT_UNWIND,
		.start = function_start(table, number),
		.is_inline = word >> 24 & COMPACT,
	};
	if (word == EXIDX_CANTUNWIND)
		return true;
	return ret->is_inline ? clew_ehabi_read_words(&second_word, place, ret)
			      : clew_ehabi_read_words(&table->entries, clew_ehabi_prel31(word, place), ret);
}

enum clew_outcome clew_ehabi_table_row(const struct clew_ehabi_table *table, uint32_t address,
				       struct clew_ehabi_entry *entry, struct clew_row *ret)
{
	size_t number;
	if (!clew_ehabi_search(table, address, &number))
		return CLEW_NOT_COVERED;
	if (!clew_ehabi_read_entry(table, number, entry))
		return CLEW_MALFORMED;
	return clew_ehabi_row(entry->opcodes, ret) == CLEW_OK ? CLEW_OK : CLEW_NOT_COVERED;
}
