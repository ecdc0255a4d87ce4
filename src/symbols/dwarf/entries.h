/* Debugging information entries, read through their unit's table of abbreviations. */
#ifndef CLEW_SYMBOLS_DWARF_ENTRIES_H
#define CLEW_SYMBOLS_DWARF_ENTRIES_H

#include "support/vector.h"
#include "symbols/dwarf/forms.h"
#include "symbols/section.h"

/** The attributes that naming needs. Each stands for its older spellings too. */
enum clew_attribute {
	CLEW_AT_NAME,
	CLEW_AT_LINKAGE_NAME,
	CLEW_AT_ORIGIN, /**< An abstract origin or a specification. */
	CLEW_AT_LOW_PC,
	CLEW_AT_HIGH_PC,
	CLEW_AT_RANGES,
	CLEW_AT_CALL_FILE,
	CLEW_AT_CALL_LINE,
	CLEW_AT_LANGUAGE,
	CLEW_AT_STMT_LIST,
	CLEW_AT_COMP_DIR,
	CLEW_AT_ADDR_BASE,
	CLEW_AT_STR_OFFSETS_BASE,
	CLEW_AT_RNGLISTS_BASE,
	CLEW_AT_SPLIT_RANGES_BASE,
	CLEW_AT_DWO_NAME,
	CLEW_AT_DWO_ID,
	CLEW_AT_OTHER,
};

struct clew_attribute_layout {
	uint16_t form;
	uint8_t attribute;
	uint8_t size;	  /**< As from clew_form_size(). */
	int32_t constant; /**< Of DW_FORM_implicit_const. */
};

/** What the entries with one abbreviation code share. */
struct clew_abbreviation {
	uint16_t tag; /**< 0 for the entry that ends a list of children. */
	bool has_children;
	uint8_t size;	     /**< Of all its values, or CLEW_FORM_SIZE_VARIES. */
	uint32_t attributes; /**< A bit for each clew_attribute. */
	uint32_t first_layout, layout_count;
};

/** Parsed only as far as the codes met so far: most units are read no further than their first entry. */
struct clew_abbreviations {
	struct clew_section *section;
	uint64_t rest; /**< The offset of what is not parsed yet. */
	struct clew_dwarf_encoding encoding;
	CLEW_VECTOR(struct clew_abbreviation) by_code;
	CLEW_VECTOR(struct clew_attribute_layout) layouts;
};

struct clew_entry {
	struct clew_abbreviation kind;
	struct clew_dwarf_value values[CLEW_AT_OTHER + 1]; /**< Only those that it has are set. */
};

void clew_abbreviations_cleanup(struct clew_abbreviations *table);

/** Returns false if the table lacks @p code. */
bool clew_abbreviations_reach(struct clew_abbreviations *table, uint64_t code);

/** Reads the code that starts an entry. One of the next two must follow. */
CLEW_INLINE struct clew_abbreviation clew_read_entry_kind(struct clew_reader *r,
							  struct clew_abbreviations *table)
{
	uint64_t code = clew_read_leb128(r, false);
	if (CLEW_LIKELY(code < table->by_code.count && table->by_code.items[code].tag))
		return table->by_code.items[code];
	if (code && clew_abbreviations_reach(table, code))
		return table->by_code.items[code];
	r->failed |= code != 0;
	return (struct clew_abbreviation){ 0 };
}

void clew_read_entry_values(struct clew_reader *r, const struct clew_abbreviations *table,
			    struct clew_entry *entry);

CLEW_INLINE void clew_skip_entry_values(struct clew_reader *r, const struct clew_abbreviations *table,
					struct clew_abbreviation kind)
{
	if (kind.size != CLEW_FORM_SIZE_VARIES) {
		clew_read_bytes(r, kind.size);
		return;
	}
	uint64_t fixed = 0;
	for (uint32_t i = 0; i < kind.layout_count; i++) {
		struct clew_attribute_layout layout = table->layouts.items[kind.first_layout + i];
		if (layout.size != CLEW_FORM_SIZE_VARIES) {
			fixed += layout.size;
			continue;
		}
		clew_read_bytes(r, fixed);
		clew_read_form(r, layout.form, table->encoding);
		fixed = 0;
	}
	clew_read_bytes(r, fixed);
}

static inline bool clew_kind_has(struct clew_abbreviation kind, enum clew_attribute attribute)
{
	return kind.attributes >> attribute & 1;
}

/** With form 0 if the entry lacks it. */
static inline struct clew_dwarf_value clew_entry_value(const struct clew_entry *entry,
						       enum clew_attribute attribute)
{
	return clew_kind_has(entry->kind, attribute) ? entry->values[attribute]
						     : (struct clew_dwarf_value){ 0 };
}

#endif
