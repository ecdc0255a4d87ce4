/* Finds the FDE that covers an address. */
#ifndef CLEW_UNWIND_CFI_TABLE_H
#define CLEW_UNWIND_CFI_TABLE_H

#include "elf/elf.h"
#include "unwind/cfi.h"

struct clew_cfi_entry {
	uint64_t start;
	uint32_t offset;
	uint32_t size; /**< Of the function. */
};

/** It searches .eh_frame_hdr if it has that, else the index if it has that, else every record. */
struct clew_cfi_table {
	struct clew_cfi_section section;
	struct clew_cfi_header {
		struct clew_cfi_section section;
		uint64_t eh_frame;     /**< Its address. */
		size_t entries, count; /**< The count is 0 if there is nothing to search. */
		uint8_t encoding, field_size;
	} header;
	const struct clew_cfi_entry *index;
	size_t index_count;
};

/** Reads the .eh_frame_hdr at @p address. The bytes may run on past its end. */
bool clew_cfi_header_read(const struct clew_arch *arch, struct clew_bytes bytes, uint64_t address,
			  struct clew_cfi_header *ret);

/** A file's .eh_frame, at link-time addresses. The table is empty if there is none. */
void clew_cfi_table_from_eh_frame(const struct clew_elf *elf, const struct clew_arch *arch,
				  struct clew_cfi_table *ret);
/** The same for the decompressed contents of .debug_frame. */
void clew_cfi_table_from_debug_frame(struct clew_bytes bytes, const struct clew_arch *arch,
				     struct clew_cfi_table *ret);

/** How many entries clew_cfi_table_index() needs; 0 if the table can be searched already. */
size_t clew_cfi_table_index_size(const struct clew_cfi_table *table);
/** The entries must outlive the table. */
void clew_cfi_table_index(struct clew_cfi_table *table, struct clew_cfi_entry *entries, size_t capacity);

/** Gives CLEW_OK, CLEW_NOT_COVERED or CLEW_MALFORMED. */
enum clew_outcome clew_cfi_table_find(const struct clew_cfi_table *table, uint64_t address,
				      struct clew_fde *ret);

/** Finds the FDE, and then its row at @p address. */
enum clew_outcome clew_cfi_table_row(const struct clew_cfi_table *table, uint64_t address,
				     struct clew_fde *fde, struct clew_row *ret);

#endif
