/* What plans need of the platform's table format. dwarf/ and ehabi/ each implement it. */
#ifndef CLEW_RUNTIME_TABLES_H
#define CLEW_RUNTIME_TABLES_H

#include "libunwind.h"
#include "runtime/plan.h"

/**
 * Fills in all of a zeroed plan but its step, and gives the row. Besides the outcomes of
 * clew_plan_find(), it gives CLEW_UNKNOWN_REGISTER for rules that no row expresses.
 */
enum clew_outcome clew_tables_read(uintptr_t address, bool may_lock, struct clew_plan *plan,
				   struct clew_row *row);

/** Whether a remembered plan that is not permanent still holds. */
bool clew_tables_confirm(struct clew_trail *trail, uintptr_t address, enum clew_lifetime lifetime,
			 const struct clew_witness *witness);

/** Works out the duty of a plan that has none yet, and its landing pad. It may be too early to know. */
enum clew_duty clew_tables_duty(uintptr_t address, struct clew_plan *plan);

/** Steps by a plan from a table that is not compact. @p stack may be NULL. */
enum clew_outcome clew_tables_step(struct clew_cursor *cursor, const struct clew_plan *plan, bool may_lock,
				   struct clew_own_stack *stack);

/**
 * Where tables do not hold at each instruction: moves an interrupted cursor's integer registers to its
 * caller. Returns false, and leaves the cursor alone, if it finds no return address.
 */
#ifdef __arm__
bool clew_step_by_instructions(struct clew_cursor *cursor, struct clew_own_stack *stack);
#else
#define clew_step_by_instructions(cursor, stack) false
#endif

/** Fills in what unw_get_proc_info() reports, given a good plan. Returns false if no table covers it. */
bool clew_tables_tell(uintptr_t address, const struct clew_plan *plan, unw_proc_info_t *ret);

#endif
