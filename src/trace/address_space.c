#include "trace/address_space.h"

#include <sys/mman.h>

#include "trace/procfs.h"

enum {
	CACHE_ENTRIES = 1 << 15,
	MOST_FRAMES = 1 << 22, // A 64 MiB stack of the smallest frames. Only what is used is ever touched.
	LONGEST_REFRESH_PAUSE_NS = 250 * 1000 * 1000,
};

static void *map_zeros(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
	if (memory == MAP_FAILED)
		clew_out_of_memory();
	return memory;
}

void clew_world_init(struct clew_world *world, struct clew_store_options options)
{
	*world = (struct clew_world){
		.options = options,
		.store = clew_binary_store_create(options),
		.cache.mask = CACHE_ENTRIES - 1,
		// A running recorder touches all of the cache, and one call costs less than a fault for each
		// page.
		.cache.entries = map_zeros(CACHE_ENTRIES * sizeof(struct clew_cache_entry),
					   options.is_live ? MAP_POPULATE : 0),
		.walk = { .frames = map_zeros(MOST_FRAMES * sizeof(struct clew_walk_frame), MAP_NORESERVE),
			  .capacity = MOST_FRAMES },
	};
}

void clew_world_cleanup(struct clew_world *world)
{
	clew_binary_store_destroy(world->store);
	CLEW_RELEASE(&world->locations.fresh);
	munmap(world->cache.entries, CACHE_ENTRIES * sizeof(struct clew_cache_entry));
	munmap(world->walk.frames, MOST_FRAMES * sizeof(struct clew_walk_frame));
}

void clew_address_space_cleanup(struct clew_address_space *space)
{
	CLEW_RELEASE(&space->regions);
}

void clew_address_space_inherit(struct clew_address_space *child, const struct clew_address_space *parent,
				uint64_t time_ns)
{
	CLEW_EACH(region, &parent->regions)
		CLEW_PUSH(&child->regions, *region);
	child->inherited = parent->generated ? (struct clew_inheritance){ parent->generated, time_ns }
					     : parent->inherited;
	// Each of the two can write other code into the same pages from now on.
	child->cache_owner = child->inherited.code ? 0 : parent->cache_owner;
	child->borrows_cache_owner = true;
}

static struct clew_region *find_region(const struct clew_address_space *space, uint64_t address)
{
	size_t after = CLEW_UPPER_BOUND(space->regions.items, space->regions.count, start, address);
	return after && address < space->regions.items[after - 1].end ? &space->regions.items[after - 1]
								      : NULL;
}

static bool hold_same_code(const struct clew_region *a, const struct clew_region *b)
{
	return a->binary == b->binary && a->bias == b->bias && a->code.bytes.data == b->code.bytes.data;
}

/** Returns whether some address now means other code than it did. */
static bool insert_region(struct clew_address_space *space, struct clew_region added)
{
	size_t first = CLEW_UPPER_BOUND(space->regions.items, space->regions.count, end, added.start);
	size_t after = CLEW_UPPER_BOUND(space->regions.items, space->regions.count, start, added.end - 1);
	bool replaces_code = false;
	struct clew_region pieces[3];
	size_t count = 0;
	for (size_t i = first; i < after; i++) {
		const struct clew_region *old = &space->regions.items[i];
		replaces_code |= !hold_same_code(old, &added);
		if (hold_same_code(old, &added)) {
			added.start = CLEW_MIN(added.start, old->start);
			added.end = CLEW_MAX(added.end, old->end);
		}
	}
	if (first < after && space->regions.items[first].start < added.start) {
		pieces[count] = space->regions.items[first];
		pieces[count++].end = added.start;
	}
	pieces[count++] = added;
	if (first < after && space->regions.items[after - 1].end > added.end) {
		pieces[count] = space->regions.items[after - 1];
		pieces[count++].start = added.end;
	}
	CLEW_RESERVE(&space->regions, count);
	struct clew_region *regions = space->regions.items;
	memmove(regions + first + count, regions + after, (space->regions.count - after) * sizeof(*regions));
	memcpy(regions + first, pieces, count * sizeof(*regions));
	space->regions.count += count - (after - first);
	return replaces_code;
}

static struct clew_generated *generated_code(struct clew_address_space *space)
{
	if (!space->generated) {
		space->generated = clew_binary_store_add_generated(space->world->store, space->pid);
		space->generated->inherited = space->inherited;
		clew_jit_set_start(space->generated->jit, space->start_unix_seconds);
		const struct clew_store_options *options = &space->world->options;
		if (options->meet_generator)
			options->meet_generator(options->context, space);
	}
	return space->generated;
}

