/* The table mirrors the loader's list, which starts with the modules that were loaded with the program. */
#include "runtime/modules.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cursor.h"
#include "runtime/finder.h"
#include "runtime/hash.h"
#include "runtime/kernel.h"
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
	*ret = place->module;
	return clew_sequence_end_read(&place->sequence, begun);
}

static bool read_if_holds(const struct place *place, uintptr_t address, struct clew_loaded *ret)
{
	return clew_loaded_holds(&place->module, address) && read_place(place, ret) &&
	       clew_loaded_holds(ret, address);
}

static void raise_to(atomic_size_t *bound, size_t value)
{
	for (size_t old = *bound; old < value && !atomic_compare_exchange_weak(bound, &old, value);)
		;
}

/** Returns false if it meets another writer. What has not changed is left alone, for handlers to read. */
static bool put(size_t index, const struct clew_loaded *module)
{
	if (index >= CAPACITY)
		return true;
	struct place *place = &table.places[index];
	bool is_same = place->module.start == module->start && place->module.stamp == module->stamp &&
		       place->module.path == module->path &&
		       place->module.is_permanent >= module->is_permanent;
	if (!is_same) {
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

void clew_modules_add(const struct clew_loaded *module)
{
	put(table.count, module);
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

bool clew_modules_find(uintptr_t address, struct clew_loaded *ret)
{
	for (size_t i = 0, count = table.count; i < count; i++) {
		if (read_if_holds(&table.places[i], address, ret) && is_still_loaded(ret))
			return true;
	}
	return false;
}

struct listing {
	uintptr_t wanted; /**< Or 0, to bring the whole table up to date. */
	uint32_t changes; /**< The loader's count of loads and unloads, or 0 if it keeps none. */
	size_t index;
	bool is_found;
	bool has_gaps; /**< Another writer held a place. */
	struct clew_loaded *found;
};

/** If nothing has changed since the last whole listing, the table has the answer. */
static bool look_up_unchanged(struct listing *listing)
{
	struct listed last = table.listed;
	for (size_t i = 0; last.changes == listing->changes && i < last.count; i++) {
		if (read_if_holds(&table.places[i], listing->wanted, listing->found))
			return true;
	}
	return false;
}

static int note_module(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct listing *listing = argument;
	if (!listing->index && size >= offsetof(struct dl_phdr_info, dlpi_subs) + sizeof(info->dlpi_subs)) {
		listing->changes = (uint32_t)(info->dlpi_adds + info->dlpi_subs);
		if (listing->wanted && look_up_unchanged(listing))
			return true;
	}
	struct clew_loaded module =
		measure(info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum);
	bool is_wanted = listing->wanted && clew_loaded_holds(&module, listing->wanted);
	bool notes_all = !listing->wanted || listing->changes;
	if (is_wanted || notes_all) {
		module.stamp = stamp_of(&module);
		module.is_permanent = !clew_libc_unloads || clew_loaded_holds(&module, (uintptr_t)&table);
		listing->has_gaps |= !put(listing->index, &module);
	}
	listing->index++;
	if (is_wanted) {
		*listing->found = module;
		listing->is_found = true;
	}
	return is_wanted && !notes_all;
}

bool clew_modules_meet(uintptr_t address, struct clew_loaded *ret)
{
	struct listing listing = { .wanted = address, .found = ret };
	if (!HAS_LIST || dl_iterate_phdr(note_module, &listing))
		return HAS_LIST;
	if (listing.changes && !listing.has_gaps)
		table.listed =
			(struct listed){ listing.changes, (uint32_t)CLEW_MIN(listing.index, CAPACITY) };
	return listing.is_found;
}

CLEW_EXPORT void clew_refresh_modules(void)
{
	clew_modules_meet(0, NULL);
}

bool clew_modules_find_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	struct clew_loaded module;
	if (!clew_modules_find_permanent(address, &module) &&
	    !(may_lock ? clew_modules_meet(address, &module) : clew_modules_find(address, &module)))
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
		const struct clew_loaded *module = &table.places[i].module;
		has_program |= clew_loaded_holds(module, program);
		if (clew_loaded_holds(module, program) || (loader && clew_loaded_holds(module, loader)) ||
		    clew_loaded_holds(module, libc))
			first_count = i + 1;
	}
	for (size_t i = 0; has_program && i < first_count; i++) {
		struct clew_loaded module = table.places[i].module;
		module.is_permanent = true;
		put(i, &module);
	}
}
