#include "symbols/dwarf/lines.h"

enum {
	/** Rows are not stored. A look-up runs the program again from the checkpoint before its address. */
	ROWS_PER_CHECKPOINT = 32,
};

struct file {
	const char *name;
	uint64_t folder;
	char *path; /**< Joined on first use. */
};

typedef CLEW_VECTOR(struct file) file_list;

/** The registers that naming needs, and the place in the program after the row. */
struct row {
	uint64_t address;
	uint32_t file, line, next;
	bool ends_sequence;
};

struct clew_lines {
	struct clew_bytes table;
	struct clew_dwarf_encoding encoding;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
	file_list folders, files; /**< Folder 0 is the compiler's working directory. */
	CLEW_VECTOR(struct row) checkpoints;
	clew_ranges spans; /**< From each checkpoint to the next. */
};

void clew_lines_destroy(struct clew_lines *lines)
{
	if (!lines)
		return;
	CLEW_EACH(file, &lines->files)
		free(file->path);
	CLEW_RELEASE(&lines->folders);
	CLEW_RELEASE(&lines->files);
	CLEW_RELEASE(&lines->checkpoints);
	CLEW_RELEASE(&lines->spans);
	free(lines);
}

/** DWARF 5 describes the fields of a list, then gives its items. */
static void read_described_list(struct clew_reader *r, const struct clew_unit *unit,
				struct clew_dwarf_encoding encoding, file_list *list)
{
	uint8_t field_count = clew_read_u8(r);
	struct clew_reader description = *r;
	for (unsigned i = 0; i < 2u * field_count; i++)
		clew_read_uleb(r);
	uint64_t count = clew_read_uleb(r);
	r->failed |= count > clew_reader_left(r);
	for (; count && !r->failed; count--) {
		struct clew_reader fields = description;
		struct file file = { 0 };
		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = clew_read_uleb(&fields);
			struct clew_dwarf_value value = clew_read_form(r, clew_read_uleb(&fields), encoding);
			if (content == DW_LNCT_path)
				file.name = clew_unit_string(unit, value);
			else if (content == DW_LNCT_directory_index)
				file.folder = value.number;
		}
		CLEW_PUSH(list, file);
	}
}

static void read_old_lists(struct clew_reader *r, const char *working_directory, struct clew_lines *lines)
{
	CLEW_PUSH(&lines->folders, { .name = working_directory });
	for (const char *name; *(name = clew_read_string(r));)
		CLEW_PUSH(&lines->folders, { .name = name });
	CLEW_PUSH(&lines->files, { 0 });
	for (const char *name; *(name = clew_read_string(r));) {
		CLEW_PUSH(&lines->files, { .name = name, .folder = clew_read_uleb(r) });
		clew_read_uleb(r); // time
		clew_read_uleb(r); // size
	}
}

/** Leaves @p r at the program. */
static void read_header(struct clew_reader *r, const struct clew_unit *unit, const char *working_directory,
			struct clew_lines *lines)
{
	uint16_t version = clew_read_u16(r);
	if (version >= 5)
		clew_read_u16(r); // address size, segment selector size
	struct clew_reader header = clew_read_part(r, clew_read_word(r, lines->encoding.offset_size));
	lines->instruction_size = clew_read_u8(&header);
	if (version >= 4)
		clew_read_u8(&header); // operations per instruction
	clew_read_u8(&header);	       // default_is_stmt
	lines->line_base = (int8_t)clew_read_u8(&header);
	lines->line_range = clew_read_u8(&header);
	lines->opcode_base = clew_read_u8(&header);
	lines->operand_counts = clew_read_bytes(&header, lines->opcode_base - 1u);
	if (version >= 5) {
		read_described_list(&header, unit, lines->encoding, &lines->folders);
		read_described_list(&header, unit, lines->encoding, &lines->files);
	} else {
		read_old_lists(&header, working_directory, lines);
	}
	r->failed |= header.failed || !lines->line_range;
}

/** Returns whether it ends the sequence. */
static bool run_extended(struct clew_reader *r, struct row *row)
{
	struct clew_reader operation = clew_read_part(r, clew_read_uleb(r));
	uint8_t opcode = clew_read_u8(&operation);
	if (opcode == DW_LNE_set_address)
		row->address = clew_read_word(&operation, (unsigned)clew_reader_left(&operation));
	return opcode == DW_LNE_end_sequence;
}

