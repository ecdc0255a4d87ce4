#include "formats/core_stacks.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "support/text.h"
#include "symbols/debug_files.h"
#include "trace/procfs.h"

enum {
	SMALLEST_PAGE = 4096,
	MOST_LIBRARIES = 1 << 16,
};

struct dump {
	const struct clew_core *core;
	struct clew_core_files files;
	struct clew_snapshot *snapshot;
};

/** What the dump tells of one file, by which a candidate is judged. */
struct module {
	const char *path;
	bool is_program;
	uint64_t header_address;  /**< 0 if unknown. */
	uint64_t bias, dynamic;	  /**< From the loader's list, or zeros. */
	struct clew_elf file;	  /**< The one that fits. The snapshot owns its bytes. */
	char *file_path;	  /**< Of that one. */
	struct clew_error *fault; /**< Why the first candidate did not fit. */
};

static void clew_module_cleanup(struct module *module)
{
	free(module->file_path);
	clew_error_destroy(module->fault);
}

/** Dumps hold the first page of each ELF file, except for some of qemu's. */
static bool dumped_header(const struct dump *dump, const struct module *module, struct clew_elf *ret)
{
	return clew_elf_open(clew_core_bytes_at(dump->core, module->header_address), ret);
}

static struct clew_bytes dumped_build_id(const struct dump *dump, const struct module *module)
{
	struct clew_elf header;
	if (!dumped_header(dump, module, &header))
		return (struct clew_bytes){ 0 };
	header.sections.count = 0; // They are never loaded.
	return clew_elf_build_id(&header);
}

