/* Runs EHABI's opcodes on registers. Personality routines need that, as do rules that no row holds. */
#ifndef CLEW_RUNTIME_EHABI_MACHINE_H
#define CLEW_RUNTIME_EHABI_MACHINE_H

#include "runtime/stack.h"
#include "unwind/ehabi.h"

struct clew_machine {
	uint32_t *r;
	uint64_t *kept_vfp;	      /**< Where d8 to d15 go. May be NULL. */
	bool loads_vfp;		      /**< All VFP registers go into the processor's. */
	struct clew_own_stack *stack; /**< May be NULL. */
};

/** All of this process's memory but address 0, which a reader would take for no bytes. */
static const struct clew_window clew_all_memory = { 1, { (const uint8_t *)1, SIZE_MAX - 1 } };

/** Returns false if the operation refuses or the stack is unreadable. */
bool clew_machine_perform(const struct clew_machine *machine, struct clew_ehabi_operation operation);

/** Leaves the caller's registers, pc included. */
bool clew_machine_run(const struct clew_machine *machine, struct clew_ehabi_opcodes opcodes);

/** The processor's d0 to d31. */
void clew_vfp_get(unsigned number, void *ret);
void clew_vfp_set(unsigned number, const void *value);

#endif
