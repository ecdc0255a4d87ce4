/* A row cut down to what a walk needs of nearly every frame: the stack pointer, frame pointer and pc. */
#ifndef CLEW_UNWIND_STEP_H
#define CLEW_UNWIND_STEP_H

#include "unwind/row.h"

enum clew_step_kind {
	CLEW_STEP_FROM_SP,
	CLEW_STEP_FROM_FP,
	CLEW_STEP_ROOT,
	CLEW_STEP_GENERAL, /**< It takes the whole row. */
};

enum {
	CLEW_STEP_NEEDS_CHECK = 1, /**< No table stands behind it, so the caller must be a checked one. */
	CLEW_STEP_CHECKED = 2,	   /**< Its own address is one that a callee may return to. */
	CLEW_STEP_SIGNED = 4,	   /**< The return address carries a signature. */
	CLEW_STEP_LOSES_SP = 8,	   /**< It gives only a lower bound of the caller's stack pointer. */
	CLEW_STEP_NEEDS_NO_SP = 16,
};

/** The flags that the next step must have. Each is the bit above the one that asks for it. */
CLEW_INLINE unsigned clew_step_requires(unsigned flags)
{
	return (flags & (CLEW_STEP_NEEDS_CHECK | CLEW_STEP_LOSES_SP)) << 1;
}

/** With base the register that the kind names: sp = base + cfa_offset, pc = *(base + return_offset). */
struct clew_step {
	int32_t return_offset, cfa_offset;
	int16_t frame_offset; /**< From the return address to the saved frame pointer; 0 if that is unchanged.
			       */
	uint8_t kind, flags;
};

unsigned clew_step_flags(const struct clew_row *row, const struct clew_arch *arch);
struct clew_step clew_step_from_row(const struct clew_row *row, const struct clew_arch *arch);

#endif
