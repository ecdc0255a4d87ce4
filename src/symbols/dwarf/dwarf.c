#include "symbols/dwarf/dwarf.h"

#include <elf.h>
#include <sys/resource.h>

#include "io/mapping.h"
#include "support/text.h"
#include "symbols/dwarf/functions.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/package.h"

enum {
	/** A fault makes 64 KB of a file resident. */
	FAULTS_BETWEEN_RELEASES = 512,
	LARGE_SECTION = 4 << 20,
};

/** A .dwo, .dwp or dwz file. */
struct companion {
	struct clew_located_elf source;
	struct clew_dwarf_file *file;
};

struct clew_dwarf {
	const struct clew_located_elf *image;
	const struct clew_symbol_search *search;
	struct clew_dwarf_file *file;
	struct clew_dwarf_file *package;
	CLEW_VECTOR(struct companion) companions;
	const char *missing_file;
	long faults_at_release;

	clew_ranges code; /**< To indexes of unit_offsets. */
	CLEW_VECTOR(uint64_t) unit_offsets;
	bool has_every_unit;
};

static uint64_t lowest_code(const struct clew_elf *elf)
{
	uint64_t lowest = UINT64_MAX;
	for (size_t i = 0; i < elf->sections.count; i++) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		if (section.flags & SHF_EXECINSTR)
			lowest = CLEW_MIN(lowest, section.address);
	}
	return lowest;
}

static void release_large_sections(const struct clew_dwarf_file *file)
{
	for (size_t i = 0; file && i < CLEW_DEBUG_SECTION_COUNT; i++) {
		if (file->sections[i].size >= LARGE_SECTION)
			clew_release_pages(file->sections[i].ready);
	}
}

/** Without this, a program's gigabyte of DWARF would in time all be resident. */
static void limit_residence(struct clew_dwarf *dwarf)
{
	struct rusage usage;
	if (getrusage(RUSAGE_THREAD, &usage) != 0 ||
	    labs(usage.ru_minflt + usage.ru_majflt - dwarf->faults_at_release) < FAULTS_BETWEEN_RELEASES)
		return;
	dwarf->faults_at_release = usage.ru_minflt + usage.ru_majflt;
	release_large_sections(dwarf->file);
	release_large_sections(dwarf->file->supplement);
	release_large_sections(dwarf->package);
}

/** Reads one unit's part of .debug_aranges. */
static void read_address_ranges(struct clew_dwarf *dwarf, struct clew_reader r,
				struct clew_dwarf_encoding encoding)
{
	clew_read_u16(&r); // version
	uint64_t unit = clew_read_word(&r, encoding.offset_size);
	unsigned size = clew_read_u8(&r);
	if (clew_read_u8(&r) != 0 || !clew_is_address_size(size)) // The first is the size of a segment.
		return;
	clew_read_bytes(&r, -r.pos % (2 * size));
	while (clew_reader_left(&r)) {
		uint64_t start = clew_read_word(&r, size);
		uint64_t length = clew_read_word(&r, size);
		if (start >= dwarf->file->lowest_code)
			clew_ranges_add(&dwarf->code, start, start + length,
					(uint32_t)dwarf->unit_offsets.count);
	}
	CLEW_PUSH(&dwarf->unit_offsets, unit);
}

static void index_listed_units(struct clew_dwarf *dwarf)
{
	clew_section_all(&dwarf->file->sections[CLEW_DEBUG_ARANGES]);
	for (uint64_t offset = 0;;) {
		struct clew_dwarf_encoding encoding;
		struct clew_reader r =
			clew_dwarf_table_at(dwarf->file, CLEW_DEBUG_ARANGES, offset, &encoding);
		if (!clew_reader_left(&r))
			break;
		read_address_ranges(dwarf, r, encoding);
		offset += r.size;
	}
	clew_ranges_flatten(&dwarf->code);
}

/** Clang lists none of its units in .debug_aranges. */
static void index_other_units(struct clew_dwarf *dwarf)
{
	CLEW_AUTO(table) struct clew_table listed = { 0 };
	CLEW_EACH(offset, &dwarf->unit_offsets)
		clew_table_set(&listed, *offset, true);
	struct clew_dwarf_file *file = dwarf->file;
	clew_section_all(&file->sections[CLEW_DEBUG_INFO]);
	for (size_t i = 0; i < file->extents.count || clew_dwarf_file_cross_unit(file); i++) {
		uint64_t offset = file->extents.items[i].start;
		struct clew_unit *unit = clew_table_get(&listed, offset) ? NULL : clew_unit_at(file, offset);
		struct clew_entry root;
		if (unit && clew_read_root(unit, &root)) {
			clew_unit_add_ranges(unit, &root, (uint32_t)dwarf->unit_offsets.count, &dwarf->code);
			CLEW_PUSH(&dwarf->unit_offsets, offset);
		}
		limit_residence(dwarf);
	}
	clew_ranges_flatten(&dwarf->code);
	dwarf->has_every_unit = true;
}

