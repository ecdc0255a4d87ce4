#include "elf/elf.h"

enum {
	MAGIC = 0x464c457f,
	IDENT_SIZE = 16,
	CLASS_32 = 1,
	CLASS_64 = 2,
	DATA_LITTLE_ENDIAN = 1,
	COUNT_IS_IN_SECTION_0 = 0xffff,
	NT_GNU_BUILD_ID = 3,
	OWNER_GNU = 0x554e47,
	SMALLEST_PAGE = 4096,
};

static struct clew_elf_table table_at(struct clew_bytes file, uint64_t offset, uint32_t count,
				      uint16_t entry_size)
{
	struct clew_bytes bytes = clew_bytes_slice(file, offset, (uint64_t)count * entry_size);
	return (struct clew_elf_table){ bytes, offset && bytes.size ? count : 0, entry_size };
}

static struct clew_reader entry_of(const struct clew_elf_table *table, size_t index)
{
	return clew_reader_at(table->bytes, index < table->count ? index * table->entry_size : UINT64_MAX);
}

bool clew_elf_open(struct clew_bytes file, struct clew_elf *ret)
{
	struct clew_reader r = clew_reader_at(file, 0);
	const uint8_t *ident = clew_read_bytes(&r, IDENT_SIZE);
	if (!ident || clew_load_u32(ident) != MAGIC || (ident[4] != CLASS_32 && ident[4] != CLASS_64) ||
	    ident[5] != DATA_LITTLE_ENDIAN)
		return false;
	*ret = (struct clew_elf){ .file = file, .word_size = ident[4] == CLASS_64 ? 8 : 4 };
	ret->type = clew_read_u16(&r);
	ret->machine = clew_read_u16(&r);
	clew_read_u32(&r); // e_version
	ret->entry = clew_read_word(&r, ret->word_size);
	uint64_t segments_at = clew_read_word(&r, ret->word_size);
	uint64_t sections_at = clew_read_word(&r, ret->word_size);
	clew_read_bytes(&r, 6); // e_flags, e_ehsize
	uint16_t segment_size = clew_read_u16(&r);
	uint32_t segment_count = clew_read_u16(&r);
	uint16_t section_size = clew_read_u16(&r);
	uint32_t section_count = clew_read_u16(&r);
	uint32_t names = clew_read_u16(&r);

	// Numbers too large for the header stand in section 0.
	ret->sections = table_at(file, sections_at, 1, section_size);
	struct clew_elf_section first = clew_elf_section(ret, 0);
	ret->segments =
		table_at(file, segments_at,
			 segment_count == COUNT_IS_IN_SECTION_0 ? first.info : segment_count, segment_size);
	ret->sections = table_at(file, sections_at, section_count ? section_count : (uint32_t)first.size,
				 section_size);
	ret->section_names = clew_elf_section(ret, names == COUNT_IS_IN_SECTION_0 ? first.link : names).bytes;
	return !r.failed;
}

struct clew_elf_segment clew_elf_segment(const struct clew_elf *elf, size_t index)
{
	struct clew_reader r = entry_of(&elf->segments, index);
	unsigned word = elf->word_size;
	struct clew_elf_segment segment = { .type = clew_read_u32(&r) };
	if (word == 8)
		segment.flags = clew_read_u32(&r);
	segment.offset = clew_read_word(&r, word);
	segment.address = clew_read_word(&r, word);
	clew_read_word(&r, word); // p_paddr
	segment.file_size = clew_read_word(&r, word);
	segment.memory_size = clew_read_word(&r, word);
	if (word == 4)
		segment.flags = clew_read_u32(&r);
	segment.alignment = clew_read_word(&r, word);
	return segment;
}

bool clew_elf_find_segment(const struct clew_elf *elf, uint32_t type, struct clew_elf_segment *ret)
{
	for (size_t i = 0; i < elf->segments.count; i++) {
		*ret = clew_elf_segment(elf, i);
		if (ret->type == type)
			return true;
	}
	return false;
}

bool clew_elf_segment_at(const struct clew_elf *elf, uint64_t address, struct clew_elf_segment *ret)
{
	for (size_t i = 0; i < elf->segments.count; i++) {
		*ret = clew_elf_segment(elf, i);
		if (ret->type == CLEW_PT_LOAD && address - ret->address < ret->file_size)
			return true;
	}
	return false;
}

struct clew_bytes clew_elf_bytes_at(const struct clew_elf *elf, uint64_t address)
{
	struct clew_elf_segment segment;
	if (!clew_elf_segment_at(elf, address, &segment))
		return (struct clew_bytes){ 0 };
	uint64_t skipped = address - segment.address;
	return clew_bytes_slice(elf->file, segment.offset + skipped, segment.file_size - skipped);
}