static bool is_copy_of(const struct clew_region *region, const struct clew_mapping *mapping)
{
	enum {
		COMPARED = 256
	};
	if (!region->binary || !region->binary->arch)
		return false;
	uint64_t address = mapping->start - region->bias;
	struct clew_window code = clew_binary_code(region->binary, address);
	uint8_t present[COMPARED];
	return clew_window_holds(&code, address, COMPARED) &&
	       clew_read_process(mapping->pid, mapping->start, present, COMPARED) == COMPARED &&
	       memcmp(present, clew_window_at(&code, address), COMPARED) == 0;
}

/** Databases and Node can move a binary's code onto huge pages, which have no file. Returns its region. */
static const struct clew_region *find_original(const struct clew_address_space *space,
					       const struct clew_mapping *mapping)
{
	size_t after = CLEW_UPPER_BOUND(space->regions.items, space->regions.count, start, mapping->start);
	for (size_t i = after ? after - 1 : 0; i <= after && i < space->regions.count; i++) {
		if (space->world->options.is_live && is_copy_of(&space->regions.items[i], mapping))
			return &space->regions.items[i];
	}
	return NULL;
}

const struct clew_binary *clew_address_space_map(struct clew_address_space *space,
						 const struct clew_mapping *mapping)
{
	struct clew_region region = { .start = mapping->start, .end = mapping->start + mapping->size };
	// Every x86-64 process lists this page, whose code the kernel only emulates.
	if (region.end <= region.start || strcmp(mapping->path, "[vsyscall]") == 0)
		return NULL;
	if (clew_jit_is_dump(mapping->path)) {
		clew_jit_add_dump(generated_code(space)->jit, mapping->path);
		return NULL;
	}
	if (!clew_mapping_is_anonymous(mapping))
		region.binary = clew_binary_store_get(space->world->store, mapping);
	// A file that is no ELF holds a runtime's own code, which that runtime's map names.
	bool is_bare = !region.binary || (region.binary->elf.file.size && !region.binary->arch);
	const struct clew_region *original = is_bare ? find_original(space, mapping) : NULL;
	if (original) {
		region.binary = original->binary;
		region.bias = original->bias;
	} else if (is_bare) {
		region.binary = NULL;
		generated_code(space);
		region.code = (struct clew_window){ mapping->start, mapping->image };
	} else if (!region.binary->arch || !clew_elf_load_bias(&region.binary->elf, mapping->start,
							       mapping->file_offset, &region.bias)) {
		region.bias = mapping->start - mapping->file_offset;
	}
	if (insert_region(space, region) || space->borrows_cache_owner)
		space->cache_owner = 0;
	space->borrows_cache_owner = false;
	return region.binary;
}

static void map_if_missing(void *context, const struct clew_mapping *mapping)
{
	// What is there stays: /proc shows the present, and the samples still to come are from the past.
	if (!find_region(context, mapping->start) &&
	    !find_region(context, mapping->start + mapping->size - 1))
		clew_address_space_map(context, mapping);
}

void clew_address_space_reread(struct clew_address_space *space)
{
	space->regions.count = space->cache_owner = 0;
	clew_address_space_refresh(space);
}

void clew_address_space_refresh(struct clew_address_space *space)
{
	clew_each_mapping(space->pid, map_if_missing, space);
}

/** After a call through a bad pointer, the return address is still where the call put it. */
static enum clew_outcome row_of_stray_call(const struct clew_arch *arch, struct clew_row *ret)
{
	if (arch == &clew_arch_aarch64 || arch == &clew_arch_arm) {
		clew_row_start(ret, arch, arch == &clew_arch_arm ? CLEW_ARM_LR : CLEW_AARCH64_LR);
	} else {
		clew_row_start(ret, arch, arch->pc);
		ret->cfa_offset = arch->word_size;
		clew_row_set(ret, arch->pc, CLEW_RULE_SAVED, -arch->word_size);
	}
	ret->source = CLEW_ROW_INSTRUCTIONS;
	return CLEW_OK;
}

static enum clew_outcome find_row(void *context, struct clew_place place, struct clew_code *code,
				  struct clew_row *ret)
{
	struct clew_address_space *space = context;
	const struct clew_region *region = find_region(space, clew_place_address(place));
	if (!region && !place.is_return && space->world->options.lists_all_code) {
		code->is_fleeting = true;
		return row_of_stray_call(space->arch, ret);
	}
	if (!region)
		return CLEW_UNMAPPED;
	place.pc -= region->bias;
	struct clew_location location = { region->binary, region->binary ? NULL : generated_code(space),
					  .address = clew_place_address(place) };
	enum clew_outcome outcome;
	if (region->binary) {
		outcome = clew_binary_find_row(region->binary, place, code, &location, ret);
		ret->bias = region->bias;
	} else {
		code->needs_no_call = true;
		code->is_fleeting = !place.is_return && !space->doubts_frame_pointer;
		outcome = clew_generated_find_row(space->generated, space->arch, place, space->time_ns, ret);
	}
	struct clew_table *notes = region->binary ? &region->binary->notes : &space->generated->notes;
	code->note = clew_location_note(&space->world->locations, notes, location);
	return outcome;
}

