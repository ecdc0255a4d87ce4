/* The table mirrors the loader's list, which starts with the modules that were loaded with the program. */
#include "runtime/modules.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cursor.h"
#include "runtime/finder.h"
#include "runtime/hash.h"
#include "runtime/kernel.h"
#include "runtime/racy.h"
#include "stackclew/backtrace.h"
#include "unwind/sequence.h"

#ifdef __arm__
#define TABLE_SEGMENT PT_ARM_EXIDX
#else
#define TABLE_SEGMENT PT_GNU_EH_FRAME
#endif

#ifdef CLEW_LIBC_BIONIC
#pragma weak dl_iterate_phdr // On ARM it came with API level 21.
#define HAS_LIST (dl_iterate_phdr != NULL)
#else
#define HAS_LIST true
#endif

enum {
	CAPACITY = 768
};

/** The last listing that is whole in the table. */
struct listed {
	_Alignas(8) uint32_t changes;
	uint32_t count;
};

static struct {
	_Atomic struct listed listed;
	atomic_size_t count;
	atomic_size_t permanent_end; /**< No permanent module stands at or after this place. */
	struct place {
		struct clew_sequence sequence;
		struct clew_loaded module;
	} places[CAPACITY];
} table;

static uint32_t stamp_of(const struct clew_loaded *module)
{
	size_t size = module->segment_count * sizeof(clew_segment);
	return size ? (uint32_t)clew_stamp_bytes(0, module->segments, size) : 0;
}

static struct clew_loaded measure(uintptr_t bias, const char *path, const clew_segment *segments,
				  uint16_t count)
{
	struct clew_loaded module = {
		.bias = bias, .path = path, .segments = segments, .segment_count = count
	};
	for (const clew_segment *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!module.end) // They are sorted.
			module.start = bias + segment->p_vaddr;
		module.end = bias + segment->p_vaddr + segment->p_memsz;
	}
	return module;
}

bool clew_loaded_from_header(uintptr_t header, const char *path, struct clew_loaded *ret)
{
	const ElfW(Ehdr) *elf = (const ElfW(Ehdr) *)header;
	if (!clew_is_readable(header, sizeof(*elf)) || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
	    !clew_is_readable(header + elf->e_phoff, elf->e_phnum * sizeof(clew_segment)))
		return false;
	const clew_segment *segments = (const clew_segment *)(header + elf->e_phoff);
	uintptr_t linked_at = clew_page_of(measure(0, path, segments, elf->e_phnum).start);
	*ret = measure(header - linked_at, path, segments, elf->e_phnum);
	ret->stamp = stamp_of(ret);
	return true;
}

