#include "symbols/dwarf/entries.h"

enum {
	/** Compilers number abbreviations densely, so they are kept in an array. */
	LARGEST_GAP_IN_CODES = 1024,
	/** With each attribute that DWARF has, one would take a tenth of this. */
	LONGEST_ABBREVIATION = 4096,
};

static enum clew_attribute attribute_of(uint64_t name)
{
	switch (name) {
	case DW_AT_name:
		return CLEW_AT_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return CLEW_AT_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return CLEW_AT_ORIGIN;
	case DW_AT_low_pc:
		return CLEW_AT_LOW_PC;
	case DW_AT_high_pc:
		return CLEW_AT_HIGH_PC;
	case DW_AT_ranges:
		return CLEW_AT_RANGES;
	case DW_AT_call_file:
		return CLEW_AT_CALL_FILE;
	case DW_AT_call_line:
		return CLEW_AT_CALL_LINE;
	case DW_AT_language:
		return CLEW_AT_LANGUAGE;
	case DW_AT_stmt_list:
		return CLEW_AT_STMT_LIST;
	case DW_AT_comp_dir:
		return CLEW_AT_COMP_DIR;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return CLEW_AT_ADDR_BASE;
	case DW_AT_str_offsets_base:
		return CLEW_AT_STR_OFFSETS_BASE;
	case DW_AT_rnglists_base:
		return CLEW_AT_RNGLISTS_BASE;
	case DW_AT_GNU_ranges_base:
		return CLEW_AT_SPLIT_RANGES_BASE;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return CLEW_AT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return CLEW_AT_DWO_ID;
	default:
		return CLEW_AT_OTHER;
	}
}

void clew_abbreviations_cleanup(struct clew_abbreviations *table)
{
	CLEW_RELEASE(&table->by_code);
	CLEW_RELEASE(&table->layouts);
}

static void read_layouts(struct clew_reader *r, struct clew_abbreviations *table,
			 struct clew_abbreviation *kind)
{
	kind->first_layout = (uint32_t)table->layouts.count;
	for (;; kind->layout_count++) {
		uint64_t name = clew_read_uleb(r);
		uint16_t form = (uint16_t)clew_read_uleb(r);
		if (!name && !form)
			return;
		struct clew_attribute_layout layout = {
			.form = form,
			.attribute = (uint8_t)attribute_of(name),
			.size = clew_form_size(form, table->encoding),
			.constant = form == DW_FORM_implicit_const ? (int32_t)clew_read_sleb(r) : 0,
		};
		CLEW_PUSH(&table->layouts, layout);
		kind->attributes |= UINT32_C(1) << layout.attribute;
		kind->size = (uint8_t)CLEW_MIN(kind->size + layout.size, CLEW_FORM_SIZE_VARIES);
	}
}

bool clew_abbreviations_reach(struct clew_abbreviations *table, uint64_t code)
{
	for (;;) {
		struct clew_reader r = clew_reader_at(
			clew_section_reach(table->section, table->rest + LONGEST_ABBREVIATION), table->rest);
		uint64_t next = clew_read_uleb(&r);
		struct clew_abbreviation kind = { .tag = (uint16_t)clew_read_uleb(&r) };
		kind.has_children = clew_read_u8(&r) == DW_CHILDREN_yes;
		r.failed |= !next || !kind.tag || next > table->layouts.count + LARGEST_GAP_IN_CODES;
		read_layouts(&r, table, &kind);
		table->rest = r.failed ? table->section->size : r.pos;
		if (r.failed)
			return false;
		*CLEW_AT(&table->by_code, (size_t)next) = kind;
		if (next == code)
			return true;
	}
}

void clew_read_entry_values(struct clew_reader *r, const struct clew_abbreviations *table,
			    struct clew_entry *entry)
{
	for (uint32_t i = 0; i < entry->kind.layout_count; i++) {
		struct clew_attribute_layout layout = table->layouts.items[entry->kind.first_layout + i];
		struct clew_dwarf_value *value = &entry->values[layout.attribute];
		if (layout.attribute == CLEW_AT_OTHER && layout.size != CLEW_FORM_SIZE_VARIES)
			clew_read_bytes(r, layout.size);
		else if (layout.form == DW_FORM_implicit_const)
			*value = (struct clew_dwarf_value){ .form = layout.form,
							    .number = (uint64_t)layout.constant };
		else
			*value = clew_read_form(r, layout.form, table->encoding);
	}
}
