/* Finds the FDE of an address, and later whether it is still the same one. */
#include "runtime/dwarf/description.h"

#include "runtime/dwarf/abi.h"
#include "runtime/dwarf/registry.h"
#include "runtime/finder.h"
#include "runtime/hash.h"
#include "runtime/kernel.h"
#include "runtime/lsda.h"
#include "runtime/memo.h"
#include "runtime/tables.h"

/** .eh_frame_hdr as every linker writes it. */
struct usual_header {
	uint32_t format;
	int32_t eh_frame;
	uint32_t count;
	struct {
		int32_t start, fde;
	} entries[];
};

enum {
	USUAL_FORMAT = 0x3b031b01,
	BLOCK = 2 * sizeof(uint64_t),
};

CLEW_INLINE uint64_t stamp_block(uint64_t stamp, const uint8_t *block)
{
	unsigned __int128 product = (unsigned __int128)(clew_load_u64(block) ^ stamp ^ CLEW_GOLDEN_RATIO) *
				    (clew_load_u64(block + sizeof(uint64_t)) ^ ~CLEW_GOLDEN_RATIO);
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/** Most records take two blocks, which overlap. Returns false for a tiny record or a 64-bit one. */
CLEW_INLINE bool stamp_record(const uint8_t *record, uint64_t *stamp)
{
	int32_t last = (int32_t)(clew_load_u32(record) + sizeof(uint32_t) - BLOCK);
	if (CLEW_UNLIKELY(last < 0))
		return false;
	*stamp = stamp_block(*stamp, record);
	for (int32_t at = BLOCK; CLEW_UNLIKELY(at < last); at += BLOCK)
		*stamp = stamp_block(*stamp, record + at);
	*stamp = stamp_block(*stamp, record + last);
	return true;
}

/*
 * A library that replaces another can have the same address, size and link map, and no build id. So the
 * witness is the FDE itself and its CIE.
 */
CLEW_INLINE bool stamp_fde(const uint8_t *fde, uint32_t *ret)
{
	const uint8_t *cie = fde + sizeof(uint32_t) - clew_load_u32(fde + sizeof(uint32_t));
	uint64_t own = 0, common = 1;
	bool is_usual = stamp_record(fde, &own) && stamp_record(cie, &common);
	*ret = (uint32_t)(own + common);
	return is_usual;
}

/** Returns @p pointer in such a way that the compiler cannot put an equal one in its place. */
CLEW_INLINE const void *opaque(uintptr_t pointer)
{
	__asm__("" : "+r"(pointer));
	return (const void *)pointer;
}

/*
 * dlclose unmaps a library before it tells _dl_find_object, and by then generated code may be running in
 * its place. So a witness's offset to the table is skewed by the registry's generation, which voids it.
 */
CLEW_INLINE uintptr_t witnessed_table(uintptr_t address, const struct clew_witness *witness)
{
	uint32_t generation = atomic_load_explicit(&clew_registry_generation, memory_order_relaxed);
	return clew_offset_by(address, (int32_t)((uint32_t)witness->table_offset - generation));
}

/*
 * The present table must lead to the FDE before that may be read. The reads still use the remembered
 * addresses, so that the processor does not have to wait for one cache miss to begin the next.
 */
CLEW_INLINE bool bears_out(uintptr_t table, uintptr_t address, const struct clew_witness *witness,
			   uint32_t *stamp)
{
	uintptr_t table_at = witnessed_table(address, witness);
	uintptr_t fde_at = clew_offset_by(address, witness->fde_offset);
	const struct usual_header *header = opaque(table_at);
	const uint8_t *fde = opaque(fde_at);
	return table == table_at && header->format == USUAL_FORMAT && witness->entry < header->count &&
	       clew_offset_by(table_at, header->entries[witness->entry].fde) == fde_at &&
	       stamp_fde(fde, stamp);
}

static bool make_witness(uintptr_t table, uintptr_t address, struct clew_description *ret)
{
	const struct usual_header *header = (const struct usual_header *)table;
	if (header->format != USUAL_FORMAT)
		return false;
	size_t after = CLEW_UPPER_BOUND(header->entries, header->count, start, (intptr_t)(address - table));
	ret->witness.entry = (uint32_t)after - 1;
	ret->witness.table_offset = (int32_t)(table - address + clew_registry_generation);
	return bears_out(table, address, &ret->witness, &ret->witness.stamp);
}

bool clew_tables_confirm(struct clew_trail *trail, uintptr_t address, enum clew_lifetime lifetime,
			 const struct clew_witness *witness)
{
	if (lifetime == CLEW_LIFETIME_REGISTRY)
		return witness->stamp == clew_registry_generation;
	// The search for the module hides these two cache misses.
	__builtin_prefetch((const void *)witnessed_table(address, witness));
	__builtin_prefetch((const void *)clew_offset_by(address, witness->fde_offset));
	uint32_t stamp;
	return clew_trail_reach(trail, address) && bears_out(trail->image.table, address, witness, &stamp) &&
	       stamp == witness->stamp;
}

static enum clew_outcome note_found(uintptr_t address, enum clew_lifetime lifetime,
				    struct clew_description *ret)
{
	intptr_t offset = (intptr_t)(clew_description_address(ret) - address);
	ret->witness.fde_offset = offset == (int32_t)offset ? (int32_t)offset : 0;
	ret->lifetime = lifetime;
	return CLEW_OK;
}

static enum clew_outcome search_image(const struct clew_image *image, uintptr_t address,
				      struct clew_description *ret)
{
	struct clew_cfi_table table = { 0 };
	if (!image->table)
		return CLEW_NOT_COVERED;
	if (!clew_cfi_header_read(&CLEW_NATIVE, clew_section_at(image->table).bytes, image->table,
				  &table.header))
		return CLEW_MALFORMED;
	ret->section = table.section = clew_section_at(table.header.eh_frame);
	enum clew_outcome outcome = clew_cfi_table_find(&table, address, &ret->fde);
	if (outcome != CLEW_OK)
		return outcome;
	note_found(address, image->is_permanent ? CLEW_LIFETIME_PERMANENT : CLEW_LIFETIME_MODULE, ret);
	if (!image->is_permanent && !(ret->witness.fde_offset && make_witness(image->table, address, ret)))
		ret->lifetime = CLEW_LIFETIME_FLEETING;
	return CLEW_OK;
}

/* As with libgcc, registered frames come first. */
enum clew_outcome clew_describe(uintptr_t address, bool may_lock, struct clew_description *ret)
{
	ret->lifetime = CLEW_LIFETIME_FLEETING;
	ret->witness = (struct clew_witness){ .stamp = clew_registry_generation };
	if (address + 1 <= 1) // A pc of 0.
		return CLEW_UNMAPPED;
	if (clew_registry_find(address, ret))
		return note_found(address, CLEW_LIFETIME_REGISTRY, ret);
	struct clew_image image;
	bool is_in_module = clew_find_image(address, may_lock, &image);
	enum clew_outcome outcome = is_in_module ? search_image(&image, address, ret) : CLEW_UNMAPPED;
	if (outcome == CLEW_OK || outcome == CLEW_MALFORMED)
		return outcome;
	struct clew_loaded module;
	if (is_in_module && !image.table && clew_image_holds(&image, clew_auxiliary_value(AT_ENTRY)) &&
	    clew_find_loaded(address, &module))
		clew_registry_adopt_file(&module);
	if (clew_registry_find_in_program(address, ret))
		return note_found(address, CLEW_LIFETIME_PERMANENT, ret);
	if (is_in_module && image.is_permanent)
		ret->lifetime = CLEW_LIFETIME_REGISTRY;
	return outcome;
}

CLEW_INLINE const void *fde_of_plan(uintptr_t address, const struct clew_plan *plan, struct clew_bases *bases)
{
	*bases = (struct clew_bases){ plan->text_base, plan->data_base, plan->start };
	return (const void *)clew_offset_by(address, plan->witness.fde_offset);
}

/* Rules that make no sense here give no plan, but the caller may understand them. */
static CLEW_NOINLINE const void *find_fde(uintptr_t address, struct clew_bases *bases)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_plan plan;
	if (clew_plan_find(&trail, address, &plan) == CLEW_OK && plan.witness.fde_offset)
		return fde_of_plan(address, &plan, bases);
	struct clew_description found;
	if (clew_describe(address, true, &found) != CLEW_OK)
		return NULL;
	*bases = (struct clew_bases){ found.section.text_base, found.section.data_base, found.fde.start };
	return (const void *)clew_description_address(&found);
}

/* libgcc_s calls this through its PLT, in a cancellation too, and so sees the frames that were registered
 * here. */
const void *_Unwind_Find_FDE(uintptr_t address, struct clew_bases *bases)
{
	unsigned begun;
	const struct clew_memo *memo = clew_memo_look_up(address, &begun);
	struct clew_plan plan;
	bool is_at_hand = memo && clew_memo_unpack(memo, begun, &plan) && plan.stride.shortcut &&
			  plan.witness.fde_offset;
	return is_at_hand ? fde_of_plan(address, &plan, bases) : find_fde(address, bases);
}

uintptr_t _Unwind_FindEnclosingFunction(uintptr_t return_address)
{
	struct clew_bases bases;
	return _Unwind_Find_FDE(return_address - 1, &bases) ? bases.function : 0;
}
