/* How DWARF spells one value. */
#ifndef CLEW_SYMBOLS_DWARF_FORMS_H
#define CLEW_SYMBOLS_DWARF_FORMS_H

#include <dwarf.h>

#include "base/reader.h"

/** What the size of a form depends on. */
struct clew_dwarf_encoding {
	uint8_t version, address_size, offset_size;
};

struct clew_dwarf_value {
	uint32_t form;
	union {
		uint64_t number;
		const char *text; /**< Of DW_FORM_string. */
	};
};

enum {
	CLEW_FORM_SIZE_VARIES = UINT8_MAX
};

uint8_t clew_form_size(uint64_t form, struct clew_dwarf_encoding encoding);

/** Blocks are passed over. An unknown form fails the reader. */
struct clew_dwarf_value clew_read_form(struct clew_reader *r, uint64_t form,
				       struct clew_dwarf_encoding encoding);

/** The length that starts a unit or a table. It also tells 32-bit DWARF from 64-bit. */
uint64_t clew_read_initial_length(struct clew_reader *r, struct clew_dwarf_encoding *encoding);

static inline bool clew_is_address_size(unsigned size)
{
	return size == sizeof(uint32_t) || size == sizeof(uint64_t);
}

#endif
