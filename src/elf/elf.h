/* Little-endian ELF32 and ELF64 files in memory. Whatever lies outside the bytes reads as absent. */
#ifndef CLEW_ELF_ELF_H
#define CLEW_ELF_ELF_H

#include "base/reader.h"

enum {
	CLEW_EM_386 = 3,
	CLEW_EM_ARM = 40,
	CLEW_EM_X86_64 = 62,
	CLEW_EM_AARCH64 = 183,

	CLEW_PT_LOAD = 1,
	CLEW_PT_NOTE = 4,
	CLEW_PT_GNU_EH_FRAME = 0x6474e550,
	CLEW_PT_ARM_EXIDX = 0x70000001,
	CLEW_PF_X = 1,

	CLEW_SHT_NOTE = 7,
	CLEW_SHT_NOBITS = 8,
	CLEW_SHF_COMPRESSED = 0x800,
};

struct clew_elf_table {
	struct clew_bytes bytes;
	size_t count, entry_size;
};

struct clew_elf {
	struct clew_bytes file;
	uint8_t word_size;
	uint16_t type, machine;
	uint64_t entry;
	struct clew_elf_table segments, sections;
	struct clew_bytes section_names;
};

struct clew_elf_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size, alignment;
};

struct clew_elf_section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, address, size, alignment, entry_size;
	struct clew_bytes bytes; /**< Empty if the file does not hold them. */
};

struct clew_elf_symbol {
	uint32_t name; /**< An offset in the table's strings. */
	uint8_t type, binding;
	uint16_t section;
	uint64_t value, size;
};

struct clew_elf_note {
	struct clew_bytes owner; /**< With its terminating zero. */
	uint32_t type;
	struct clew_bytes contents;
};

bool clew_elf_open(struct clew_bytes file, struct clew_elf *ret);

struct clew_elf_segment clew_elf_segment(const struct clew_elf *elf, size_t index);
bool clew_elf_find_segment(const struct clew_elf *elf, uint32_t type, struct clew_elf_segment *ret);
/** The loaded segment whose part in the file holds the link-time @p address. */
bool clew_elf_segment_at(const struct clew_elf *elf, uint64_t address, struct clew_elf_segment *ret);
/** The file's bytes from the link-time @p address to the end of its segment. */
struct clew_bytes clew_elf_bytes_at(const struct clew_elf *elf, uint64_t address);
/** What was added to link-time addresses, given that code at @p file_offset is mapped at @p start. */
bool clew_elf_load_bias(const struct clew_elf *elf, uint64_t start, uint64_t file_offset, uint64_t *ret);

struct clew_elf_section clew_elf_section(const struct clew_elf *elf, size_t index);
bool clew_elf_find_section(const struct clew_elf *elf, const char *name, struct clew_elf_section *ret);

/** Returns "" unless a terminated text starts at @p offset. */
static inline const char *clew_elf_string(struct clew_bytes strings, uint64_t offset)
{
	if (offset < strings.size && !strings.data[strings.size - 1])
		return (const char *)strings.data + offset;
	struct clew_reader r = clew_reader_at(strings, offset);
	return clew_read_string(&r);
}

/** Reads the next entry of a symbol table. Returns false at its end. */
CLEW_INLINE bool clew_elf_next_symbol(struct clew_reader *table, unsigned word_size,
				      struct clew_elf_symbol *ret)
{
	const uint8_t *entry = clew_read_bytes(table, word_size == 8 ? 24 : 16);
	if (!entry)
		return false;
	const uint8_t *kind = entry + (word_size == 8 ? 4 : 12), *range = entry + word_size;
	*ret = (struct clew_elf_symbol){
		.name = clew_load_u32(entry),
		.type = kind[0] & 0xf,
		.binding = kind[0] >> 4,
		.section = clew_load_u16(kind + 2),
		.value = clew_load_word(range, word_size),
		.size = clew_load_word(range + word_size, word_size),
	};
	return true;
}

/** Reads the next note of a segment or section with that @p alignment. Returns false at its end. */
bool clew_elf_next_note(struct clew_reader *notes, uint64_t alignment, struct clew_elf_note *ret);
/** These return no bytes if there is no build id. */
struct clew_bytes clew_elf_build_id_in(struct clew_bytes notes, uint64_t alignment);
struct clew_bytes clew_elf_build_id(const struct clew_elf *elf);

#endif