static struct clew_window find_code(void *context, uint64_t address)
{
	const struct clew_region *region = find_region(context, address);
	if (!region || !region->binary)
		return region ? region->code : (struct clew_window){ 0 };
	struct clew_window window = clew_binary_code(region->binary, address - region->bias);
	window.address += region->bias;
	return window;
}

static void seek_hotspot(const struct clew_address_space *space)
{
	struct clew_generated *generated = space->generated;
	generated->has_sought_hotspot = true;
	CLEW_EACH(region, &space->regions) {
		const struct clew_binary *binary = region->binary;
		if (binary && clew_is_hotspot(binary->path))
			generated->has_sought_hotspot =
				clew_hotspot_examine(binary->symbols, region->bias, generated->live_pid,
						     space->arch->word_size, &generated->hotspot);
	}
}

static enum clew_outcome derive_row(void *context, struct clew_place place, struct clew_row *ret)
{
	const struct clew_address_space *space = context;
	const struct clew_region *region = find_region(space, clew_place_address(place));
	place.pc -= region->bias;
	if (region->binary)
		return clew_binary_derive_row(region->binary, place, ret);
	if (!space->generated->has_sought_hotspot)
		seek_hotspot(space);
	if (space->doubts_frame_pointer && !place.is_return &&
	    space->generated->hotspot.frame_pointers == CLEW_FRAME_POINTERS_KEPT)
		return clew_generated_analyse(space->generated, space->arch, place, region->start, ret);
	return clew_generated_derive_row(space->generated, space->arch, place, region->start, ret);
}

struct clew_space clew_address_space_view(struct clew_address_space *space, const struct clew_arch *arch)
{
	struct clew_cache cache = space->world->cache;
	if (!space->cache_owner)
		space->cache_owner = ++space->world->cache.owner;
	cache.owner = space->cache_owner;
	space->arch = arch;
	uint64_t code_end = space->regions.count ? CLEW_LAST(&space->regions).end : 0;
	return (struct clew_space){ arch, cache, space, find_row, find_code, derive_row, code_end };
}

/** Goes on from a walk that has ended in a Go function that switches stacks. */
static enum clew_verdict cross_go_stacks(struct clew_address_space *space, const struct clew_go_place *go,
					 struct clew_memory *memory)
{
	struct clew_walk *walk = &space->world->walk;
	struct clew_registers caller;
	if (!clew_go_find_caller(go, walk->outermost_sp, &space->goroutine, memory, &caller))
		return CLEW_VERDICT_STACK_CUT;
	struct clew_space view = clew_address_space_view(space, space->arch);
	struct clew_walk rest = { .frames = walk->frames + walk->count,
				  .capacity = walk->capacity - walk->count };
	enum clew_verdict verdict = clew_walk(&view, &caller, true, memory, &rest);
	walk->count += rest.count;
	return verdict;
}

/** Boost.Context, which PHP's and folly's fibers use too, plants an address inside this function. */
static bool starts_fiber(const struct clew_binary *binary, struct clew_place place)
{
	struct clew_symbol symbol;
	return place.is_return && binary->symbols && clew_symbols_find(binary->symbols, place.pc, &symbol) &&
	       strcmp(symbol.name, "make_fcontext") == 0;
}

/** Others, such as Ruby's, plant a zero. Below the top of a stack, that is an overwritten address. */
static bool returns_to_zero_at_top(struct clew_address_space *space, struct clew_memory *memory)
{
	enum {
		SMALLEST_PAGE = 4096,
		MOST_PADDING = 16,
		SEARCHED = 4 * SMALLEST_PAGE
	};
	uint64_t sp = space->world->walk.outermost_sp, word;
	unsigned word_size = space->arch->word_size;
	if (-sp % SMALLEST_PAGE > MOST_PADDING ||
	    clew_memory_read(memory, sp - word_size, word_size, &word) != CLEW_OK || word)
		return false;
	// The frames of callers would hold return addresses.
	struct clew_space view = clew_address_space_view(space, space->arch);
	for (uint64_t at = sp;
	     at - sp < SEARCHED && clew_memory_read(memory, at, word_size, &word) == CLEW_OK;
	     at += word_size) {
		if (word && clew_follows_call(&view, word))
			return false;
	}
	return true;
}

static enum clew_verdict walk_once(struct clew_address_space *space, const struct clew_registers *registers,
				   struct clew_memory *memory)
{
	struct clew_space view = clew_address_space_view(space, space->arch);
	return clew_walk(&view, registers, false, memory, &space->world->walk);
}

static bool is_generated(const struct clew_address_space *space, uint64_t address)
{
	const struct clew_region *region = find_region(space, address);
	return region && !region->binary;
}

