#include "symbols/dwarf/unit.h"

enum {
	OLDEST_VERSION = 2,
	NEWEST_VERSION = 5,
	LONGEST_INITIAL_LENGTH = 12,
	/* The headers of a split unit's tables, after their lengths. */
	STR_OFFSETS_HEADER_SIZE = 4,
	RNGLISTS_HEADER_SIZE = 8,
};

struct clew_dwarf_file *clew_dwarf_file_create(const struct clew_elf *elf, bool is_split)
{
	static const char *const names[CLEW_DEBUG_SECTION_COUNT] = {
		[CLEW_DEBUG_INFO] = "info",	    [CLEW_DEBUG_ABBREV] = "abbrev",
		[CLEW_DEBUG_STR] = "str",	    [CLEW_DEBUG_STR_OFFSETS] = "str_offsets",
		[CLEW_DEBUG_LINE] = "line",	    [CLEW_DEBUG_LINE_STR] = "line_str",
		[CLEW_DEBUG_ADDR] = "addr",	    [CLEW_DEBUG_RANGES] = "ranges",
		[CLEW_DEBUG_RNGLISTS] = "rnglists", [CLEW_DEBUG_ARANGES] = "aranges",
		[CLEW_DEBUG_CU_INDEX] = "cu_index",
	};
	struct clew_dwarf_file *file = CLEW_NEW(struct clew_dwarf_file);
	for (size_t i = 0; i < CLEW_DEBUG_SECTION_COUNT; i++) {
		CLEW_AUTO(free)
		char *name = clew_format(".debug_%s%s", names[i],
					 is_split && i != CLEW_DEBUG_CU_INDEX ? ".dwo" : "");
		clew_section_init(&file->sections[i], elf, name);
	}
	return file;
}

void clew_dwarf_file_destroy(struct clew_dwarf_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < CLEW_DEBUG_SECTION_COUNT; i++)
		clew_section_cleanup(&file->sections[i]);
	CLEW_EACH(unit, &file->units)
		free(*unit);
	CLEW_EACH(table, &file->tables) {
		clew_abbreviations_cleanup(*table);
		free(*table);
	}
	CLEW_RELEASE(&file->extents);
	CLEW_RELEASE(&file->units);
	CLEW_RELEASE(&file->tables);
	clew_table_cleanup(&file->unit_ids);
	clew_table_cleanup(&file->table_ids);
	free(file);
}

static struct clew_reader read_section(struct clew_dwarf_file *file, enum clew_dwarf_section section,
				       uint64_t offset)
{
	return clew_reader_at(clew_section_all(&file->sections[section]), offset);
}

struct clew_reader clew_dwarf_table_at(struct clew_dwarf_file *file, enum clew_dwarf_section section,
				       uint64_t offset, struct clew_dwarf_encoding *encoding)
{
	struct clew_section *source = &file->sections[section];
	struct clew_reader r =
		clew_reader_at(clew_section_reach(source, offset + LONGEST_INITIAL_LENGTH), offset);
	uint64_t length = clew_read_initial_length(&r, encoding);
	if (r.failed || length > UINT32_MAX - LONGEST_INITIAL_LENGTH)
		return (struct clew_reader){ .failed = true };
	uint64_t end = r.pos + length;
	return clew_reader_at(clew_bytes_slice(clew_section_reach(source, end), offset, end - offset),
			      r.pos - offset);
}

bool clew_dwarf_file_cross_unit(struct clew_dwarf_file *file)
{
	uint64_t offset = file->extents.count ? clew_range_end(&CLEW_LAST(&file->extents)) : 0;
	struct clew_dwarf_encoding encoding;
	struct clew_reader r = clew_dwarf_table_at(file, CLEW_DEBUG_INFO, offset, &encoding);
	if (!clew_reader_left(&r))
		return false;
	clew_ranges_add(&file->extents, offset, offset + r.size, 0);
	return true;
}

