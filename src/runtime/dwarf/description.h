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

static inline uintptr_t clew_description_address(const struct clew_description *description)
{
	return (uintptr_t)description->section.address + description->fde.offset;
}

#endif
