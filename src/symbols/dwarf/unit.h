/* The units of a file, and what their values refer to: strings, addresses, ranges and other entries. */
#ifndef CLEW_SYMBOLS_DWARF_UNIT_H
#define CLEW_SYMBOLS_DWARF_UNIT_H

#include "support/table.h"
#include "symbols/dwarf/entries.h"
#include "symbols/ranges.h"

enum clew_dwarf_section {
	CLEW_DEBUG_INFO,
	CLEW_DEBUG_ABBREV,
	CLEW_DEBUG_STR,
	CLEW_DEBUG_STR_OFFSETS,
	CLEW_DEBUG_LINE,
	CLEW_DEBUG_LINE_STR,
	CLEW_DEBUG_ADDR,
	CLEW_DEBUG_RANGES,
	CLEW_DEBUG_RNGLISTS,
	CLEW_DEBUG_ARANGES,
	CLEW_DEBUG_CU_INDEX,
	CLEW_DEBUG_SECTION_COUNT,
};

struct clew_dwarf_file {
	struct clew_section sections[CLEW_DEBUG_SECTION_COUNT];
	struct clew_dwarf_file *supplement; /**< What dwz moved out to a shared file. */
	uint64_t lowest_code;		    /**< Linkers move the ranges of code that they drop to near 0. */
	clew_ranges extents; /**< Of the units in .debug_info, as far as it has been crossed. */
	CLEW_VECTOR(struct clew_unit *) units;
	CLEW_VECTOR(struct clew_abbreviations *) tables;
	struct clew_table unit_ids, table_ids;
};

struct clew_unit {
	struct clew_dwarf_file *file;
	struct clew_bytes bytes; /**< With its header. Entries are known by their offsets in these. */
	struct clew_dwarf_encoding encoding;
	struct clew_abbreviations *abbreviations;
	uint32_t root;
	bool may_be_cplusplus;
	uint64_t base_address, addr_base, str_offsets_base, rnglists_base, dwo_id;
	/** Of a split unit, the part that stays in the linked file. Of any other, itself. */
	struct clew_unit *skeleton;
	uint64_t ranges_base;

	/* Made on first use, and released by their makers. */
	struct clew_unit *split;
	struct clew_functions *functions;
	struct clew_lines *lines;
};

/** Where a split unit's shares of the sections start in a package. */
struct clew_unit_shares {
	uint64_t info, abbrev, str_offsets, rnglists;
};

/** An entry. Its unit is NULL if there is none. */
struct clew_entry_place {
	struct clew_unit *unit;
	uint32_t offset;
};

/** Reads only the section headers. Split DWARF has sections of its own. */
struct clew_dwarf_file *clew_dwarf_file_create(const struct clew_elf *elf, bool is_split);
void clew_dwarf_file_destroy(struct clew_dwarf_file *file);

/** The unit or table at @p offset, with its length. The reader stands after that length. */
struct clew_reader clew_dwarf_table_at(struct clew_dwarf_file *file, enum clew_dwarf_section section,
				       uint64_t offset, struct clew_dwarf_encoding *encoding);

/** Adds the next unit to the file's extents. Returns false after the last. */
bool clew_dwarf_file_cross_unit(struct clew_dwarf_file *file);

/* These return NULL for a malformed unit. */
struct clew_unit *clew_unit_at(struct clew_dwarf_file *file, uint64_t offset);
/** Also NULL if that unit is not the other half of @p skeleton. */
struct clew_unit *clew_split_unit_at(struct clew_dwarf_file *file, struct clew_unit_shares shares,
				     struct clew_unit *skeleton);

/** Returns false, and an entry without attributes, if it is malformed. */
bool clew_read_entry(struct clew_entry_place place, struct clew_entry *ret);

static inline bool clew_read_root(struct clew_unit *unit, struct clew_entry *ret)
{
	return clew_read_entry((struct clew_entry_place){ unit, unit->root }, ret);
}

/** NULL if the value is absent, empty or no string. */
const char *clew_unit_string(const struct clew_unit *unit, struct clew_dwarf_value value);
struct clew_entry_place clew_unit_reference(struct clew_unit *unit, struct clew_dwarf_value value);

static inline bool clew_kind_has_code(struct clew_abbreviation kind)
{
	return clew_kind_has(kind, CLEW_AT_HIGH_PC) || clew_kind_has(kind, CLEW_AT_RANGES);
}

/** Appends the ranges of an entry's code, each with @p value. */
void clew_unit_add_ranges(const struct clew_unit *unit, const struct clew_entry *entry, uint32_t value,
			  clew_ranges *ranges);

#endif
