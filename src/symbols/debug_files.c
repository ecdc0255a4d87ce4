#include "symbols/debug_files.h"

#include <isa-l/crc.h>

#include "io/inside.h"
#include "io/mapping.h"
#include "support/text.h"
#include "symbols/section.h"

static const char system_folder[] = "/usr/lib/debug";

/** One search. Once it has found its file, further tries do nothing. */
struct hunt {
	const struct clew_located_elf *from;
	const struct clew_symbol_search *search;
	struct clew_file_test test;
	struct clew_located_elf found;
};

struct identity {
	struct clew_bytes build_id;
	const char *name; /**< Empty if there is no link. */
	uint32_t checksum;
	bool needs_dwarf;
};

void clew_located_elf_cleanup(struct clew_located_elf *file)
{
	clew_unmap_file(file->elf.file);
	free(file->path);
}

CLEW_PRINTF(3, 4) static void try_path(struct hunt *hunt, int root_fd, const char *format, ...)
{
	if (hunt->found.path)
		return;
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *path = clew_vformat(format, arguments);
	va_end(arguments);
	struct clew_bytes file = clew_map_inside(root_fd, path);
	struct clew_elf elf;
	if (clew_elf_open(file, &elf) && hunt->test.passes(&elf, hunt->test.context))
		hunt->found = (struct clew_located_elf){ elf, root_fd, CLEW_TAKE(path) };
	else
		clew_unmap_file(file);
}

/** The user may have named the file itself, and not its folder. */
static void try_in_folders(struct hunt *hunt, const char *name)
{
	CLEW_EACH(folder, &hunt->search->folders) {
		try_path(hunt, CLEW_OWN_ROOT, "%s/%s", *folder, name);
		if (strcmp(clew_base_name(*folder), name) == 0)
			try_path(hunt, CLEW_OWN_ROOT, "%s", *folder);
	}
}

/** For "%.*s": the folder of a path, with its slash. */
static int folder_length(const char *path)
{
	return (int)(clew_base_name(path) - path);
}

static void try_build_id(struct hunt *hunt, const char *id)
{
	if (strlen(id) <= 2)
		return;
	CLEW_EACH(file, &hunt->search->known_files) {
		if (strcmp(file->build_id, id) == 0)
			try_path(hunt, CLEW_OWN_ROOT, "%s", file->path);
	}
	// A container seldom has debug packages, and its host may have the very same ones.
	try_path(hunt, hunt->from->root_fd, "%s/.build-id/%.2s/%s.debug", system_folder, id, id + 2);
	try_path(hunt, CLEW_OWN_ROOT, "%s/.build-id/%.2s/%s.debug", system_folder, id, id + 2);
}

static void try_server(struct hunt *hunt, const char *build_id)
{
	CLEW_AUTO(free) char *path = hunt->found.path ? NULL : clew_search_download(hunt->search, build_id);
	if (path)
		try_path(hunt, CLEW_OWN_ROOT, "%s", path);
}

static void try_name(struct hunt *hunt, const char *name)
{
	const char *path = hunt->from->path, *base = clew_base_name(name);
	int root_fd = hunt->from->root_fd;
	try_in_folders(hunt, base);
	try_path(hunt, root_fd, "%.*s%s", *name == '/' ? 0 : folder_length(path), path, name);
	if (base != name)
		try_path(hunt, root_fd, "%.*s%s", folder_length(path), path, base);
}

