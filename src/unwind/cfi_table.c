#include "unwind/cfi_table.h"

/** The size of a pointer in @p encoding, or 0 if that varies. */
static uint8_t fixed_size(uint8_t encoding, uint8_t word_size)
{
	const uint8_t sizes[8] = { word_size, 0, 2, 4, 8 };
	return sizes[encoding & 7];
}

bool clew_cfi_header_read(const struct clew_arch *arch, struct clew_bytes bytes, uint64_t address,
			  struct clew_cfi_header *ret)
{
	*ret = (struct clew_cfi_header){ .section = { arch, bytes, address, .data_base = address } };
	struct clew_reader r = clew_reader_at(bytes, 0);
	uint8_t version = clew_read_u8(&r);
	uint8_t pointer_encoding = clew_read_u8(&r);
	uint8_t count_encoding = clew_read_u8(&r);
	ret->encoding = clew_read_u8(&r);
	ret->eh_frame = clew_cfi_read_pointer(&r, &ret->section, pointer_encoding, 0);
	uint64_t count = clew_cfi_read_pointer(&r, &ret->section, count_encoding, 0);
	if (r.failed || version != 1)
		return false;
	ret->entries = r.pos;
	ret->field_size = fixed_size(ret->encoding, arch->word_size);
	if (ret->field_size && count <= UINT32_MAX && clew_read_bytes(&r, count * 2 * ret->field_size))
		ret->count = (size_t)count;
	return true;
}

void clew_cfi_table_from_eh_frame(const struct clew_elf *elf, const struct clew_arch *arch,
				  struct clew_cfi_table *ret)
{
	*ret = (struct clew_cfi_table){ .section = { .arch = arch } };
	struct clew_elf_segment segment;
	if (clew_elf_find_segment(elf, CLEW_PT_GNU_EH_FRAME, &segment) &&
	    clew_cfi_header_read(arch, clew_elf_bytes_at(elf, segment.address), segment.address,
				 &ret->header)) {
		ret->section.address = ret->header.eh_frame;
		ret->section.bytes = clew_elf_bytes_at(elf, ret->header.eh_frame);
	}
	// Not every .eh_frame has a terminator, so its section's size is worth having.
	struct clew_elf_section section;
	if (clew_elf_find_section(elf, ".eh_frame", &section) && section.bytes.size) {
		ret->section.address = section.address;
		ret->section.bytes = section.bytes;
	}
	if (clew_elf_find_section(elf, ".text", &section))
		ret->section.text_base = section.address;
	if (clew_elf_find_section(elf, ".got.plt", &section) || clew_elf_find_section(elf, ".got", &section))
		ret->section.data_base = section.address;
}

void clew_cfi_table_from_debug_frame(struct clew_bytes bytes, const struct clew_arch *arch,
				     struct clew_cfi_table *ret)
{
	*ret = (struct clew_cfi_table){ .section = { arch, bytes, .is_debug_frame = true } };
}

size_t clew_cfi_table_index_size(const struct clew_cfi_table *table)
{
	size_t count = 0;
	struct clew_fde fde;
	for (uint32_t offset = 0; !table->header.count && clew_cfi_next_fde(&table->section, &offset, &fde);)
		count++;
	return count;
}

static void sift_down(struct clew_cfi_entry *heap, size_t count, size_t at, struct clew_cfi_entry entry)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].start > heap[child].start;
		if (heap[child].start <= entry.start)
			break;
		heap[at] = heap[child];
	}
	heap[at] = entry;
}

/* Heapsort needs neither memory nor libc. */
static void sort(struct clew_cfi_entry *entries, size_t count)
{
	for (size_t i = count / 2; i--;)
		sift_down(entries, count, i, entries[i]);
	while (count-- > 1) {
		struct clew_cfi_entry last = entries[count];
		entries[count] = entries[0];
		sift_down(entries, count, 0, last);
	}
}

void clew_cfi_table_index(struct clew_cfi_table *table, struct clew_cfi_entry *entries, size_t capacity)
{
	size_t count = 0;
	bool is_sorted = true;
	struct clew_fde fde;
	for (uint32_t offset = 0; count < capacity && clew_cfi_next_fde(&table->section, &offset, &fde);
	     count++) {
		is_sorted &= !count || entries[count - 1].start <= fde.start;
		entries[count] = (struct clew_cfi_entry){ fde.start, fde.offset,
							  (uint32_t)CLEW_MIN(fde.size, UINT32_MAX) };
	}
	if (!is_sorted)
		sort(entries, count);
	table->index = entries;
	table->index_count = count;
}

static uint64_t header_field(const struct clew_cfi_header *header, size_t index)
{
	struct clew_reader r =
		clew_reader_at(header->section.bytes, header->entries + index * header->field_size);
	return clew_cfi_read_pointer(&r, &header->section, header->encoding, 0);
}

/** The number of the header's entries that start at or before @p address. */
static size_t search_header(const struct clew_cfi_header *header, uint64_t address)
{
	int64_t distance = (int64_t)(address - header->section.address);
	if (CLEW_LIKELY(header->encoding == CLEW_PE_DATA_RELATIVE_32 && distance == (int32_t)distance)) {
		const struct __attribute__((packed, may_alias)) {
			int32_t start, fde;
		} *entries = (const void *)(header->section.bytes.data + header->entries);
		return CLEW_UPPER_BOUND(entries, header->count, start, distance);
	}
	size_t low = 0;
	for (size_t high = header->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (header_field(header, 2 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t candidate_offset(const struct clew_cfi_table *table, size_t index)
{
	return table->header.count ? header_field(&table->header, 2 * index + 1) - table->section.address
				   : table->index[index].offset;
}

enum clew_outcome clew_cfi_table_find(const struct clew_cfi_table *table, uint64_t address,
				      struct clew_fde *ret)
{
	if (!table->header.count && !table->index) {
		for (uint32_t offset = 0; clew_cfi_next_fde(&table->section, &offset, ret);) {
			if (address - ret->start < ret->size)
				return CLEW_OK;
		}
		return CLEW_NOT_COVERED;
	}
	size_t after = table->header.count
			       ? search_header(&table->header, address)
			       : CLEW_UPPER_BOUND(table->index, table->index_count, start, address);
	// An empty function shares its start with the next one, and a linker may list it second.
	while (after--) {
		if (!clew_cfi_read_fde(&table->section, candidate_offset(table, after), ret))
			return CLEW_MALFORMED;
		if (ret->size)
			return address - ret->start < ret->size ? CLEW_OK : CLEW_NOT_COVERED;
	}
	return CLEW_NOT_COVERED;
}

enum clew_outcome clew_cfi_table_row(const struct clew_cfi_table *table, uint64_t address,
				     struct clew_fde *fde, struct clew_row *ret)
{
	enum clew_outcome outcome = clew_cfi_table_find(table, address, fde);
	return outcome == CLEW_OK ? clew_cfi_row(&table->section, fde, address, ret) : outcome;
}
