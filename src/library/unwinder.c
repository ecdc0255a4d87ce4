#include "stackclew/stackclew.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "unwind/tables.h"

enum {
	DEFAULT_CACHE_ENTRIES = 1 << 15
};

_Static_assert(sizeof(struct clew_unwound_frame) == sizeof(struct clew_walk_frame) &&
		       offsetof(struct clew_unwound_frame, tag) == offsetof(struct clew_walk_frame, note) &&
		       offsetof(struct clew_unwound_frame, is_return) ==
			       offsetof(struct clew_walk_frame, is_return),
	       "a walk writes straight to the caller's frames");

struct tables {
	struct clew_elf elf;
	struct clew_cfi_table eh_frame, debug_frame;
	struct clew_ehabi_table ehabi;
};

struct module {
	uint64_t start, end, bias;
	uint32_t tag;
	bool keeps_frame_pointers;
	struct tables *tables; /**< NULL for generated code. */
};

struct clew_unwinder {
	struct clew_space space;
	void *cache_memory;
	struct module *modules; /**< In order, and apart. */
	size_t count;
};

static const struct module *find_module(const struct clew_unwinder *unwinder, uint64_t address)
{
	size_t after = CLEW_UPPER_BOUND(unwinder->modules, unwinder->count, start, address);
	return after && address < unwinder->modules[after - 1].end ? &unwinder->modules[after - 1] : NULL;
}

static enum clew_outcome find_row(void *unwinder, struct clew_place place, struct clew_code *code,
				  struct clew_row *ret)
{
	const struct module *module = find_module(unwinder, clew_place_address(place));
	if (!module)
		return CLEW_UNMAPPED;
	code->note = module->tag;
	code->needs_no_call = !module->tables;
	if (!module->tables)
		return CLEW_NOT_COVERED;
	place.pc -= module->bias;
	uint64_t address = clew_place_address(place);
	struct clew_fde fde;
	enum clew_outcome outcome = clew_cfi_table_row(&module->tables->eh_frame, address, &fde, ret);
	if (outcome == CLEW_NOT_COVERED)
		outcome = clew_cfi_table_row(&module->tables->debug_frame, address, &fde, ret);
	if (outcome == CLEW_NOT_COVERED)
		outcome = clew_ehabi_row_at(&module->tables->ehabi, place, ret);
	ret->bias = module->bias;
	return outcome;
}

static struct clew_window find_code(void *unwinder, uint64_t address)
{
	const struct module *module = find_module(unwinder, address);
	if (!module || !module->tables)
		return (struct clew_window){ 0 };
	struct clew_window window = clew_segment_window(&module->tables->elf, address - module->bias);
	window.address += module->bias;
	return window;
}

/** In a function without a frame record, the frame pointer would lead past its caller. */
static enum clew_outcome derive_row(void *unwinder, struct clew_place place, struct clew_row *ret CLEW_UNUSED)
{
	const struct module *module = find_module(unwinder, clew_place_address(place));
	return module && module->keeps_frame_pointers ? CLEW_NOT_COVERED : CLEW_UNKNOWN_REGISTER;
}

struct clew_unwinder *clew_unwinder_create(const struct clew_unwinder_options *options)
{
	const struct clew_arch *arch =
		options->size >= sizeof(*options) ? clew_arch_find(options->machine) : NULL;
	size_t entries = arch && options->cache_entries ? options->cache_entries : DEFAULT_CACHE_ENTRIES;
	if (!arch || (entries & (entries - 1))) {
		errno = EINVAL;
		return NULL;
	}
	struct clew_unwinder *unwinder = calloc(1, sizeof(*unwinder));
	// One spare entry gives room to align them, and calloc leaves the pages untouched.
	char *memory = calloc(entries + 1, sizeof(struct clew_cache_entry));
	if (!unwinder || !memory) {
		free(unwinder);
		free(memory);
		return NULL;
	}
	struct clew_cache cache = { (void *)(memory + -(uintptr_t)memory % sizeof(struct clew_cache_entry)),
				    entries - 1, 1 };
	unwinder->cache_memory = memory;
	unwinder->space =
		(struct clew_space){ arch, cache, unwinder, find_row, find_code, .derive_row = derive_row };
	return unwinder;
}

static void destroy_tables(struct tables *tables)
{
	if (!tables)
		return;
	free((void *)tables->eh_frame.index);
	free((void *)tables->debug_frame.index);
	free(tables);
}

