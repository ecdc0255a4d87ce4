#include "symbols/symbols.h"

#include <pthread.h>

#include "io/mapping.h"
#include "support/arena.h"
#include "support/table.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/dwarf.h"
#include "symbols/go.h"
#include "symbols/section.h"
#include "symbols/symbol_index.h"

struct clew_symbols {
	struct clew_located_elf image;
	bool owns_image;
	const struct clew_symbol_search *search;

	/* Made on first use, under the lock. */
	pthread_mutex_t lock;
	bool has_opened, has_debug_frame;
	struct clew_located_elf debug;
	struct clew_pclntab go;
	struct clew_symbol_index *index;
	struct clew_section debug_frame;

	/* These belong to the one thread that asks for sources. */
	struct clew_dwarf *dwarf;
	struct clew_located_elf downloaded;
	struct clew_symbol_index *earlier_index; /**< From before the download. Its names are still in use. */
	struct clew_bytes go_function_data;
	char *warning;
	struct clew_table readable_ids; /**< By the address of the name, from 1. */
	CLEW_VECTOR(const char *) readable_names;
	struct clew_arena arena;
};

struct clew_symbols *clew_symbols_create(struct clew_bytes image, const char *path, int root_fd,
					 const struct clew_symbol_search *search)
{
	static const struct clew_symbol_search nowhere;
	struct clew_symbols *symbols = CLEW_NEW(struct clew_symbols);
	*symbols = (struct clew_symbols){
		.image = { .elf.file = image, .root_fd = root_fd, .path = clew_copy_text(path) },
		.search = search ? search : &nowhere,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	return symbols;
}

struct clew_symbols *clew_symbols_open(struct clew_recorded_file file,
				       const struct clew_symbol_search *search)
{
	struct clew_located_elf found = clew_find_recorded_file(file, search);
	if (!found.path)
		return NULL;
	struct clew_symbols *symbols = clew_symbols_create(found.elf.file, found.path, found.root_fd, search);
	symbols->owns_image = true;
	free(found.path);
	return symbols;
}

void clew_symbols_destroy(struct clew_symbols *symbols)
{
	if (!symbols)
		return;
	clew_dwarf_destroy(symbols->dwarf);
	clew_symbol_index_destroy(symbols->index);
	clew_symbol_index_destroy(symbols->earlier_index);
	clew_section_cleanup(&symbols->debug_frame);
	clew_located_elf_cleanup(&symbols->downloaded);
	clew_located_elf_cleanup(&symbols->debug);
	clew_table_cleanup(&symbols->readable_ids);
	clew_arena_cleanup(&symbols->arena);
	CLEW_RELEASE(&symbols->readable_names);
	free(symbols->warning);
	if (symbols->owns_image)
		clew_unmap_file(symbols->image.elf.file);
	free(symbols->image.path);
	free(symbols);
}

static void open_files(struct clew_symbols *symbols)
{
	struct clew_elf *elf = &symbols->image.elf;
	struct clew_bytes bytes = elf->file;
	if (!clew_elf_open(bytes, elf))
		*elf = (struct clew_elf){ .file = bytes };
	symbols->debug = clew_find_debug_file(&symbols->image, symbols->search);
	clew_pclntab_open(elf, &symbols->go);
}

static struct clew_symbols *lock_opened(struct clew_symbols *symbols)
{
	pthread_mutex_lock(&symbols->lock);
	if (!symbols->has_opened)
		open_files(symbols);
	symbols->has_opened = true;
	return symbols;
}

static void clew_unlock_cleanup(struct clew_symbols **symbols)
{
	pthread_mutex_unlock(&(*symbols)->lock);
}

static struct clew_symbol_index *index_of(struct clew_symbols *locked)
{
	if (!locked->index)
		locked->index = clew_symbol_index_create(&locked->image.elf, &locked->debug.elf);
	return locked->index;
}

static struct clew_symbol symbol_of(struct clew_go_function function)
{
	return (struct clew_symbol){ .name = function.name, .start = function.start, .size = function.size };
}

static void keep_out_of_go(const struct clew_pclntab *go, uint64_t address, struct clew_symbol *symbol)
{
	uint64_t end = symbol->start + symbol->size;
	if (address < go->start)
		end = CLEW_MIN(end, go->start);
	else if (address >= go->end)
		symbol->start = CLEW_MAX(symbol->start, go->end);
	symbol->size = end - symbol->start;
}

bool clew_symbols_find(struct clew_symbols *symbols, uint64_t address, struct clew_symbol *ret)
{
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	struct clew_go_function function;
	if (clew_pclntab_find(&locked->go, address, &function)) {
		*ret = symbol_of(function);
		return true;
	}
	bool found = clew_symbol_index_find(index_of(locked), address, ret);
	keep_out_of_go(&locked->go, address, ret);
	return found;
}

bool clew_symbols_find_name(struct clew_symbols *symbols, const char *name, struct clew_symbol *ret)
{
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	for (uint32_t i = 0; i < locked->go.count; i++) {
		*ret = symbol_of(clew_pclntab_function(&locked->go, i));
		if (strcmp(ret->name, name) == 0)
			return true;
	}
	uint64_t address = clew_symbol_index_address_of(index_of(locked), name);
	return address && clew_symbol_index_find(index_of(locked), address, ret);
}

uint64_t clew_symbols_address_of(struct clew_symbols *symbols, const char *name)
{
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	return clew_symbol_index_address_of(index_of(locked), name);
}

enum clew_arm_mode clew_symbols_arm_mode(struct clew_symbols *symbols, uint64_t address)
{
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	return locked->image.elf.machine == CLEW_EM_ARM
		       ? clew_symbol_index_arm_mode(index_of(locked), address)
		       : CLEW_MODE_UNKNOWN;
}

static const struct clew_located_elf *file_with(const struct clew_symbols *symbols, const char *section)
{
	return symbols->debug.path && !clew_has_section(&symbols->image.elf, section) ? &symbols->debug
										      : &symbols->image;
}

struct clew_bytes clew_symbols_debug_frame(struct clew_symbols *symbols)
{
	static const char name[] = ".debug_frame";
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	if (!locked->has_debug_frame)
		clew_section_init(&locked->debug_frame, &file_with(locked, name)->elf, name);
	locked->has_debug_frame = true;
	return clew_section_all(&locked->debug_frame);
}

struct clew_machine_code clew_symbols_code(struct clew_symbols *symbols, uint64_t address, uint64_t size)
{
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	const struct clew_elf *elf = &locked->image.elf;
	struct clew_machine_code code = { .machine = elf->machine };
	if (clew_file_has_code(elf))
		code.bytes = clew_bytes_slice(clew_elf_bytes_at(elf, address), 0, size);
	return code;
}

/** The lock is not held meanwhile, so unwinding does not wait for the network. */
static void download(struct clew_symbols *symbols)
{
	symbols->downloaded = clew_download_debug_file(&symbols->image, symbols->search);
	if (!symbols->downloaded.path)
		return;
	struct clew_symbol_index *index =
		clew_symbol_index_create(&symbols->image.elf, &symbols->downloaded.elf);
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	locked->earlier_index = locked->index;
	locked->index = index;
}

static struct clew_dwarf *open_dwarf(struct clew_symbols *symbols)
{
	static const char name[] = ".debug_info";
	const struct clew_located_elf *file = file_with(symbols, name);
	if (!clew_has_section(&file->elf, name))
		download(symbols);
	return clew_dwarf_create(&symbols->image, symbols->downloaded.path ? &symbols->downloaded : file,
				 symbols->search);
}

static bool is_go(const struct clew_symbols *symbols, uint64_t address)
{
	return address >= symbols->go.start && address < symbols->go.end;
}

/** No unit describes a stub, and to learn that, every unit would be read. */
static bool is_stub(struct clew_symbols *symbols, uint64_t address)
{
	CLEW_AUTO(unlock) struct clew_symbols *locked = lock_opened(symbols);
	return !is_go(locked, address) && clew_symbol_index_is_stub(index_of(locked), address);
}

static void reverse(clew_source_frames *frames)
{
	for (size_t low = 0, high = frames->count; low + 1 < high; low++) {
		struct clew_source_frame frame = frames->items[--high];
		frames->items[high] = frames->items[low];
		frames->items[low] = frame;
	}
}

void clew_symbols_sources(struct clew_symbols *symbols, uint64_t address, clew_source_frames *ret)
{
	ret->count = 0;
	if (is_stub(symbols, address))
		return;
	if (is_go(symbols, address)) {
		if (!symbols->go_function_data.data)
			symbols->go_function_data = clew_go_function_data(&symbols->go, &symbols->image.elf);
		clew_go_frames(&symbols->go, symbols->go_function_data, address, ret);
	} else {
		if (!symbols->dwarf)
			symbols->dwarf = open_dwarf(symbols);
		clew_dwarf_frames(symbols->dwarf, address, ret);
	}
	reverse(ret);
}

const char *clew_symbols_readable(struct clew_symbols *symbols, const char *name)
{
	if ((uintptr_t)name - (uintptr_t)symbols->go.names.data < symbols->go.names.size)
		return name; // "main.cold" is a function of the package main.
	uint32_t id = clew_table_get(&symbols->readable_ids, (uintptr_t)name);
	if (id)
		return symbols->readable_names.items[id - 1];
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_demangled(&text, name);
	CLEW_PUSH(&symbols->readable_names,
		  clew_arena_copy(&symbols->arena, clew_buffer_text(&text), text.count));
	clew_table_set(&symbols->readable_ids, (uintptr_t)name, (uint32_t)symbols->readable_names.count);
	return CLEW_LAST(&symbols->readable_names);
}

const char *clew_symbols_next_warning(struct clew_symbols *symbols)
{
	const char *missing = symbols->dwarf ? clew_dwarf_missing_file(symbols->dwarf) : NULL;
	if (!missing || symbols->warning)
		return NULL;
	symbols->warning = clew_format("%s" CLEW_LACKS_INLINES
				       "%s is missing or from another build; name its folder with --symbols",
				       symbols->image.path, missing);
	return symbols->warning;
}