/** Whether the frame pointer leads through a JVM's code to a frame that only a compiled method can have. */
static bool shows_compiled_record(const struct clew_address_space *space,
				  const struct clew_registers *registers, struct clew_memory *memory)
{
	const struct clew_arch *arch = space->arch;
	uint64_t pc = registers->values[arch->pc], fp = registers->values[arch->fp], outer;
	if (!clew_register_is_known(registers, arch->fp) || !is_generated(space, pc))
		return false;
	for (; clew_memory_read(memory, fp, arch->word_size, &outer) == CLEW_OK && outer > fp &&
	       clew_memory_read(memory, fp + arch->word_size, arch->word_size, &pc) == CLEW_OK &&
	       is_generated(space, pc);
	     fp = outer) {
		if (outer - fp < CLEW_HOTSPOT_INTERPRETED_WORDS * arch->word_size)
			return true;
	}
	return false;
}

/** Whatever is too costly or too bold for every frame is tried only at the end of a broken stack. */
static enum clew_verdict reconsider(struct clew_address_space *space, enum clew_verdict verdict,
				    const struct clew_registers *registers, struct clew_memory *memory)
{
	const struct clew_walk *walk = &space->world->walk;
	if (clew_is_first_sp(space->arch, walk->outermost_sp, memory))
		return CLEW_VERDICT_ROOT;
	if (space->generated && space->generated->hotspot.frame_pointers == CLEW_FRAME_POINTERS_UNKNOWN &&
	    shows_compiled_record(space, registers, memory)) {
		space->generated->hotspot.frame_pointers = CLEW_FRAME_POINTERS_KEPT;
		return walk_once(space, registers, memory);
	}
	const struct clew_walk_frame *last = &walk->frames[walk->count - 1];
	const struct clew_region *region = find_region(space, last->pc - last->is_return);
	if (!region)
		return verdict;
	if (!region->binary && walk->count == 1) {
		space->doubts_frame_pointer = true;
		enum clew_verdict second = walk_once(space, registers, memory);
		space->doubts_frame_pointer = false;
		return second;
	}
	struct clew_place place = { .pc = last->pc - region->bias, .is_return = last->is_return };
	struct clew_go_place go;
	bool is_go = region->binary && clew_binary_find_go(region->binary, place, &go);
	if (is_go && clew_go_switches_stacks(&go.function))
		return cross_go_stacks(space, &go, memory);
	if (is_go && clew_go_starts_thread(&go.function) && verdict != CLEW_VERDICT_STACK_CUT)
		return CLEW_VERDICT_ROOT;
	bool is_fiber = (region->binary && starts_fiber(region->binary, place)) ||
			(verdict == CLEW_VERDICT_UNKNOWN_CODE && returns_to_zero_at_top(space, memory));
	return is_fiber ? CLEW_VERDICT_ROOT : verdict;
}

enum clew_verdict clew_address_space_walk(struct clew_address_space *space, const struct clew_arch *arch,
					  uint64_t time_ns, const struct clew_registers *registers,
					  struct clew_memory *memory)
{
	space->arch = arch;
	space->time_ns = time_ns;
	// Of several copied stacks, the walk must start on the thread's present one.
	clew_memory_read(memory, registers->values[arch->sp], 1, &(uint64_t){ 0 });
	enum clew_verdict verdict = walk_once(space, registers, memory);
	if (!clew_verdict_is_whole(verdict))
		verdict = reconsider(space, verdict, registers, memory);
	// The kernel tells nothing of mremap, and a full ring drops mapping records.
	if (verdict != CLEW_VERDICT_UNKNOWN_CODE || !space->world->options.is_live ||
	    time_ns < space->next_refresh_ns)
		return verdict;
	// Soon again at first, and seldom in a process whose stacks keep leading nowhere.
	space->refresh_pause_ns =
		CLEW_MIN(4 * space->refresh_pause_ns + 1000, (uint64_t)LONGEST_REFRESH_PAUSE_NS);
	space->next_refresh_ns = time_ns + space->refresh_pause_ns;
	clew_address_space_refresh(space);
	return walk_once(space, registers, memory);
}

uint32_t clew_address_space_note(struct clew_address_space *space, const struct clew_arch *arch,
				 struct clew_place place)
{
	struct clew_space view = clew_address_space_view(space, arch);
	struct clew_site site;
	if (clew_cache_find(&view.cache, clew_place_address(place), &site))
		return site.note;
	struct clew_code code = { 0 };
	struct clew_row row;
	if (find_row(space, place, &code, &row) == CLEW_OK && !code.is_fleeting)
		clew_cache_store(&view.cache, clew_place_address(place),
				 (struct clew_site){ clew_step_from_row(&row, arch), code.note });
	return code.note;
}