void clew_unwinder_destroy(struct clew_unwinder *unwinder)
{
	if (!unwinder)
		return;
	clew_unwinder_remove(unwinder, 0, UINT64_MAX);
	free(unwinder->modules);
	free(unwinder->cache_memory);
	free(unwinder);
}

static int read_tables(const struct clew_arch *arch, const struct clew_mapped_module *mapped,
		       struct module *module)
{
	struct tables *tables = module->tables = calloc(1, sizeof(*tables));
	if (!tables)
		return -ENOMEM;
	if (!clew_elf_open((struct clew_bytes){ mapped->image, mapped->image_size }, &tables->elf) ||
	    tables->elf.machine != arch->machine ||
	    !clew_elf_load_bias(&tables->elf, mapped->start, mapped->file_offset, &module->bias))
		return -ENOEXEC;
	struct clew_elf_section section;
	bool is_readable = clew_elf_find_section(&tables->elf, ".debug_frame", &section) &&
			   !(section.flags & CLEW_SHF_COMPRESSED);
	clew_cfi_table_from_debug_frame(is_readable ? section.bytes : (struct clew_bytes){ 0 }, arch,
					&tables->debug_frame);
	clew_cfi_table_from_eh_frame(&tables->elf, arch, &tables->eh_frame);
	clew_ehabi_table_from_elf(&tables->elf, &tables->ehabi);
	bool has_memory = clew_make_searchable(&tables->eh_frame, calloc) &&
			  clew_make_searchable(&tables->debug_frame, calloc);
	return has_memory ? 0 : -ENOMEM;
}

int clew_unwinder_add(struct clew_unwinder *unwinder, const struct clew_mapped_module *module)
{
	if (module->size < sizeof(*module) || module->start >= module->end)
		return -EINVAL;
	struct module *modules = realloc(unwinder->modules, (unwinder->count + 1) * sizeof(*modules));
	if (!modules)
		return -ENOMEM;
	unwinder->modules = modules;
	struct module added = { .start = module->start,
				.end = module->end,
				.tag = module->tag,
				.keeps_frame_pointers = module->keeps_frame_pointers || !module->image };
	int result = module->image ? read_tables(unwinder->space.arch, module, &added) : 0;
	if (result) {
		destroy_tables(added.tables);
		return result;
	}
	clew_unwinder_remove(unwinder, added.start, added.end);
	size_t at = CLEW_UPPER_BOUND(modules, unwinder->count, start, added.start);
	memmove(modules + at + 1, modules + at, (unwinder->count++ - at) * sizeof(*modules));
	modules[at] = added;
	unwinder->space.code_end = CLEW_MAX(unwinder->space.code_end, added.end);
	return 0;
}

void clew_unwinder_remove(struct clew_unwinder *unwinder, uint64_t start, uint64_t end)
{
	size_t kept = 0;
	for (size_t i = 0; i < unwinder->count; i++) {
		if (unwinder->modules[i].start < end && start < unwinder->modules[i].end)
			destroy_tables(unwinder->modules[i].tables);
		else
			unwinder->modules[kept++] = unwinder->modules[i];
	}
	unwinder->space.cache.owner += kept != unwinder->count;
	unwinder->count = kept;
}

enum clew_verdict clew_unwinder_walk(const struct clew_unwinder *unwinder,
				     const struct clew_snapshot *snapshot, struct clew_unwound_frame *frames,
				     size_t capacity, size_t *count)
{
	const struct clew_arch *arch = unwinder->space.arch;
	struct clew_registers registers;
	registers.known = snapshot->known_registers & (clew_slot_bit(arch->integer_count) - 1);
	memcpy(registers.values, snapshot->registers, sizeof(snapshot->registers));
	*count = 0;
	if (!clew_register_is_known(&registers, arch->pc) || !clew_register_is_known(&registers, arch->sp))
		return CLEW_VERDICT_BAD_FRAME;
	struct clew_window window = { snapshot->stack_address, { snapshot->stack, snapshot->stack_size } };
	struct clew_stack_copy copy = { .parts = &window, .count = 1 };
	struct clew_memory memory = clew_stack_copy_memory(&copy);
	struct clew_walk walk = { .frames = (struct clew_walk_frame *)frames, .capacity = capacity };
	enum clew_verdict verdict =
		clew_walk(&unwinder->space, &registers, snapshot->pc_is_return, &memory, &walk);
	*count = walk.count;
	return verdict;
}

const char *clew_verdict_text(enum clew_verdict verdict)
{
	return clew_verdict_words(verdict);
}