static bool are_equal(struct clew_bytes a, struct clew_bytes b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static uint64_t program_bias(const struct dump *dump, const struct clew_elf *program)
{
	return clew_wrap(clew_core_auxiliary(dump->core, AT_ENTRY) - program->entry, program->word_size);
}

static bool has_dumped_layout(const struct dump *dump, const struct module *module,
			      const struct clew_elf *file)
{
	struct clew_elf header;
	struct clew_elf_segment dynamic;
	if (dumped_header(dump, module, &header) && header.segments.count)
		return header.entry == file->entry && are_equal(header.segments.bytes, file->segments.bytes);
	if (module->is_program)
		return program_bias(dump, file) % SMALLEST_PAGE == 0 &&
		       clew_core_auxiliary(dump->core, AT_PHNUM) == file->segments.count;
	return !module->dynamic ||
	       (clew_elf_find_segment(file, PT_DYNAMIC, &dynamic) &&
		clew_wrap(dynamic.address + module->bias, file->word_size) == module->dynamic);
}

static struct clew_error *judge(const struct dump *dump, const struct module *module, const char *path,
				struct clew_bytes image, struct clew_elf *ret)
{
	if (!clew_elf_open(image, ret) || ret->type == ET_CORE)
		return clew_error_new("%s is no program or library", path);
	if (ret->machine != dump->core->elf.machine)
		return clew_error_new("%s is for another architecture than the core", path);
	struct clew_bytes wanted = dumped_build_id(dump, module), found = clew_elf_build_id(ret);
	if (wanted.size && !are_equal(wanted, found)) {
		CLEW_AUTO(free)
		char *wanted_text = clew_build_id_text(wanted), *found_text = clew_build_id_text(found);
		return clew_error_new("%s is of another build: its build id is %s, and the core's is %s",
				      path, found.size ? found_text : "missing", wanted_text);
	}
	if (!wanted.size && !has_dumped_layout(dump, module, ret))
		return clew_error_new("%s is of another build: it is laid out unlike the one in the core",
				      path);
	return clew_file_has_code(ret) ? NULL : clew_error_new("%s is a debug file, which has no code", path);
}

static void try_file(struct dump *dump, struct module *module, int root_fd, const char *path)
{
	struct clew_bytes image =
		module->file_path ? (struct clew_bytes){ 0 } : clew_map_inside(root_fd, path);
	if (!image.size)
		return;
	struct clew_elf file;
	CLEW_AUTO(error) struct clew_error *fault = judge(dump, module, path, image, &file);
	if (fault) {
		module->fault = module->fault ? module->fault : CLEW_TAKE(fault);
		clew_unmap_file(image);
		return;
	}
	module->file = file;
	module->file_path = clew_copy_text(path);
	CLEW_PUSH(&dump->snapshot->mapped_files, image);
}

static void search_for_file(struct dump *dump, struct module *module)
{
	try_file(dump, module, dump->files.root_fd, module->path);
	CLEW_AUTO(free) char *build_id = clew_build_id_text(dumped_build_id(dump, module));
	CLEW_EACH(known, &dump->files.search->known_files) {
		if (strcmp(known->build_id, build_id) == 0)
			try_file(dump, module, CLEW_OWN_ROOT, known->path);
	}
	CLEW_EACH(folder, &dump->files.search->folders) {
		CLEW_AUTO(free) char *path = clew_format("%s/%s", *folder, clew_base_name(module->path));
		try_file(dump, module, CLEW_OWN_ROOT, path);
	}
	// Under qemu, a program's own files lie outside the root that has its system's.
	if (dump->files.root_fd != CLEW_OWN_ROOT && !module->fault)
		try_file(dump, module, CLEW_OWN_ROOT, module->path);
}

static struct clew_error *find_named_program(struct dump *dump, struct module *module)
{
	const char *path = dump->files.executable;
	try_file(dump, module, CLEW_OWN_ROOT, path);
	if (module->file_path || module->fault)
		return module->file_path ? NULL : CLEW_TAKE(module->fault);
	return access(path, R_OK) ? clew_error_os(errno, "opening %s", path)
				  : clew_error_new("%s is no program or library", path);
}

/** The namer tells of a missing file that is known by its build id, if a stack has need of it. */
static void warn_of_absence(struct dump *dump, const struct module *module)
{
	static const char remedy[] = "name the files that ran with --sysroot or --symbols";
	struct clew_profile *profile = dump->snapshot->profile;
	struct clew_elf header;
	if (module->is_program)
		clew_profile_warn(profile, "%s is missing; name the program that ran after the core",
				  module->path);
	else if (!module->dynamic && !dumped_header(dump, module, &header))
		return; // It may be data.
	else if (module->fault)
		clew_profile_warn(profile, "%s; %s", module->fault->message, remedy);
	else if (!dumped_build_id(dump, module).size)
		clew_profile_warn(profile, "%s is missing; %s", module->path, remedy);
}

static struct clew_error *find_file(struct dump *dump, struct module *module)
{
	if (module->is_program && dump->files.executable)
		return find_named_program(dump, module);
	search_for_file(dump, module);
	if (module->file_path)
		return NULL;
	if (module->is_program && module->fault)
		return clew_error_new("%s; name the program that ran after the core", module->fault->message);
	warn_of_absence(dump, module);
	return NULL;
}

static void map_code(struct dump *dump, const char *path, struct clew_bytes image,
		     struct clew_mapping mapping)
{
	// The trace takes any other path for generated code's.
	CLEW_AUTO(free) char *absolute = *path == '/' || *path == '[' ? NULL : realpath(path, NULL);
	mapping.pid = dump->core->pid;
	mapping.path = absolute ? absolute : path;
	mapping.image = image;
	clew_trace_map(dump->snapshot->trace, &mapping);
}

static void map_segments(struct dump *dump, const struct module *module, const struct clew_elf *layout,
			 uint64_t bias)
{
	for (size_t i = 0; i < layout->segments.count; i++) {
		struct clew_elf_segment segment = clew_elf_segment(layout, i);
		struct clew_mapping mapping = { .start = clew_wrap(segment.address + bias, layout->word_size),
						.size = segment.memory_size,
						.file_offset = segment.offset,
						.build_id = dumped_build_id(dump, module) };
		if (segment.type == PT_LOAD && (segment.flags & PF_X))
			map_code(dump, module->file_path ? module->file_path : module->path,
				 module->file.file, mapping);
	}
}

static struct clew_error *load_mapped_file(struct dump *dump, struct module *module)
{
	CLEW_TRY(find_file(dump, module));
	struct clew_elf layout = module->file;
	// Without its file, a library still gets its name, as long as a build id keeps other files out.
	if (!module->file_path &&
	    !(dumped_build_id(dump, module).size && dumped_header(dump, module, &layout)))
		return NULL;
	struct clew_elf_segment first;
	if (clew_elf_find_segment(&layout, PT_LOAD, &first))
		map_segments(dump, module, &layout, module->header_address - (first.address - first.offset));
	return NULL;
}

struct file_mapping {
	uint64_t start, end, page;
	const char *path;
};

typedef CLEW_VECTOR(struct file_mapping) file_mappings;

/** The NT_FILE note, which is in the order of addresses. */
static file_mappings list_file_mappings(const struct clew_core *core)
{
	unsigned word = core->arch->word_size;
	struct clew_reader paths = clew_reader_at(core->mapped_files, 0);
	uint64_t count = (uint32_t)clew_read_word(&paths, word);
	clew_read_word(&paths, word); // The size of a page.
	struct clew_reader ranges = clew_read_part(&paths, count * 3 * word);
	file_mappings all = { 0 };
	while (clew_reader_left(&ranges) && clew_reader_left(&paths)) {
		struct file_mapping mapping = { .path = clew_read_string(&paths) };
		mapping.start = clew_read_word(&ranges, word);
		mapping.end = clew_read_word(&ranges, word);
		mapping.page = clew_read_word(&ranges, word);
		CLEW_PUSH(&all, mapping);
	}
	return all;
}

/** gdb leaves out the mappings of unchanged code altogether. */
static bool may_be_code(const struct clew_core *core, uint64_t address)
{
	const struct clew_elf_segment *segment = clew_core_segment_at(core, address);
	return !segment || (segment->flags & PF_X);
}

/** The kernel knows only of the loader in `ld.so PROGRAM`, but then the named file's build id tells. */
static uint64_t address_in_program(const struct dump *dump, const file_mappings *all)
{
	const char *path = dump->files.executable;
	CLEW_AUTO(mapping)
	struct clew_bytes image = path ? clew_map_inside(CLEW_OWN_ROOT, path) : (struct clew_bytes){ 0 };
	struct clew_elf named;
	struct clew_bytes build_id =
		clew_elf_open(image, &named) ? clew_elf_build_id(&named) : (struct clew_bytes){ 0 };
	CLEW_EACH(mapping, all) {
		if (build_id.size && !mapping->page && !clew_core_auxiliary(dump->core, AT_BASE) &&
		    are_equal(build_id,
			      dumped_build_id(dump, &(struct module){ .header_address = mapping->start })))
			return mapping->start;
	}
	return clew_core_auxiliary(dump->core, AT_ENTRY);
}

/** A file's mappings follow each other, and the first holds its header. */
static struct clew_error *load_mapped_files(struct dump *dump, const file_mappings *all)
{
	uint64_t in_program = address_in_program(dump, all);
	for (size_t next = 0; next < all->count;) {
		const struct file_mapping *first = &all->items[next];
		CLEW_AUTO(free) char *path = clew_cut_deleted_mark(clew_copy_text(first->path));
		CLEW_AUTO(module) struct module module = { .path = path, .header_address = first->start };
		bool has_code = false;
		// lld puts several segments in the file's first page, so only a larger offset ends its start.
		for (uint64_t page = 0; next < all->count && all->items[next].page >= page &&
					strcmp(all->items[next].path, first->path) == 0;
		     next++) {
			const struct file_mapping *part = &all->items[next];
			module.is_program |= in_program >= part->start && in_program < part->end;
			has_code |= may_be_code(dump->core, part->start);
			page = CLEW_MIN(part->page, 1);
		}
		if (has_code && !first->page &&
		    !clew_mapping_is_anonymous(&(struct clew_mapping){ .path = path }))
			CLEW_TRY(load_mapped_file(dump, &module));
	}
	return NULL;
}

static uint64_t word_at(const struct clew_core *core, uint64_t address)
{
	struct clew_reader r = clew_reader_at(clew_core_bytes_at(core, address), 0);
	return clew_read_word(&r, core->arch->word_size);
}

static const char *path_at(const struct clew_core *core, uint64_t address)
{
	struct clew_bytes bytes = clew_core_bytes_at(core, address);
	struct clew_reader r = clew_reader_at(clew_bytes_slice(bytes, 0, CLEW_MIN(bytes.size, PATH_MAX)), 0);
	return clew_read_string(&r);
}

/** The first struct link_map, by way of DT_DEBUG and struct r_debug; 0 in a static program. */
static uint64_t first_link(const struct clew_core *core, const struct clew_elf *program, uint64_t bias)
{
	unsigned word = core->arch->word_size;
	struct clew_elf_segment dynamic;
	if (!clew_elf_find_segment(program, PT_DYNAMIC, &dynamic))
		return 0;
	struct clew_reader entries =
		clew_reader_at(clew_core_bytes_at(core, clew_wrap(dynamic.address + bias, word)), 0);
	for (uint64_t tag; (tag = clew_read_word(&entries, word));) {
		uint64_t value = clew_read_word(&entries, word);
		if (tag == DT_DEBUG)
			return word_at(core, value + word);
	}
	return 0;
}

static struct clew_error *load_linked_libraries(struct dump *dump, uint64_t link)
{
	unsigned word = dump->core->arch->word_size;
	CLEW_AUTO(table) struct clew_table seen = { 0 };
	while (link && !clew_table_get(&seen, link) && seen.count < MOST_LIBRARIES) {
		clew_table_set(&seen, link, true);
		struct clew_reader fields = clew_reader_at(clew_core_bytes_at(dump->core, link), 0);
		CLEW_AUTO(module) struct module module = { .bias = clew_read_word(&fields, word) };
		module.header_address = module.bias;
		module.path = path_at(dump->core, clew_read_word(&fields, word));
		module.dynamic = clew_read_word(&fields, word);
		link = clew_read_word(&fields, word);
		// The program comes first, and the vDSO has a name but no path.
		if (seen.count == 1 || !strchr(module.path, '/'))
			continue;
		CLEW_TRY(find_file(dump, &module));
		map_segments(dump, &module, &module.file, module.bias);
	}
	return NULL;
}

/** qemu writes no list of files, but the loader's own is in the dump's memory. */
static struct clew_error *load_as_the_loader_did(struct dump *dump)
{
	const struct clew_core *core = dump->core;
	CLEW_AUTO(module)
	struct module program = {
		.path = path_at(core, clew_core_auxiliary(core, AT_EXECFN)),
		.is_program = true,
		.header_address = clew_core_auxiliary(core, AT_PHDR) & -(uint64_t)SMALLEST_PAGE,
	};
	CLEW_TRY(find_file(dump, &program));
	if (!program.file_path)
		return clew_error_new("its program, %s, was not found; name that after the core",
				      *program.path ? program.path : core->name);
	uint64_t bias = program_bias(dump, &program.file);
	map_segments(dump, &program, &program.file, bias);
	return load_linked_libraries(dump, first_link(core, &program.file, bias));
}

/** The vDSO, signal trampolines and generated code. Files are mapped over the rest. */
static void map_dumped_code(struct dump *dump)
{
	uint64_t vdso = clew_core_auxiliary(dump->core, AT_SYSINFO_EHDR);
	CLEW_EACH(segment, &dump->core->segments) {
		// A return address is looked up one byte back, and qemu's trampoline starts its page.
		uint64_t lead = segment->address == vdso ? 0 : sizeof(uint32_t);
		struct clew_bytes bytes = clew_bytes_slice(dump->core->elf.file, segment->offset - lead,
							   segment->file_size + lead);
		if ((segment->flags & PF_X) && segment->file_size == segment->memory_size && bytes.size)
			map_code(dump, lead ? "//anon" : "[vdso]", bytes,
				 (struct clew_mapping){ .start = segment->address - lead,
							.size = bytes.size });
	}
}

static void add_threads(const struct clew_core *core, struct clew_snapshot *snapshot)
{
	CLEW_EACH(thread, &core->threads) {
		struct clew_memory memory = clew_core_memory(core);
		struct clew_sample sample = { .pid = core->pid, .tid = thread->tid, .memory = &memory };
		clew_user_registers_fill(&thread->registers, &sample);
		clew_user_registers_find_goroutine(&thread->registers, &sample);
		clew_snapshot_add(snapshot, &sample);
	}
}

struct clew_error *clew_core_stacks(const struct clew_core *core, struct clew_core_files files,
				    struct clew_snapshot *snapshot)
{
	struct dump dump = { core, files, snapshot };
	snapshot->pid = core->pid;
	snapshot->signal = core->signal;
	if (core->full_size > core->elf.file.size)
		clew_profile_warn(snapshot->profile,
				  "the core is cut short: it has %zu of its %" PRIu64 " bytes",
				  core->elf.file.size, core->full_size);
	clew_trace_rename(snapshot->trace, core->pid, core->pid, core->name);
	map_dumped_code(&dump);
	CLEW_AUTO(vector) file_mappings mappings = list_file_mappings(core);
	CLEW_TRY(mappings.count ? load_mapped_files(&dump, &mappings) : load_as_the_loader_did(&dump));
	add_threads(core, snapshot);
	return NULL;
}
