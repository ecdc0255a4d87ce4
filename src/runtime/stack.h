/* What a walk that must not fault knows of the stack that it is on. */
#ifndef CLEW_RUNTIME_STACK_H
#define CLEW_RUNTIME_STACK_H

#include "base/macros.h"

struct clew_own_stack {
	uintptr_t low, size; /**< This much is readable. */
	uintptr_t entered_at;
	unsigned detours; /**< Steps that did not lead up. */
};

/** Starts at @p sp, which is in the calling thread's live frames. */
void clew_stack_start(struct clew_own_stack *stack, uintptr_t sp);

/** Goes on at @p sp, which may be anything. */
void clew_stack_switch(struct clew_own_stack *stack, uintptr_t sp);

/** Whether a caller can be at @p to: further up, or on another stack. */
bool clew_stack_move(struct clew_own_stack *stack, uintptr_t from, uintptr_t to, bool is_signal_frame);

/** Whether one more caller can be where its callee is. */
bool clew_stack_stay(struct clew_own_stack *stack);

CLEW_INLINE bool clew_stack_holds(const struct clew_own_stack *stack, uintptr_t address, size_t size)
{
	uintptr_t offset = address - stack->low;
	return offset < stack->size && size <= stack->size - offset;
}

/** Whether those bytes are readable. If so, the stack holds them afterwards. */
bool clew_stack_reach(struct clew_own_stack *stack, uintptr_t address, size_t size);

#endif
