#include "symbols/symbol_tables.h"

#include <elf.h>
#include <lzma.h>

enum {
	XZ_MEMORY_LIMIT = 128 << 20,
	LARGEST_EMBEDDED_FILE = 256 << 20,
	XZ_STEP = 64 << 10,
};

static struct clew_symbol_table table_of_type(const struct clew_elf *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->sections.count; i++) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		if (section.type == type)
			return (struct clew_symbol_table){ *elf, section.bytes,
							   clew_elf_section(elf, section.link).bytes };
	}
	return (struct clew_symbol_table){ 0 };
}

struct clew_symbol_table clew_full_symbol_table(const struct clew_elf *elf)
{
	return table_of_type(elf, SHT_SYMTAB);
}

static uint64_t dynamic_value(const struct clew_elf *elf, uint64_t tag)
{
	struct clew_elf_segment segment;
	if (!clew_elf_find_segment(elf, PT_DYNAMIC, &segment))
		return 0;
	struct clew_reader r =
		clew_reader_at(clew_bytes_slice(elf->file, segment.offset, segment.file_size), 0);
	for (uint64_t next; (next = clew_read_word(&r, elf->word_size)) != DT_NULL;) {
		uint64_t value = clew_read_word(&r, elf->word_size);
		if (next == tag)
			return value;
	}
	return 0;
}

struct clew_symbol_table clew_dynamic_symbol_table(const struct clew_elf *elf)
{
	if (elf->sections.count)
		return table_of_type(elf, SHT_DYNSYM);
	// Nothing gives its size, but linkers put one of the loader's other tables right after it.
	static const uint64_t neighbours[] = { DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM };
	uint64_t start = dynamic_value(elf, DT_SYMTAB), size = UINT64_MAX;
	for (size_t i = 0; i < CLEW_COUNT(neighbours); i++) {
		uint64_t address = dynamic_value(elf, neighbours[i]);
		if (address > start)
			size = CLEW_MIN(size, address - start);
	}
	struct clew_bytes names = clew_elf_bytes_at(elf, dynamic_value(elf, DT_STRTAB));
	return (struct clew_symbol_table){ *elf, clew_bytes_slice(clew_elf_bytes_at(elf, start), 0, size),
					   clew_bytes_slice(names, 0, dynamic_value(elf, DT_STRSZ)) };
}

static bool decompress_xz(struct clew_bytes packed, clew_buffer *output)
{
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
	while (result == LZMA_OK && output->count < LARGEST_EMBEDDED_FILE) {
		stream.next_out = (uint8_t *)CLEW_EXTEND(output, XZ_STEP);
		stream.avail_out = XZ_STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		output->count -= stream.avail_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

struct clew_symbol_table clew_embedded_symbol_table(const struct clew_elf *elf, clew_buffer *storage)
{
	struct clew_elf_section section;
	struct clew_elf embedded;
	if (clew_elf_find_section(elf, ".gnu_debugdata", &section) && decompress_xz(section.bytes, storage) &&
	    clew_elf_open((struct clew_bytes){ (const uint8_t *)storage->items, storage->count }, &embedded))
		return clew_full_symbol_table(&embedded);
	CLEW_RELEASE(storage);
	return (struct clew_symbol_table){ 0 };
}
