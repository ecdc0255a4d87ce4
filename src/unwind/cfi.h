/* The records of .eh_frame and .debug_frame, and the one interpreter of their instructions. */
#ifndef CLEW_UNWIND_CFI_H
#define CLEW_UNWIND_CFI_H

#include "unwind/row.h"

/** Addresses are link-time or run-time ones, as @c address is. */
struct clew_cfi_section {
	const struct clew_arch *arch;
	struct clew_bytes bytes; /**< May run on past the terminator. Only the first 2 GiB count. */
	uint64_t address;
	uint64_t text_base, data_base; /**< For the encodings that are relative to them. */
	bool is_debug_frame;
};

enum {
	CLEW_PE_ABSOLUTE = 0x00,
	CLEW_PE_DATA_RELATIVE_32 = 0x3b,
	CLEW_PE_INDIRECT = 0x80,
	CLEW_PE_OMIT = 0xff,
};

/** An FDE, with what its CIE adds. */
struct clew_fde {
	uint64_t start, size;
	uint64_t personality, lsda; /**< 0 if absent. With CLEW_PE_INDIRECT, the address of the pointer. */
	uint8_t personality_encoding, lsda_encoding, address_encoding;
	uint8_t return_slot;
	bool is_signal_frame, signs_with_b_key;
	uint64_t code_alignment;
	int64_t data_alignment;
	/* Offsets in the section. */
	uint32_t offset, instructions, end;
	uint32_t cie_offset, cie_instructions, cie_end;
};

/**
 * Reads a pointer in a DW_EH_PE encoding, from a reader of the whole section. An indirect one is not
 * followed. An unknown encoding fails the reader.
 */
uint64_t clew_cfi_read_pointer(struct clew_reader *r, const struct clew_cfi_section *section,
			       uint8_t encoding, uint64_t function_start);

/** Returns false unless a well-formed FDE starts at @p offset. */
bool clew_cfi_read_fde(const struct clew_cfi_section *section, uint64_t offset, struct clew_fde *ret);

/**
 * Reads the first well-formed FDE at or after @p offset, and moves that past it. FDEs of code that the
 * linker discarded are skipped. Returns false at the section's end.
 */
bool clew_cfi_next_fde(const struct clew_cfi_section *section, uint32_t *offset, struct clew_fde *ret);

/** The row at @p address, which for a caller is the return address minus 1. */
enum clew_outcome clew_cfi_row(const struct clew_cfi_section *section, const struct clew_fde *fde,
			       uint64_t address, struct clew_row *ret);

#endif
