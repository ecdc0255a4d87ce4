#ifndef CLEW_RUNTIME_DWARF_DESCRIPTION_H
#define CLEW_RUNTIME_DWARF_DESCRIPTION_H

#include "runtime/plan.h"
#include "unwind/cfi_table.h"

/** The FDE of a function of this process. */
struct clew_description {
	struct clew_cfi_section section;
	struct clew_fde fde;
	enum clew_lifetime lifetime; /**< This and the witness hold for a failed search too. */
	struct clew_witness witness;
};

/** Searches the modules, and then the registered frames. The outcomes are those of clew_plan_find(). */
enum clew_outcome clew_describe(uintptr_t address, bool may_lock, struct clew_description *ret);

/** Where the length of the record at @p record ends. */
CLEW_INLINE uintptr_t clew_record_body(uintptr_t record)
{
	bool is_long = clew_load_u32((const void *)record) == UINT32_MAX;
	return record + sizeof(uint32_t) + is_long * sizeof(uint64_t);
}

/** For a CIE, this gives its body. */
CLEW_INLINE uintptr_t clew_cie_of(uintptr_t record)
{
	uintptr_t body = clew_record_body(record);
	return clew_offset_by(body, -(intptr_t)(int32_t)clew_load_u32((const void *)body));
}

static inline uintptr_t clew_description_address(const struct clew_description *description)
{
	return (uintptr_t)description->section.address + description->fde.offset;
}

#endif