bool clew_elf_load_bias(const struct clew_elf *elf, uint64_t start, uint64_t file_offset, uint64_t *ret)
{
	// A mapping starts at a page boundary, so its first page may hold the end of the segment before.
	bool is_found = false;
	for (size_t i = 0; i < elf->segments.count; i++) {
		struct clew_elf_segment segment = clew_elf_segment(elf, i);
		if (segment.type != CLEW_PT_LOAD || !(segment.flags & CLEW_PF_X) ||
		    file_offset >= segment.offset + segment.file_size)
			continue;
		bool starts_here = segment.offset - file_offset < SMALLEST_PAGE;
		if (starts_here || !is_found)
			*ret = (start - file_offset) - (segment.address - segment.offset);
		is_found = true;
		if (starts_here)
			break;
	}
	return is_found;
}

struct clew_elf_section clew_elf_section(const struct clew_elf *elf, size_t index)
{
	struct clew_reader r = entry_of(&elf->sections, index);
	unsigned word = elf->word_size;
	struct clew_elf_section section = { .name = clew_elf_string(elf->section_names, clew_read_u32(&r)) };
	section.type = clew_read_u32(&r);
	section.flags = clew_read_word(&r, word);
	section.address = clew_read_word(&r, word);
	uint64_t offset = clew_read_word(&r, word);
	section.size = clew_read_word(&r, word);
	section.link = clew_read_u32(&r);
	section.info = clew_read_u32(&r);
	section.alignment = clew_read_word(&r, word);
	section.entry_size = clew_read_word(&r, word);
	if (section.type != CLEW_SHT_NOBITS)
		section.bytes = clew_bytes_slice(elf->file, offset, section.size);
	return section;
}

static bool same_text(const char *a, const char *b)
{
	for (; *a == *b; a++, b++) {
		if (!*a)
			return true;
	}
	return false;
}

bool clew_elf_find_section(const struct clew_elf *elf, const char *name, struct clew_elf_section *ret)
{
	for (size_t i = 1; i < elf->sections.count; i++) {
		struct clew_reader r = entry_of(&elf->sections, i);
		if (same_text(clew_elf_string(elf->section_names, clew_read_u32(&r)), name)) {
			*ret = clew_elf_section(elf, i);
			return true;
		}
	}
	return false;
}

static struct clew_bytes read_padded(struct clew_reader *r, uint32_t size, size_t alignment)
{
	struct clew_reader part = clew_read_part(r, size);
	size_t padding = -r->pos % alignment;
	clew_read_bytes(r, CLEW_MIN(padding, clew_reader_left(r)));
	return (struct clew_bytes){ part.data, part.size };
}

bool clew_elf_next_note(struct clew_reader *notes, uint64_t alignment, struct clew_elf_note *ret)
{
	uint32_t owner_size = clew_read_u32(notes);
	uint32_t contents_size = clew_read_u32(notes);
	ret->type = clew_read_u32(notes);
	ret->owner = read_padded(notes, owner_size, alignment == 8 ? 8 : 4);
	ret->contents = read_padded(notes, contents_size, alignment == 8 ? 8 : 4);
	return !notes->failed;
}

struct clew_bytes clew_elf_build_id_in(struct clew_bytes notes, uint64_t alignment)
{
	struct clew_reader r = clew_reader_at(notes, 0);
	for (struct clew_elf_note note; clew_elf_next_note(&r, alignment, &note);) {
		if (note.type == NT_GNU_BUILD_ID && note.owner.size == 4 &&
		    clew_load_u32(note.owner.data) == OWNER_GNU)
			return note.contents;
	}
	return (struct clew_bytes){ 0 };
}

struct clew_bytes clew_elf_build_id(const struct clew_elf *elf)
{
	struct clew_bytes id = { 0 };
	for (size_t i = 0; i < elf->segments.count && !id.size; i++) {
		struct clew_elf_segment segment = clew_elf_segment(elf, i);
		if (segment.type == CLEW_PT_NOTE)
			id = clew_elf_build_id_in(
				clew_bytes_slice(elf->file, segment.offset, segment.file_size),
				segment.alignment);
	}
	// A debug file's segments may still describe the file that it was split from.
	for (size_t i = 1; i < elf->sections.count && !id.size; i++) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		if (section.type == CLEW_SHT_NOTE)
			id = clew_elf_build_id_in(section.bytes, section.alignment);
	}
	return id;
}
