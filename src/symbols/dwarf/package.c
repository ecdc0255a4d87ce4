#include "symbols/dwarf/package.h"

/** A hash table from the ids of units to rows, which give a unit's offset in each section. */
struct index {
	uint32_t column_count, slot_count;
	struct clew_bytes ids, row_numbers, columns, rows;
};

static struct clew_bytes read_array(struct clew_reader *r, uint64_t count, uint64_t size)
{
	struct clew_reader part = clew_read_part(r, count * size);
	return (struct clew_bytes){ part.data, part.size };
}

static uint32_t u32_element(struct clew_bytes array, uint64_t index)
{
	struct clew_reader r = clew_reader_at(array, index * sizeof(uint32_t));
	return clew_read_u32(&r);
}

static struct index read_index(struct clew_bytes section)
{
	struct clew_reader r = clew_reader_at(section, sizeof(uint32_t)); // after the version
	struct index index = { .column_count = clew_read_u32(&r) };
	uint64_t row_count = clew_read_u32(&r);
	index.slot_count = clew_read_u32(&r);
	index.ids = read_array(&r, index.slot_count, sizeof(uint64_t));
	index.row_numbers = read_array(&r, index.slot_count, sizeof(uint32_t));
	index.columns = read_array(&r, index.column_count, sizeof(uint32_t));
	index.rows = read_array(&r, row_count * index.column_count, sizeof(uint32_t));
	return r.failed ? (struct index){ 0 } : index;
}

/** Rows count from 1. Returns 0 if there is none. */
static uint32_t find_row(const struct index *index, uint64_t id)
{
	uint64_t slot = id, step = id >> 32 | 1;
	for (uint32_t tries = 0; tries < index->slot_count; tries++, slot += step) {
		slot &= index->slot_count - 1;
		uint32_t row = u32_element(index->row_numbers, slot);
		if (!row || clew_load_u64(index->ids.data + slot * sizeof(uint64_t)) == id)
			return row;
	}
	return 0;
}

static uint64_t share_of(const struct index *index, uint32_t row, uint32_t section)
{
	for (uint32_t column = 0; column < index->column_count; column++) {
		if (u32_element(index->columns, column) == section)
			return u32_element(index->rows, (uint64_t)(row - 1) * index->column_count + column);
	}
	return 0;
}

struct clew_unit *clew_find_split_unit(struct clew_dwarf_file *file, struct clew_unit *skeleton)
{
	struct index index = read_index(clew_section_all(&file->sections[CLEW_DEBUG_CU_INDEX]));
	uint32_t row = find_row(&index, skeleton->dwo_id);
	if (row) {
		struct clew_unit_shares shares = {
			.info = share_of(&index, row, DW_SECT_INFO),
			.abbrev = share_of(&index, row, DW_SECT_ABBREV),
			.str_offsets = share_of(&index, row, DW_SECT_STR_OFFSETS),
			.rnglists = share_of(&index, row, DW_SECT_RNGLISTS),
		};
		return clew_split_unit_at(file, shares, skeleton);
	}
	// In a .dwo file, units of types may come first.
	struct clew_unit *unit = NULL;
	while (!unit && !index.slot_count && clew_dwarf_file_cross_unit(file))
		unit = clew_split_unit_at(
			file, (struct clew_unit_shares){ .info = CLEW_LAST(&file->extents).start }, skeleton);
	return unit;
}