static bool same_id(struct clew_bytes a, struct clew_bytes b)
{
	return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool clew_file_has_code(const struct clew_elf *elf)
{
	struct clew_elf_section text;
	return !clew_elf_find_section(elf, ".text", &text) || text.bytes.size;
}

static bool has_symbols(const struct clew_elf *elf)
{
	struct clew_elf_section section;
	return clew_elf_find_section(elf, ".symtab", &section);
}

static bool is_debug_file(const struct clew_elf *elf, void *context)
{
	const struct identity *wanted = context;
	if (!clew_has_section(elf, ".debug_info") && (wanted->needs_dwarf || !has_symbols(elf)))
		return false;
	if (wanted->build_id.size && clew_elf_build_id(elf).size)
		return same_id(clew_elf_build_id(elf), wanted->build_id);
	bool matches =
		*wanted->name && crc32_gzip_refl(0, elf->file.data, elf->file.size) == wanted->checksum;
	clew_release_pages(elf->file);
	return matches;
}

static struct identity debug_link_of(const struct clew_elf *elf)
{
	struct identity link = { .build_id = clew_elf_build_id(elf), .name = "" };
	struct clew_elf_section section;
	if (clew_elf_find_section(elf, ".gnu_debuglink", &section)) {
		struct clew_reader r = clew_reader_at(section.bytes, 0);
		link.name = clew_read_string(&r);
		clew_read_bytes(&r, -r.pos % sizeof(link.checksum));
		link.checksum = clew_read_u32(&r);
	}
	return link;
}

static void try_debug_places(struct hunt *hunt, const char *build_id, const char *link)
{
	const char *path = hunt->from->path;
	try_build_id(hunt, build_id);
	if (!*link)
		return;
	try_name(hunt, link);
	try_path(hunt, hunt->from->root_fd, "%.*s.debug/%s", folder_length(path), path, link);
	try_path(hunt, hunt->from->root_fd, "%s/%.*s%s", system_folder, folder_length(path), path, link);
}

struct clew_located_elf clew_find_debug_file(const struct clew_located_elf *image,
					     const struct clew_symbol_search *search)
{
	if (has_symbols(&image->elf) && clew_has_section(&image->elf, ".debug_info"))
		return (struct clew_located_elf){ 0 };
	struct identity link = debug_link_of(&image->elf);
	struct hunt hunt = { image, search, .test = { is_debug_file, &link } };
	CLEW_AUTO(free) char *build_id = clew_build_id_text(link.build_id);
	link.needs_dwarf = true;
	try_debug_places(&hunt, build_id, link.name);
	link.needs_dwarf = has_symbols(&image->elf);
	if (!link.needs_dwarf)
		try_debug_places(&hunt, build_id, link.name);
	return hunt.found;
}

struct clew_located_elf clew_download_debug_file(const struct clew_located_elf *image,
						 const struct clew_symbol_search *search)
{
	struct identity wanted = { .build_id = clew_elf_build_id(&image->elf), .name = "" };
	struct hunt hunt = { image, search, .test = { is_debug_file, &wanted } };
	CLEW_AUTO(free) char *build_id = clew_build_id_text(wanted.build_id);
	try_server(&hunt, build_id);
	return hunt.found;
}

struct recorded_identity {
	const char *build_id;
	bool needs_code;
	/** With no build id, nothing might lead from a stripped program to the file with its symbols. */
	bool needs_symbols;
};

static bool is_recorded_file(const struct clew_elf *elf, void *context)
{
	const struct recorded_identity *wanted = context;
	if (wanted->needs_code && !clew_file_has_code(elf))
		return false;
	CLEW_AUTO(free) char *build_id = clew_build_id_text(clew_elf_build_id(elf));
	return strcmp(build_id, wanted->build_id) == 0 &&
	       (*build_id || !wanted->needs_symbols || has_symbols(elf));
}

static void try_recorded_places(struct hunt *hunt, struct clew_recorded_file file)
{
	CLEW_AUTO(free) char *debug_name = clew_format("%s.debug", clew_base_name(file.path));
	try_in_folders(hunt, file.path);
	try_in_folders(hunt, clew_base_name(file.path));
	try_in_folders(hunt, debug_name);
	try_in_folders(hunt, clew_base_name(file.debug_link));
	if (*file.path == '/')
		try_path(hunt, CLEW_OWN_ROOT, "%s", file.path);
	try_build_id(hunt, file.build_id);
}

struct clew_located_elf clew_find_recorded_file(struct clew_recorded_file file,
						const struct clew_symbol_search *search)
{
	struct recorded_identity wanted = { file.build_id, .needs_code = true, .needs_symbols = true };
	struct clew_located_elf here = { .root_fd = CLEW_OWN_ROOT };
	struct hunt hunt = { &here, search, .test = { is_recorded_file, &wanted } };
	try_recorded_places(&hunt, file);
	wanted.needs_code = false;
	try_recorded_places(&hunt, file);
	try_server(&hunt, file.build_id);
	wanted.needs_symbols = false;
	try_recorded_places(&hunt, file);
	return hunt.found;
}

/** dwz writes .gnu_debugaltlink, or with -5 the standard .debug_sup. */
static struct identity supplement_link_of(const struct clew_elf *elf, bool of_supplement)
{
	struct identity link = { .name = "" };
	struct clew_elf_section section;
	bool is_standard = clew_elf_find_section(elf, ".debug_sup", &section);
	if (!is_standard && !clew_elf_find_section(elf, ".gnu_debugaltlink", &section))
		return link;
	struct clew_reader r = clew_reader_at(section.bytes, is_standard ? sizeof(uint16_t) : 0);
	if (is_standard && clew_read_u8(&r) != of_supplement)
		return link;
	link.name = clew_read_string(&r);
	struct clew_reader id = clew_read_part(&r, is_standard ? clew_read_uleb(&r) : clew_reader_left(&r));
	link.build_id = (struct clew_bytes){ id.data, id.size };
	return link;
}

static bool is_supplement(const struct clew_elf *elf, void *context)
{
	struct clew_bytes wanted = ((const struct identity *)context)->build_id;
	return same_id(clew_elf_build_id(elf), wanted) ||
	       same_id(supplement_link_of(elf, true).build_id, wanted);
}

const char *clew_supplement_name(const struct clew_elf *elf)
{
	return supplement_link_of(elf, false).name;
}

struct clew_located_elf clew_find_supplement(const struct clew_located_elf *debug,
					     const struct clew_symbol_search *search)
{
	struct identity link = supplement_link_of(&debug->elf, false);
	struct hunt hunt = { debug, search, .test = { is_supplement, &link } };
	CLEW_AUTO(free) char *build_id = clew_build_id_text(link.build_id);
	try_name(&hunt, link.name);
	try_build_id(&hunt, build_id);
	try_server(&hunt, build_id);
	return hunt.found;
}

struct clew_located_elf clew_find_named_file(const struct clew_located_elf *image,
					     const struct clew_symbol_search *search,
					     const char *working_directory, const char *name,
					     struct clew_file_test test)
{
	struct hunt hunt = { image, search, .test = test };
	if (working_directory && *name != '/')
		try_path(&hunt, image->root_fd, "%s/%s", working_directory, name);
	try_name(&hunt, name);
	return hunt.found;
}