/** After dwz, many units share one table. */
static struct clew_abbreviations *abbreviations_at(struct clew_dwarf_file *file, uint64_t offset,
						   struct clew_dwarf_encoding encoding)
{
	uint64_t key = offset << 24 |
		       (unsigned)(encoding.version << 16 | encoding.address_size << 8 | encoding.offset_size);
	uint32_t id = clew_table_get(&file->table_ids, key);
	if (id)
		return file->tables.items[id - 1];
	struct clew_abbreviations *table = CLEW_NEW(struct clew_abbreviations);
	*table = (struct clew_abbreviations){ .section = &file->sections[CLEW_DEBUG_ABBREV],
					      .rest = offset,
					      .encoding = encoding };
	CLEW_PUSH(&file->tables, table);
	clew_table_set(&file->table_ids, key, (uint32_t)file->tables.count);
	return table;
}

static bool read_header(struct clew_unit *unit, struct clew_unit_shares shares)
{
	struct clew_dwarf_encoding *encoding = &unit->encoding;
	struct clew_reader r = clew_dwarf_table_at(unit->file, CLEW_DEBUG_INFO, shares.info, encoding);
	uint16_t version = clew_read_u16(&r);
	uint8_t type = DW_UT_compile;
	if (version >= 5) {
		type = clew_read_u8(&r);
		encoding->address_size = clew_read_u8(&r);
	}
	uint64_t abbrev = clew_read_word(&r, encoding->offset_size);
	if (version < 5)
		encoding->address_size = clew_read_u8(&r);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->dwo_id = clew_read_u64(&r);
	if (r.failed || version < OLDEST_VERSION || version > NEWEST_VERSION ||
	    !clew_is_address_size(encoding->address_size) || type == DW_UT_type || type == DW_UT_split_type)
		return false;
	encoding->version = (uint8_t)version;
	unit->bytes = (struct clew_bytes){ r.data, r.size };
	unit->root = (uint32_t)r.pos;
	unit->abbreviations = abbreviations_at(unit->file, shares.abbrev + abbrev, *encoding);
	return true;
}

/** Reads what both halves of a split unit have. */
static bool open_unit(struct clew_unit *unit, struct clew_unit_shares shares, struct clew_entry *root)
{
	if (!read_header(unit, shares) || !clew_read_root(unit, root))
		return false;
	if (clew_kind_has(root->kind, CLEW_AT_DWO_ID))
		unit->dwo_id = root->values[CLEW_AT_DWO_ID].number;
	uint64_t language = clew_entry_value(root, CLEW_AT_LANGUAGE).number;
	unit->may_be_cplusplus = !language || language == DW_LANG_C_plus_plus ||
				 language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
				 language == DW_LANG_C_plus_plus_14;
	return true;
}

static struct clew_unit *keep_unit(const struct clew_unit *unit)
{
	struct clew_unit *kept = CLEW_NEW(struct clew_unit);
	*kept = *unit;
	CLEW_PUSH(&unit->file->units, kept);
	return kept;
}

/** An element of an array of addresses or offsets, or 0. */
static uint64_t read_element(struct clew_dwarf_file *file, enum clew_dwarf_section section, uint64_t base,
			     uint64_t index, unsigned size)
{
	struct clew_reader r = read_section(file, section, base + index * size);
	return clew_read_word(&r, size);
}

static uint64_t indexed_address(const struct clew_unit *unit, uint64_t index)
{
	const struct clew_unit *skeleton = unit->skeleton;
	return read_element(skeleton->file, CLEW_DEBUG_ADDR, skeleton->addr_base, index,
			    unit->encoding.address_size);
}

