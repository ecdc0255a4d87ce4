#include "formats/perf_data/origin.h"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "io/lines.h"
#include "io/mapping.h"
#include "support/text.h"
#include "symbols/debug_files.h"

static const char kernel_path[] = "[kernel.kallsyms]";

struct kernel_list {
	struct clew_kallsyms *names;
	uint64_t shift; /**< From the recording's addresses to the list's, which may be of another boot. */
	bool was_sought;
};

struct clew_perf_origin {
	struct clew_perf_header *header;
	struct clew_import *import;
	int root_fd;
	time_t recorded_at; /**< Or 0. */
	char *copy_path;
	struct clew_strings unproven_paths; /**< Of files without a build id. */

	struct {
		char *list_path; /**< In the cache, where it may be absent. */
		char *symbol;	 /**< One whose address is known: the start. */
		uint64_t start, end;
		struct kernel_list image, modules;
		bool is_running_here;
	} kernel;
};

struct clew_error *clew_perf_origin_create(struct clew_perf_header *header, struct clew_import *import,
					   struct clew_perf_origin **ret)
{
	const char *sysroot = import->options.sysroot;
	int root_fd = sysroot ? open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : CLEW_OWN_ROOT;
	if (sysroot && root_fd < 0)
		return clew_error_os(errno, "opening the sysroot %s", sysroot);
	*ret = CLEW_NEW(struct clew_perf_origin);
	**ret = (struct clew_perf_origin){ header, import, .root_fd = root_fd };
	struct stat status;
	if (!sysroot && fstat(import->input->fd, &status) == 0 && S_ISREG(status.st_mode))
		(*ret)->recorded_at = status.st_mtime;
	return NULL;
}

void clew_perf_origin_destroy(struct clew_perf_origin *origin)
{
	if (!origin)
		return;
	clew_fd_cleanup(&origin->root_fd);
	clew_kallsyms_destroy(origin->kernel.image.names);
	clew_kallsyms_destroy(origin->kernel.modules.names);
	clew_strings_cleanup(&origin->unproven_paths);
	free(origin->copy_path);
	free(origin->kernel.list_path);
	free(origin->kernel.symbol);
	free(origin);
}

struct clew_store_options clew_perf_origin_files(const struct clew_perf_origin *origin)
{
	const struct clew_symbol_search *search = origin->import->options.search;
	return (struct clew_store_options){
		.root_fd = origin->root_fd,
		.search = search ? *search : (struct clew_symbol_search){ .debuginfod_url = NULL }
	};
}

/** Returns NULL if there can be none. */
static char *path_in_cache(struct clew_bytes build_id, const char *name)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (build_id.size < 2 || (!folder && !home))
		return NULL;
	CLEW_AUTO(free) char *hex = clew_build_id_text(build_id);
	return clew_format("%s%s/.build-id/%.2s/%s/%s", folder ? folder : home, folder ? "" : "/.debug", hex,
			   hex + 2, name);
}

static char *path_of_copy(const struct clew_perf_origin *origin, const struct clew_mapping *mapping,
			  bool is_vdso)
{
	char *path = path_in_cache(mapping->build_id, is_vdso ? "vdso" : "elf");
	if (!origin->import->options.search || (path && access(path, R_OK) == 0))
		return path;
	free(path);
	CLEW_AUTO(free) char *hex = clew_build_id_text(mapping->build_id);
	CLEW_EACH(file, &origin->import->options.search->known_files) {
		CLEW_AUTO(mapping)
		struct clew_bytes image = strcmp(file->build_id, hex)
						  ? (struct clew_bytes){ 0 }
						  : clew_map_inside(CLEW_OWN_ROOT, file->path);
		struct clew_elf elf;
		if (clew_elf_open(image, &elf) && clew_file_has_code(&elf))
			return clew_copy_text(file->path);
	}
	return NULL;
}

/** A recording that was cut short no longer says, and is taken to be from here. */
static bool is_from_this_kernel(const struct clew_perf_header *header)
{
	struct utsname own;
	return uname(&own) == 0 &&
	       (!header->kernel_release || strcmp(header->kernel_release, own.release) == 0) &&
	       (!header->architecture || strcmp(header->architecture, own.machine) == 0);
}

static struct clew_bytes own_vdso_build_id(void)
{
	struct clew_bytes first_page = { (const uint8_t *)getauxval(AT_SYSINFO_EHDR), (size_t)getpagesize() };
	struct clew_elf elf;
	return first_page.data && clew_elf_open(first_page, &elf) ? clew_elf_build_id(&elf)
								  : (struct clew_bytes){ 0 };
}

