#include "unwind/tables.h"

struct clew_window clew_segment_window(const struct clew_elf *elf, uint64_t address)
{
	struct clew_elf_segment segment;
	if (!clew_elf_segment_at(elf, address, &segment))
		return (struct clew_window){ 0 };
	return (struct clew_window){ segment.address,
				     clew_bytes_slice(elf->file, segment.offset, segment.file_size) };
}

bool clew_make_searchable(struct clew_cfi_table *table, void *(*allocate)(size_t count, size_t size))
{
	size_t count = clew_cfi_table_index_size(table);
	struct clew_cfi_entry *entries = allocate(count + 1, sizeof(*entries));
	if (entries)
		clew_cfi_table_index(table, entries, count);
	return entries;
}

enum clew_outcome clew_ehabi_row_at(const struct clew_ehabi_table *table, struct clew_place place,
				    struct clew_row *ret)
{
	struct clew_ehabi_entry entry;
	enum clew_outcome outcome =
		clew_ehabi_table_row(table, (uint32_t)clew_place_address(place), &entry, ret);
	if (!place.is_return)
		ret->source = CLEW_ROW_INSTRUCTIONS;
	return outcome;
}