static bool is_address_index(uint32_t form)
{
	return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_of(const struct clew_unit *unit, struct clew_dwarf_value value)
{
	return is_address_index(value.form) ? indexed_address(unit, value.number) : value.number;
}

struct clew_unit *clew_unit_at(struct clew_dwarf_file *file, uint64_t offset)
{
	uint32_t id = clew_table_get(&file->unit_ids, offset);
	if (id)
		return file->units.items[id - 1];
	struct clew_unit opened = { .file = file };
	struct clew_entry root;
	if (!open_unit(&opened, (struct clew_unit_shares){ .info = offset }, &root))
		return NULL;
	struct clew_unit *unit = keep_unit(&opened);
	clew_table_set(&file->unit_ids, offset, (uint32_t)file->units.count);
	unit->skeleton = unit;
	unit->addr_base = clew_entry_value(&root, CLEW_AT_ADDR_BASE).number;
	unit->str_offsets_base = clew_entry_value(&root, CLEW_AT_STR_OFFSETS_BASE).number;
	unit->rnglists_base = clew_entry_value(&root, CLEW_AT_RNGLISTS_BASE).number;
	unit->base_address = address_of(unit, clew_entry_value(&root, CLEW_AT_LOW_PC));
	return unit;
}

struct clew_unit *clew_split_unit_at(struct clew_dwarf_file *file, struct clew_unit_shares shares,
				     struct clew_unit *skeleton)
{
	struct clew_unit unit = { .file = file,
				  .skeleton = skeleton,
				  .base_address = skeleton->base_address,
				  .str_offsets_base = shares.str_offsets };
	struct clew_entry root;
	if (!open_unit(&unit, shares, &root) || unit.dwo_id != skeleton->dwo_id ||
	    !clew_read_root(skeleton, &root))
		return NULL;
	unit.ranges_base = clew_entry_value(&root, CLEW_AT_SPLIT_RANGES_BASE).number;
	if (unit.encoding.version >= 5) {
		uint64_t length_size = unit.encoding.offset_size == sizeof(uint64_t) ? LONGEST_INITIAL_LENGTH
										     : sizeof(uint32_t);
		unit.str_offsets_base += length_size + STR_OFFSETS_HEADER_SIZE;
		unit.rnglists_base = shares.rnglists + length_size + RNGLISTS_HEADER_SIZE;
	}
	struct clew_unit *kept = keep_unit(&unit);
	clew_table_set(&file->unit_ids, shares.info, (uint32_t)file->units.count);
	return kept;
}

bool clew_read_entry(struct clew_entry_place place, struct clew_entry *ret)
{
	ret->kind = (struct clew_abbreviation){ 0 };
	if (!place.unit)
		return false;
	struct clew_reader r = clew_reader_at(place.unit->bytes, place.offset);
	ret->kind = clew_read_entry_kind(&r, place.unit->abbreviations);
	clew_read_entry_values(&r, place.unit->abbreviations, ret);
	if (r.failed)
		ret->kind = (struct clew_abbreviation){ 0 };
	return ret->kind.tag;
}

static const char *string_at(struct clew_dwarf_file *file, enum clew_dwarf_section section, uint64_t offset)
{
	if (!file)
		return NULL;
	struct clew_section *strings = &file->sections[section];
	const char *text = clew_elf_string(clew_section_reach(strings, offset + 1), offset);
	if (!*text) // It may end in the part that is still packed.
		text = clew_elf_string(clew_section_all(strings), offset);
	return *text ? text : NULL;
}

const char *clew_unit_string(const struct clew_unit *unit, struct clew_dwarf_value value)
{
	switch (value.form) {
	case DW_FORM_string:
		return *value.text ? value.text : NULL;
	case DW_FORM_strp:
		return string_at(unit->file, CLEW_DEBUG_STR, value.number);
	case DW_FORM_line_strp:
		return string_at(unit->file, CLEW_DEBUG_LINE_STR, value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return string_at(unit->file->supplement, CLEW_DEBUG_STR, value.number);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return string_at(unit->file, CLEW_DEBUG_STR,
				 read_element(unit->file, CLEW_DEBUG_STR_OFFSETS, unit->str_offsets_base,
					      value.number, unit->encoding.offset_size));
	default:
		return NULL;
	}
}

static struct clew_entry_place place_in_file(struct clew_dwarf_file *file, uint64_t offset)
{
	if (!file)
		return (struct clew_entry_place){ 0 };
	const struct clew_interval *extent = clew_ranges_find(&file->extents, offset);
	while (!extent && clew_dwarf_file_cross_unit(file)) {
		if (clew_range_holds(&CLEW_LAST(&file->extents), offset))
			extent = &CLEW_LAST(&file->extents);
	}
	if (!extent)
		return (struct clew_entry_place){ 0 };
	return (struct clew_entry_place){ clew_unit_at(file, extent->start),
					  (uint32_t)(offset - extent->start) };
}

struct clew_entry_place clew_unit_reference(struct clew_unit *unit, struct clew_dwarf_value value)
{
	switch (value.form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return (struct clew_entry_place){ unit, (uint32_t)value.number };
	case DW_FORM_ref_addr:
		return place_in_file(unit->file, value.number);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return place_in_file(unit->file->supplement, value.number);
	default:
		return (struct clew_entry_place){ 0 };
	}
}

struct range_sink {
	const struct clew_unit *unit;
	uint32_t value;
	clew_ranges *ranges;
};

static void add_range(struct range_sink sink, uint64_t start, uint64_t end)
{
	if (start >= sink.unit->skeleton->file->lowest_code)
		clew_ranges_add(sink.ranges, start, end, sink.value);
}

/** Before DWARF 5. */
static void add_pairs(struct range_sink sink, uint64_t offset)
{
	const struct clew_unit *unit = sink.unit;
	unsigned size = unit->encoding.address_size;
	uint64_t base = unit->base_address, base_mark = size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;
	struct clew_reader r =
		read_section(unit->skeleton->file, CLEW_DEBUG_RANGES, unit->ranges_base + offset);
	for (;;) {
		uint64_t start = clew_read_word(&r, size);
		uint64_t end = clew_read_word(&r, size);
		if (!start && !end)
			return;
		if (start == base_mark)
			base = end;
		else
			add_range(sink, base + start, base + end);
	}
}

static uint64_t read_list_address(struct clew_reader *r, const struct clew_unit *unit, bool is_indexed)
{
	return is_indexed ? indexed_address(unit, clew_read_uleb(r))
			  : clew_read_word(r, unit->encoding.address_size);
}

static void add_list(struct range_sink sink, uint64_t offset)
{
	const struct clew_unit *unit = sink.unit;
	struct clew_reader r = read_section(unit->file, CLEW_DEBUG_RNGLISTS, offset);
	for (uint64_t base = unit->base_address, start;;) {
		uint8_t kind = clew_read_u8(&r);
		bool is_indexed = kind < DW_RLE_offset_pair;
		switch (kind) {
		case DW_RLE_base_addressx:
		case DW_RLE_base_address:
			base = read_list_address(&r, unit, is_indexed);
			break;
		case DW_RLE_startx_endx:
		case DW_RLE_start_end:
			start = read_list_address(&r, unit, is_indexed);
			add_range(sink, start, read_list_address(&r, unit, is_indexed));
			break;
		case DW_RLE_startx_length:
		case DW_RLE_start_length:
			start = read_list_address(&r, unit, is_indexed);
			add_range(sink, start, start + clew_read_uleb(&r));
			break;
		case DW_RLE_offset_pair:
			start = base + clew_read_uleb(&r);
			add_range(sink, start, base + clew_read_uleb(&r));
			break;
		default:
			return;
		}
	}
}

void clew_unit_add_ranges(const struct clew_unit *unit, const struct clew_entry *entry, uint32_t value,
			  clew_ranges *ranges)
{
	struct range_sink sink = { unit, value, ranges };
	struct clew_dwarf_value list = clew_entry_value(entry, CLEW_AT_RANGES);
	struct clew_dwarf_value high = clew_entry_value(entry, CLEW_AT_HIGH_PC);
	if (list.form == DW_FORM_rnglistx) {
		add_list(sink, unit->rnglists_base + read_element(unit->file, CLEW_DEBUG_RNGLISTS,
								  unit->rnglists_base, list.number,
								  unit->encoding.offset_size));
	} else if (list.form && unit->encoding.version >= 5) {
		add_list(sink, list.number);
	} else if (list.form) {
		add_pairs(sink, list.number);
	} else if (high.form) {
		uint64_t start = address_of(unit, clew_entry_value(entry, CLEW_AT_LOW_PC));
		bool is_address = high.form == DW_FORM_addr || is_address_index(high.form);
		add_range(sink, start, is_address ? address_of(unit, high) : start + high.number);
	}
}