/** Returns whether it makes a row. */
CLEW_INLINE bool run_opcode(const struct clew_lines *lines, struct clew_reader *r, struct row *row)
{
	unsigned opcode = clew_read_u8(r);
	if (opcode >= lines->opcode_base) {
		opcode -= lines->opcode_base;
		row->address += opcode / lines->line_range * lines->instruction_size;
		row->line += (uint32_t)lines->line_base + opcode % lines->line_range;
		return true;
	}
	switch (opcode) {
	case 0:
		return row->ends_sequence = run_extended(r, row);
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		row->address += clew_read_leb128(r, false) * lines->instruction_size;
		return false;
	case DW_LNS_advance_line:
		row->line += (uint32_t)clew_read_leb128(r, true);
		return false;
	case DW_LNS_set_file:
		row->file = (uint32_t)clew_read_leb128(r, false);
		return false;
	case DW_LNS_const_add_pc:
		row->address += (UINT8_MAX - (unsigned)lines->opcode_base) / lines->line_range *
				lines->instruction_size;
		return false;
	case DW_LNS_fixed_advance_pc:
		row->address += clew_read_u16(r);
		return false;
	default:
		for (unsigned left = lines->operand_counts[opcode - 1]; left; left--)
			clew_read_leb128(r, false);
		return false;
	}
}

CLEW_INLINE bool next_row(const struct clew_lines *lines, struct row *row)
{
	struct clew_reader r = clew_reader_at(lines->table, row->next);
	if (row->ends_sequence)
		*row = (struct row){ .file = 1, .line = 1 };
	while (clew_reader_left(&r)) {
		if (run_opcode(lines, &r, row)) {
			row->next = (uint32_t)r.pos;
			return true;
		}
	}
	return false;
}

static void set_checkpoints(struct clew_lines *lines, uint32_t program, uint64_t lowest_code)
{
	struct row row = { .next = program, .ends_sequence = true };
	while (next_row(lines, &row)) {
		bool is_dropped = row.address < lowest_code;
		struct row checkpoint = row;
		for (unsigned rows = 1; !row.ends_sequence && next_row(lines, &row); rows++) {
			if (is_dropped || (rows % ROWS_PER_CHECKPOINT && !row.ends_sequence))
				continue;
			clew_ranges_add(&lines->spans, checkpoint.address, row.address,
					(uint32_t)lines->checkpoints.count);
			CLEW_PUSH(&lines->checkpoints, checkpoint);
			checkpoint = row;
		}
	}
	clew_ranges_flatten(&lines->spans);
}

static struct clew_lines *lines_of(struct clew_unit *unit)
{
	if (unit->lines)
		return unit->lines;
	struct clew_lines *lines = unit->lines = CLEW_NEW(struct clew_lines);
	struct clew_entry root;
	if (!clew_read_root(unit, &root) || !clew_kind_has(root.kind, CLEW_AT_STMT_LIST))
		return lines;
	lines->encoding = unit->encoding;
	struct clew_reader r = clew_dwarf_table_at(unit->file, CLEW_DEBUG_LINE,
						   root.values[CLEW_AT_STMT_LIST].number, &lines->encoding);
	lines->table = (struct clew_bytes){ r.data, r.size };
	read_header(&r, unit, clew_unit_string(unit, clew_entry_value(&root, CLEW_AT_COMP_DIR)), lines);
	if (!r.failed)
		set_checkpoints(lines, (uint32_t)r.pos, unit->file->lowest_code);
	return lines;
}

/** Takes @p path over. */
static char *put_under_folder(const struct clew_lines *lines, uint64_t number, char *path)
{
	const char *folder = number < lines->folders.count ? lines->folders.items[number].name : NULL;
	if (*path == '/' || !folder)
		return path;
	char *joined = clew_format("%s/%s", folder, path);
	free(path);
	return joined;
}

const char *clew_unit_file(struct clew_unit *unit, uint64_t number)
{
	struct clew_lines *lines = lines_of(unit->skeleton);
	if (number >= lines->files.count)
		return NULL;
	struct file *file = &lines->files.items[number];
	if (file->name && !file->path) {
		file->path = put_under_folder(lines, file->folder, clew_copy_text(file->name));
		if (file->folder)
			file->path = put_under_folder(lines, 0, file->path);
	}
	return file->path;
}

struct clew_source_frame clew_unit_line(struct clew_unit *unit, uint64_t address)
{
	const struct clew_lines *lines = lines_of(unit->skeleton);
	const struct clew_interval *span = clew_ranges_find(&lines->spans, address);
	if (!span)
		return (struct clew_source_frame){ 0 };
	struct row row = lines->checkpoints.items[span->value], found = row;
	while (next_row(lines, &row) && row.address <= address && !row.ends_sequence)
		found = row;
	return (struct clew_source_frame){ .file = clew_unit_file(unit, found.file), .line = found.line };
}