bool clew_loaded_maps(const struct clew_loaded *module, uintptr_t address)
{
	for (size_t i = 0; clew_loaded_holds(module, address) && i < module->segment_count; i++) {
		const clew_segment *segment = &module->segments[i];
		if (segment->p_type == PT_LOAD &&
		    address - module->bias - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

const clew_segment *clew_loaded_segment(const struct clew_loaded *module, uint32_t type)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		if (module->segments[i].p_type == type && module->segments[i].p_memsz)
			return &module->segments[i];
	}
	return NULL;
}

struct clew_image clew_loaded_image(const struct clew_loaded *module)
{
	struct clew_image image = { module->start, module->end, .is_permanent = module->is_permanent };
	const clew_segment *segment = clew_loaded_segment(module, TABLE_SEGMENT);
	if (segment) {
		image.table = module->bias + segment->p_vaddr;
		image.table_size = segment->p_memsz;
	}
	return image;
}

static bool read_place(const struct place *place, struct clew_loaded *ret)
{
	unsigned begun = clew_sequence_begin_read(&place->sequence);
	*ret = CLEW_RACY(place->module);
	return clew_sequence_end_read(&place->sequence, begun);
}

/* The loader keeps a late module's gaps for it, and its segments may be gone by now. */
static bool read_if_holds(const struct place *place, uintptr_t address, struct clew_loaded *ret)
{
	return CLEW_RACY(clew_loaded_holds(&place->module, address)) && read_place(place, ret) &&
	       (ret->is_permanent ? clew_loaded_maps(ret, address) : clew_loaded_holds(ret, address));
}

static void raise_to(atomic_size_t *bound, size_t value)
{
	for (size_t old = *bound; old < value && !atomic_compare_exchange_weak(bound, &old, value);)
		;
}

static bool is_at(size_t index, const struct clew_loaded *module)
{
	struct clew_loaded held;
	return index >= CAPACITY || (read_place(&table.places[index], &held) && held.start == module->start &&
				     held.stamp == module->stamp && held.path == module->path &&
				     held.is_permanent >= module->is_permanent);
}

/** Returns false if it meets another writer. What has not changed is left alone, for handlers to read. */
static bool put(size_t index, const struct clew_loaded *module)
{
	if (index >= CAPACITY)
		return true;
	struct place *place = &table.places[index];
	if (!is_at(index, module)) {
		if (!clew_sequence_begin_write(&place->sequence))
			return false;
		place->module = *module;
		clew_sequence_end_write(&place->sequence);
	}
	raise_to(&table.count, index + 1);
	if (module->is_permanent)
		raise_to(&table.permanent_end, index + 1);
	return true;
}

bool clew_modules_find_permanent(uintptr_t address, struct clew_loaded *ret)
{
	for (size_t i = 0, end = table.permanent_end; i < end; i++) {
		if (read_if_holds(&table.places[i], address, ret) && ret->is_permanent)
			return true;
	}
	return false;
}

bool clew_modules_permanent_at(size_t index, struct clew_loaded *ret)
{
	return index < table.count && read_place(&table.places[index], ret) && ret->is_permanent;
}

static bool is_still_loaded(const struct clew_loaded *module)
{
	return module->is_permanent ||
	       (clew_is_readable((uintptr_t)module->segments, module->segment_count * sizeof(clew_segment)) &&
		stamp_of(module) == module->stamp);
}

void clew_modules_add(const struct clew_loaded *module)
{
	size_t index = table.count;
	if (index == CAPACITY) {
		struct clew_loaded held;
		for (index = 0; index < CAPACITY &&
				(!read_place(&table.places[index], &held) || is_still_loaded(&held));)
			index++;
	}
	put(index, module);
}

/*
 * Gives the first place from @p first on that holds @p address, or CAPACITY. When a module is unloaded, a
 * listing moves those after it to earlier places, so only a search from the end cannot miss one.
 */
static size_t first_holder(size_t first, uintptr_t address, struct clew_loaded *ret)
{
	size_t holder = CAPACITY;
	for (size_t i = table.count; i-- > first;) {
		struct clew_loaded module;
		if (read_if_holds(&table.places[i], address, &module)) {
			*ret = module;
			holder = i;
		}
	}
	return holder;
}

/* A listing leaves old places only after its own. Their headers stay unread: they may be anything. */
bool clew_modules_find(uintptr_t address, struct clew_loaded *ret)
{
	for (size_t i = 0; (i = first_holder(i, address, ret)) < CAPACITY; i++) {
		if (is_still_loaded(ret))
			return true;
	}
	return false;
}

/** The loader's count of loads and unloads, or 0 if it keeps none. */
static uint32_t changes_of(const struct dl_phdr_info *info, size_t size)
{
	bool has_counts = size >= offsetof(struct dl_phdr_info, dlpi_subs) + sizeof(info->dlpi_subs);
	return has_counts ? (uint32_t)(info->dlpi_adds + info->dlpi_subs) : 0;
}

static struct clew_loaded module_of(const struct dl_phdr_info *info)
{
	return measure(info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum);
}

static void complete(struct clew_loaded *module)
{
	module->stamp = stamp_of(module);
	module->is_permanent = !clew_libc_unloads || clew_loaded_holds(module, (uintptr_t)&table);
}

struct listing {
	struct listed so_far;
	bool has_gaps; /**< Another writer held a place. */
};

static int list_module(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct listing *listing = argument;
	struct clew_loaded module = module_of(info);
	complete(&module);
	listing->so_far.changes = changes_of(info, size);
	listing->has_gaps |= !put(listing->so_far.count++, &module);
	return listing->so_far.count == CAPACITY;
}

CLEW_EXPORT void clew_refresh_modules(void)
{
	struct listing listing = { 0 };
	if (HAS_LIST)
		dl_iterate_phdr(list_module, &listing);
	if (!listing.has_gaps)
		table.listed = listing.so_far;
}

struct search {
	uintptr_t address;
	struct clew_loaded *found;
	size_t index;
	bool is_table_stale;
};

static int search_module(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct search *search = argument;
	uint32_t changes = changes_of(info, size);
	if (!search->index++ && changes) {
		struct listed last = table.listed;
		search->is_table_stale = last.changes != changes;
		for (size_t i = 0; !search->is_table_stale && i < last.count; i++) {
			if (read_if_holds(&table.places[i], search->address, search->found))
				return true;
		}
	}
	struct clew_loaded module = module_of(info);
	if (!clew_loaded_maps(&module, search->address))
		return false;
	complete(&module);
	search->is_table_stale |= !is_at(search->index - 1, &module);
	*search->found = module;
	return true;
}

/** Asks dl_iterate_phdr, which takes the loader's lock, and brings the table up to date. */
static bool meet(uintptr_t address, struct clew_loaded *ret)
{
	struct search search = { .address = address, .found = ret };
	bool is_found = HAS_LIST && dl_iterate_phdr(search_module, &search);
	if (search.is_table_stale)
		clew_refresh_modules();
	return is_found;
}

bool clew_modules_find_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	struct clew_loaded module;
	if (!clew_modules_find_permanent(address, &module) &&
	    !(may_lock ? meet(address, &module) : clew_modules_find(address, &module)))
		return false;
	*ret = clew_loaded_image(&module);
	return true;
}

/*
 * By now, a constructor may have called dlopen, and this library may itself be loaded by it. But whatever
 * is listed before the loader or libc came with the program, unless the list is another namespace's.
 */
__attribute__((constructor(101))) static void meet_first_modules(void)
{
	clew_refresh_modules();
	uintptr_t program = clew_auxiliary_value(AT_PHDR), loader = clew_auxiliary_value(AT_BASE),
		  libc = (uintptr_t)abort;
	size_t first_count = 0;
	bool has_program = false;
	for (size_t i = 0; i < table.count; i++) {
		struct clew_loaded module;
		bool is_program = read_if_holds(&table.places[i], program, &module);
		has_program |= is_program;
		if (is_program || (loader && read_if_holds(&table.places[i], loader, &module)) ||
		    read_if_holds(&table.places[i], libc, &module))
			first_count = i + 1;
	}
	for (size_t i = 0; has_program && i < first_count; i++) {
		struct clew_loaded module = table.places[i].module;
		module.is_permanent = true;
		put(i, &module);
	}
}