void clew_perf_origin_warn(const struct clew_perf_origin *origin)
{
	CLEW_EACH(path, &origin->unproven_paths.all) {
		struct stat status;
		if (origin->recorded_at && *path->text == '/' && stat(path->text, &status) == 0 &&
		    S_ISREG(status.st_mode) && status.st_mtime > origin->recorded_at)
			clew_profile_warn(
				origin->import->profile,
				"%s is newer than %s, which has no build id for it: its names and stacks may be wrong; "
				"record with --buildid-mmap",
				path->text, origin->import->path);
	}
}

void clew_perf_origin_complete(struct clew_perf_origin *origin, struct clew_mapping *mapping)
{
	bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
	if (!mapping->build_id.size && (!is_vdso || mapping->start > UINT32_MAX))
		mapping->build_id = clew_perf_header_build_id(origin->header, mapping->path);
	if (!mapping->build_id.size && is_vdso && is_from_this_kernel(origin->header))
		mapping->build_id = own_vdso_build_id();
	free(CLEW_TAKE(origin->copy_path));
	if (mapping->build_id.size)
		mapping->spare_path = origin->copy_path = path_of_copy(origin, mapping, is_vdso);
	else
		clew_strings_add_text(&origin->unproven_paths, mapping->path);
}

/** perf names the mapping after a symbol, as in "[kernel.kallsyms]_text", whose address is its offset. */
void clew_perf_origin_map_kernel(struct clew_perf_origin *origin, const struct clew_mapping *mapping)
{
	if (origin->kernel.symbol || !clew_starts_with(mapping->path, kernel_path))
		return;
	origin->kernel.symbol = clew_copy_text(mapping->path + strlen(kernel_path));
	origin->kernel.is_running_here = is_from_this_kernel(origin->header);
	origin->kernel.start = mapping->file_offset;
	origin->kernel.end = mapping->start + mapping->size;
	origin->kernel.list_path =
		path_in_cache(mapping->build_id.size ? mapping->build_id
						     : clew_perf_header_build_id(origin->header, kernel_path),
			      "kallsyms");
}

/** Returns 0 if the list lacks the symbol or hides addresses. */
static uint64_t address_in_list(const char *path, const char *symbol)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_AUTO(error) struct clew_error *error = clew_input_open(path, &input);
	struct clew_lines lines = { .input = input };
	size_t length = strlen(symbol);
	for (struct clew_string line; !error && clew_lines_next(&lines, &line);) {
		if (line.length > length && line.text[line.length - length - 1] == ' ' &&
		    memcmp(line.text + line.length - length, symbol, length) == 0)
			return strtoull(line.text, NULL, 16);
	}
	return 0;
}

/**
 * perf's cache is the quickest to read, but it keeps the first list that it saw of each kernel. Modules and
 * BPF programs have come and gone since, and lie elsewhere after each boot.
 */
static void open_kernel_list(struct clew_perf_origin *origin, struct kernel_list *list)
{
	const char *sysroot = origin->import->options.sysroot, *cached = origin->kernel.list_path;
	CLEW_AUTO(free) char *in_sysroot = sysroot ? clew_format("%s/proc/kallsyms", sysroot) : NULL;
	bool is_image = list == &origin->kernel.image;
	const char *paths[] = { is_image ? cached : NULL, in_sysroot,
				origin->kernel.is_running_here ? "/proc/kallsyms" : NULL, cached };
	for (size_t i = 0; i < CLEW_COUNT(paths) && origin->kernel.start && !list->names; i++) {
		uint64_t start = paths[i] ? address_in_list(paths[i], origin->kernel.symbol) : 0;
		list->shift = start - origin->kernel.start;
		if (start && (is_image || !list->shift))
			clew_error_destroy(clew_kallsyms_open(paths[i], &list->names));
	}
	if (is_image && !list->names)
		clew_profile_warn(
			origin->import->profile,
			"kernel frames have no names: the kernel's symbols are hidden, or %s is from another kernel; "
			"'perf archive' on its machine packs them",
			origin->import->path);
	list->was_sought = true;
}

static bool find_kernel_name(void *context, uint64_t address, const char **name, const char **module)
{
	struct clew_perf_origin *origin = context;
	bool in_image =
		!origin->kernel.start || (address >= origin->kernel.start && address < origin->kernel.end);
	struct kernel_list *list = in_image ? &origin->kernel.image : &origin->kernel.modules;
	if (!list->was_sought)
		open_kernel_list(origin, list);
	struct clew_kernel_names names = clew_kernel_names_from_list(list->names);
	return names.find(names.context, address + list->shift, name, module);
}

struct clew_kernel_names clew_perf_origin_kernel_names(struct clew_perf_origin *origin)
{
	return (struct clew_kernel_names){ find_kernel_name, origin };
}
