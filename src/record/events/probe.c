#include "record/events/probe.h"

#include <inttypes.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "record/launch.h"
#include "support/text.h"
#include "symbols/symbols.h"
#include "trace/procfs.h"

struct mapped_search {
	const char *name;
	char *path;
};

/* "libc" stands for libc.so.6. */
static void match_mapping(void *context, const struct clew_mapping *mapping)
{
	struct mapped_search *search = context;
	const char *base = clew_base_name(mapping->path);
	if (search->path || !clew_starts_with(base, search->name))
		return;
	base += strlen(search->name);
	if (!*base || clew_starts_with(base, ".so"))
		search->path = clew_format("/proc/%" PRIu32 "/root%s", mapping->pid, mapping->path);
}

static char *find_file(const char *name, const clew_u32_vector *pids)
{
	if (strchr(name, '/') || access(name, F_OK) == 0)
		return clew_copy_text(name);
	struct mapped_search search = { name, NULL };
	CLEW_EACH(pid, pids)
		clew_each_mapping(*pid, match_mapping, &search);
	clew_each_mapping((uint32_t)getpid(), match_mapping, &search);
	char *path = search.path ? search.path : clew_find_program(name);
	return path ? path : clew_copy_text(name);
}

struct clew_error *clew_probed_file_open(const char *name, const clew_u32_vector *pids,
					 struct clew_probed_file *ret)
{
	ret->path = find_file(name, pids);
	CLEW_AUTO(fd) int fd = clew_open_inside(CLEW_OWN_ROOT, ret->path);
	if (fd < 0)
		return errno == EINVAL ? clew_error_new("%s is not a regular file", name)
				       : clew_error_os(errno, "cannot open %s", name);
	CLEW_AUTO(mapping) struct clew_bytes bytes = { 0 };
	CLEW_TRY(clew_error_wrap(clew_map_file(fd, &bytes), "%s", name));
	struct clew_elf elf;
	if (!clew_elf_open(bytes, &elf))
		return clew_error_new("%s is no ELF program or library", name);
	ret->elf = elf;
	bytes = (struct clew_bytes){ 0 };
	return NULL;
}

void clew_probed_file_cleanup(struct clew_probed_file *file)
{
	clew_unmap_file(file->elf.file);
	free(file->path);
}

/** Returns 0 unless the file holds the address, in a segment with these flags. */
static uint64_t file_offset(const struct clew_elf *elf, uint64_t address, uint32_t flags)
{
	struct clew_elf_segment segment;
	return clew_elf_segment_at(elf, address, &segment) && (segment.flags & flags) == flags
		       ? address - segment.address + segment.offset
		       : 0;
}

/** Such a symbol is the code that chooses among several versions, and runs only once. */
static bool is_chosen_at_load(const struct clew_elf *elf, const char *function)
{
	enum {
		GNU_IFUNC = 10
	};
	struct clew_elf_section table;
	if (!clew_elf_find_section(elf, ".symtab", &table) && !clew_elf_find_section(elf, ".dynsym", &table))
		return false;
	struct clew_bytes names = clew_elf_section(elf, table.link).bytes;
	struct clew_reader r = clew_reader_at(table.bytes, 0);
	for (struct clew_elf_symbol symbol; clew_elf_next_symbol(&r, elf->word_size, &symbol);) {
		if (symbol.type == GNU_IFUNC && strcmp(clew_elf_string(names, symbol.name), function) == 0)
			return true;
	}
	return false;
}

struct clew_error *clew_find_function_site(const struct clew_probed_file *file, const char *function,
					   clew_probe_sites *ret)
{
	if (is_chosen_at_load(&file->elf, function))
		return clew_error_new(
			"%s is one of several versions, chosen for the processor; name that version, as a CPU recording shows it",
			function);
	CLEW_AUTO(symbols)
	struct clew_symbols *symbols = clew_symbols_create(file->elf.file, file->path, CLEW_OWN_ROOT, NULL);
	struct clew_symbol symbol;
	uint64_t offset = clew_symbols_find_name(symbols, function, &symbol)
				  ? file_offset(&file->elf, symbol.start, CLEW_PF_X)
				  : 0;
	if (!offset)
		return clew_error_new("%s has no function %s; spell it as nm does, mangled",
				      clew_base_name(file->path), function);
	CLEW_PUSH(ret, { offset, 0 });
	return NULL;
}

static uint64_t read_address(struct clew_reader *r, const struct clew_elf *elf)
{
	return elf->word_size == sizeof(uint64_t) ? clew_read_u64(r) : clew_read_u32(r);
}

void clew_list_usdt_marks(const struct clew_elf *elf, clew_usdt_marks *ret)
{
	enum {
		NOTE_STAPSDT = 3,
		NOTE_ALIGNMENT = 4
	};
	struct clew_elf_section notes, base;
	if (!clew_elf_find_section(elf, ".note.stapsdt", &notes))
		return;
	bool has_base = clew_elf_find_section(elf, ".stapsdt.base", &base);
	struct clew_reader all = clew_reader_at(notes.bytes, 0);
	for (struct clew_elf_note note; clew_elf_next_note(&all, NOTE_ALIGNMENT, &note);) {
		struct clew_reader r = clew_reader_at(note.contents, 0);
		uint64_t code = read_address(&r, elf), noted_base = read_address(&r, elf);
		uint64_t semaphore = read_address(&r, elf);
		// Tools that move a linked file's addresses leave the notes as they are.
		uint64_t shift = has_base ? base.address - noted_base : 0;
		struct clew_usdt_mark mark = { .provider = clew_read_string(&r) };
		mark.name = clew_read_string(&r);
		mark.site =
			(struct clew_probe_site){ file_offset(elf, code + shift, CLEW_PF_X),
						  semaphore ? file_offset(elf, semaphore + shift, 0) : 0 };
		if (note.type == NOTE_STAPSDT && !r.failed && mark.site.code)
			CLEW_PUSH(ret, mark);
	}
}