static void open_supplement(struct clew_dwarf *dwarf, const struct clew_located_elf *debug)
{
	const char *name = clew_supplement_name(&debug->elf);
	if (!*name || !dwarf->file->sections[CLEW_DEBUG_INFO].size) // strip leaves the link behind.
		return;
	struct clew_located_elf source = clew_find_supplement(debug, dwarf->search);
	if (!source.path) {
		dwarf->missing_file = name;
		return;
	}
	dwarf->file->supplement = clew_dwarf_file_create(&source.elf, false);
	CLEW_PUSH(&dwarf->companions, { source, dwarf->file->supplement });
}

struct clew_dwarf *clew_dwarf_create(const struct clew_located_elf *image,
				     const struct clew_located_elf *debug,
				     const struct clew_symbol_search *search)
{
	struct clew_dwarf *dwarf = CLEW_NEW(struct clew_dwarf);
	*dwarf = (struct clew_dwarf){ .image = image,
				      .search = search,
				      .file = clew_dwarf_file_create(&debug->elf, false) };
	dwarf->file->lowest_code = lowest_code(&debug->elf);
	open_supplement(dwarf, debug);
	index_listed_units(dwarf);
	return dwarf;
}

static void close_file(struct clew_dwarf_file *file)
{
	CLEW_EACH(unit, &file->units) {
		clew_functions_destroy((*unit)->functions);
		clew_lines_destroy((*unit)->lines);
	}
	clew_dwarf_file_destroy(file);
}

void clew_dwarf_destroy(struct clew_dwarf *dwarf)
{
	if (!dwarf)
		return;
	close_file(dwarf->file);
	CLEW_EACH(companion, &dwarf->companions) {
		close_file(companion->file);
		clew_located_elf_cleanup(&companion->source);
	}
	CLEW_RELEASE(&dwarf->companions);
	CLEW_RELEASE(&dwarf->code);
	CLEW_RELEASE(&dwarf->unit_offsets);
	free(dwarf);
}

/** As a file test, it keeps the file that passes open. */
static bool holds_split_unit(const struct clew_elf *elf, void *context)
{
	struct clew_unit *skeleton = context;
	struct clew_dwarf_file *file = clew_dwarf_file_create(elf, true);
	skeleton->split = clew_find_split_unit(file, skeleton);
	if (!skeleton->split)
		close_file(file);
	return skeleton->split;
}

static bool open_split_file(struct clew_dwarf *dwarf, struct clew_unit *skeleton,
			    const char *working_directory, const char *name)
{
	struct clew_located_elf source =
		clew_find_named_file(dwarf->image, dwarf->search, working_directory, name,
				     (struct clew_file_test){ holds_split_unit, skeleton });
	if (source.path)
		CLEW_PUSH(&dwarf->companions, { source, skeleton->split->file });
	return source.path;
}

/** Sets the unit that holds the entries of @p unit: its other half, or else itself. */
static void find_other_half(struct clew_dwarf *dwarf, struct clew_unit *unit)
{
	struct clew_entry root;
	clew_read_root(unit, &root);
	const char *name = clew_unit_string(unit, clew_entry_value(&root, CLEW_AT_DWO_NAME));
	if (name && dwarf->package) {
		unit->split = clew_find_split_unit(dwarf->package, unit);
	} else if (name) {
		CLEW_AUTO(free) char *package = clew_format("%s.dwp", clew_base_name(dwarf->image->path));
		if (open_split_file(dwarf, unit, NULL, package))
			dwarf->package = unit->split->file;
	}
	if (name && !unit->split &&
	    !open_split_file(dwarf, unit, clew_unit_string(unit, clew_entry_value(&root, CLEW_AT_COMP_DIR)),
			     name) &&
	    !dwarf->missing_file)
		dwarf->missing_file = name;
	unit->split = unit->split ? unit->split : unit;
}

void clew_dwarf_frames(struct clew_dwarf *dwarf, uint64_t address, clew_source_frames *frames)
{
	if (!dwarf->has_every_unit && !clew_ranges_find(&dwarf->code, address))
		index_other_units(dwarf);
	const struct clew_interval *range = clew_ranges_find(&dwarf->code, address);
	struct clew_unit *unit =
		range ? clew_unit_at(dwarf->file, dwarf->unit_offsets.items[range->value]) : NULL;
	if (!unit)
		return;
	if (!unit->split)
		find_other_half(dwarf, unit);
	clew_unit_frames(unit->split, address, frames);
	limit_residence(dwarf);
}

const char *clew_dwarf_missing_file(const struct clew_dwarf *dwarf)
{
	return dwarf->missing_file;
}
