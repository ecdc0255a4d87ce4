/* Finds the FDE of an address, and later whether it is still the same one. */
#include "runtime/dwarf/description.h"

#include "runtime/dwarf/abi.h"
#include "runtime/dwarf/registry.h"
#include "runtime/finder.h"
#include "runtime/hash.h"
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
	USUAL_FORMAT = 0x3b031b01
};

CLEW_INLINE uint64_t stamp_record(uint64_t stamp, const uint8_t *record)
{
	return clew_stamp_bytes(stamp, record + sizeof(uint32_t), clew_load_u32(record));
}

/*
 * A library that replaces another can have the same address, size and link map, and no build id. So the
 * witness is the FDE itself and its CIE, reached through the present header, as a search would reach them.
 */
CLEW_INLINE bool stamp_entry(uintptr_t table, uint32_t entry, uint32_t *ret)
{
	const struct usual_header *header = (const struct usual_header *)table;
	if (!header || header->format != USUAL_FORMAT || entry >= header->count)
		return false;
	const uint8_t *fde = (const uint8_t *)header + header->entries[entry].fde;
	if (clew_load_u32(fde) == UINT32_MAX) // A 64-bit record, which no compiler emits.
		return false;
	const uint8_t *cie = fde + sizeof(uint32_t) - clew_load_u32(fde + sizeof(uint32_t));
	*ret = (uint32_t)(stamp_record((uintptr_t)fde, fde) + stamp_record(0, cie));
	return clew_load_u32(cie) != UINT32_MAX;
}

static bool make_witness(const struct clew_cfi_header *read, uintptr_t address, struct clew_description *ret)
{
	const struct usual_header *header = (const struct usual_header *)read->section.address;
	if (!read->count || header->format != USUAL_FORMAT)
		return false;
	intptr_t offset = (intptr_t)(address - (uintptr_t)header);
	uint32_t entry = (uint32_t)CLEW_UPPER_BOUND(header->entries, header->count, start, offset) - 1;
	ret->witness.entry = entry;
	return stamp_entry((uintptr_t)header, entry, &ret->witness.stamp) &&
	       (uintptr_t)((intptr_t)header + header->entries[entry].fde) == clew_description_address(ret);
}

CLEW_INLINE bool bears_out(const struct clew_image *image, struct clew_witness witness)
{
	uint32_t stamp;
	return stamp_entry(image->table, witness.entry, &stamp) && stamp == witness.stamp;
}

bool clew_tables_confirm(struct clew_trail *trail, uintptr_t address, const struct clew_plan *plan)
{
	if (plan->stride.lifetime == CLEW_LIFETIME_REGISTRY)
		return plan->witness.stamp == clew_registry_generation();
	return clew_trail_reach(trail, address) && bears_out(&trail->image, plan->witness);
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
	if (outcome == CLEW_OK && image->is_permanent)
		ret->lifetime = CLEW_LIFETIME_PERMANENT;
	else if (outcome == CLEW_OK && make_witness(&table.header, address, ret))
		ret->lifetime = CLEW_LIFETIME_MODULE;
	return outcome;
}

enum clew_outcome clew_describe(uintptr_t address, bool may_lock, struct clew_description *ret)
{
	ret->lifetime = CLEW_LIFETIME_FLEETING;
	ret->witness = (struct clew_witness){ 0 };
	if (address + 1 <= 1) // A pc of 0.
		return CLEW_UNMAPPED;
	struct clew_image image;
	bool is_in_module = clew_find_image(address, may_lock, &image);
	enum clew_outcome outcome = is_in_module ? search_image(&image, address, ret) : CLEW_UNMAPPED;
	if (outcome == CLEW_OK || outcome == CLEW_MALFORMED)
		return outcome;
	ret->lifetime = CLEW_LIFETIME_REGISTRY;
	ret->witness.stamp = clew_registry_generation();
	if (clew_registry_find(address, ret))
		return CLEW_OK;
	if (!is_in_module || !image.is_permanent)
		ret->lifetime = CLEW_LIFETIME_FLEETING;
	return outcome;
}

/* libgcc_s calls this through its PLT, and so sees the frames that were registered here. */
const void *_Unwind_Find_FDE(uintptr_t address, struct clew_bases *bases)
{
	struct clew_description found;
	if (clew_describe(address, true, &found) != CLEW_OK)
		return NULL;
	*bases = (struct clew_bases){ found.section.text_base, found.section.data_base, found.fde.start };
	return (const void *)clew_description_address(&found);
}

uintptr_t _Unwind_FindEnclosingFunction(uintptr_t return_address)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_plan plan;
	return clew_plan_find(&trail, return_address - 1, &plan) == CLEW_OK ? plan.start : 0;
}
