#include "symbols/debug_files.h"

#include <libdeflate.h>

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

/** For "%.*s": the folder of a path, with its slash. */
static int folder_length(const char *path)
{
	return (int)(clew_base_name(path) - path);
}

static void try_build_id(struct hunt *hunt, struct clew_bytes build_id)
{
	if (!build_id.size)
		return;
	CLEW_AUTO(vector) clew_buffer hex = { 0 };
	for (size_t i = 0; i < build_id.size; i++)
		clew_put_format(&hex, "%02x", build_id.data[i]);
	const char *id = clew_buffer_text(&hex);
	CLEW_EACH(folder, &hunt->search->folders)
		try_path(hunt, CLEW_OWN_ROOT, "%s/.build-id/%.2s/%s.debug", *folder, id, id + 2);
	// A container seldom has debug packages, and its host may have the very same ones.
	try_path(hunt, hunt->from->root_fd, "%s/.build-id/%.2s/%s.debug", system_folder, id, id + 2);
	try_path(hunt, CLEW_OWN_ROOT, "%s/.build-id/%.2s/%s.debug", system_folder, id, id + 2);
}

static void try_name(struct hunt *hunt, const char *name)
{
	const char *path = hunt->from->path, *base = clew_base_name(name);
	int root_fd = hunt->from->root_fd;
	CLEW_EACH(folder, &hunt->search->folders)
		try_path(hunt, CLEW_OWN_ROOT, "%s/%s", *folder, base);
	try_path(hunt, root_fd, "%.*s%s", *name == '/' ? 0 : folder_length(path), path, name);
	if (base != name)
		try_path(hunt, root_fd, "%.*s%s", folder_length(path), path, base);
}

static bool same_id(struct clew_bytes a, struct clew_bytes b)
{
	return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool is_debug_file(const struct clew_elf *elf, void *context)
{
	const struct identity *wanted = context;
	struct clew_elf_section symbols;
	if (!clew_has_section(elf, ".debug_info") && !clew_elf_find_section(elf, ".symtab", &symbols))
		return false;
	if (wanted->build_id.size && clew_elf_build_id(elf).size)
		return same_id(clew_elf_build_id(elf), wanted->build_id);
	bool matches =
		*wanted->name && libdeflate_crc32(0, elf->file.data, elf->file.size) == wanted->checksum;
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

struct clew_located_elf clew_find_debug_file(const struct clew_located_elf *image,
					     const struct clew_symbol_search *search)
{
	struct identity link = debug_link_of(&image->elf);
	struct hunt hunt = { image, search, .test = { is_debug_file, &link } };
	const char *path = image->path;
	try_build_id(&hunt, link.build_id);
	if (*link.name) {
		try_name(&hunt, link.name);
		try_path(&hunt, image->root_fd, "%.*s.debug/%s", folder_length(path), path, link.name);
		try_path(&hunt, image->root_fd, "%s/%.*s%s", system_folder, folder_length(path), path,
			 link.name);
	}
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
	try_name(&hunt, link.name);
	try_build_id(&hunt, link.build_id);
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
