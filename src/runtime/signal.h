/* The registers of the code that a signal has interrupted. */
#ifndef CLEW_RUNTIME_SIGNAL_H
#define CLEW_RUNTIME_SIGNAL_H

#include "runtime/plan.h"

/** Sets the integer registers from a ucontext_t, and leaves the others alone. */
void clew_cursor_from_signal(const void *context, struct clew_cursor *cursor);

/** Whether @p pc, without a Thumb bit, is an instruction of a signal trampoline. Gives that one's row. */
bool clew_is_in_trampoline(uintptr_t pc, struct clew_row *ret);

/** Makes it the plan of a signal trampoline, if the code at or just after @p address is one. */
bool clew_plan_from_trampoline(uintptr_t address, struct clew_plan *plan, struct clew_row *scratch);

/** Steps by such a plan. @p stack may be NULL. */
enum clew_outcome clew_step_by_trampoline(struct clew_cursor *cursor, const struct clew_plan *plan,
					  struct clew_own_stack *stack);

#endif
