#include "runtime/step.h"

#include <sys/auxv.h>

#include "runtime/signal.h"

#ifdef __aarch64__
uint64_t clew_sve_granules(void);
#endif

static enum clew_outcome find_stack_window(void *stack, uint64_t address, struct clew_window *ret)
{
	// Expressions read less than a word only in theory, and the end of a stack is aligned.
	if (!clew_stack_reach(stack, (uintptr_t)address, CLEW_WORD))
		return CLEW_UNREADABLE;
	const struct clew_own_stack *reached = stack;
	*ret = (struct clew_window){ reached->low, { (const uint8_t *)reached->low, reached->size } };
	return CLEW_OK;
}

static void spread(const struct clew_cursor *cursor, const struct clew_row *row, struct clew_registers *ret)
{
	for (size_t slot = 0; slot < CLEW_REGISTER_COUNT; slot++)
		ret->values[slot] = clew_cursor_get(cursor, slot);
	ret->known = cursor->is_partial
			     ? clew_slot_bit(CLEW_SP) | clew_slot_bit(CLEW_FP) | clew_slot_bit(CLEW_PC)
			     : clew_slot_bit(CLEW_REGISTER_COUNT) - 1;
#ifdef __aarch64__
	if (row->cfa_expression && (getauxval(AT_HWCAP) & HWCAP_SVE))
		clew_register_set(ret, CLEW_AARCH64_VG, clew_sve_granules());
#else
	(void)row;
#endif
}

enum clew_outcome clew_step_by_row(struct clew_cursor *cursor, const struct clew_row *row,
				   struct clew_own_stack *stack)
{
	struct clew_memory trusted = { .window.bytes.size = SIZE_MAX };
	struct clew_memory checked = { .find = find_stack_window, .context = stack };
	struct clew_registers callee, caller;
	spread(cursor, row, &callee);
	enum clew_outcome outcome =
		clew_row_apply(row, &CLEW_NATIVE, &callee, stack ? &checked : &trusted, &caller);
	if (outcome != CLEW_OK)
		return outcome;
	if (cursor->is_partial && !clew_register_is_known(&caller, CLEW_FP))
		return CLEW_UNKNOWN_REGISTER;
	for (size_t slot = 0; slot < CLEW_REGISTER_COUNT; slot++) {
		if (clew_register_is_known(&caller, (unsigned)slot))
			clew_cursor_set(cursor, slot, caller.values[slot]);
	}
	cursor->r[CLEW_PC] = clew_strip_signature(cursor->r[CLEW_PC]);
	cursor->is_interrupted = row->is_signal_frame;
	cursor->is_partial &= (~caller.known & (clew_slot_bit(CLEW_INTEGER_COUNT) - 1)) != 0;
	return CLEW_OK;
}

static bool can_take(const struct clew_cursor *cursor, const struct clew_stride *stride,
		     struct clew_own_stack *stack)
{
	uintptr_t base = clew_step_base(stride->step, cursor->r[CLEW_SP], cursor->r[CLEW_FP]);
	uintptr_t return_at = clew_offset_by(base, stride->step.return_offset);
	if (CLEW_LIKELY(
		    clew_stack_holds(stack, return_at - CLEW_SAVED_REACH, 2 * CLEW_SAVED_REACH + CLEW_WORD)))
		return true;
	int start = CLEW_MIN(stride->step.frame_offset, 0),
	    end = CLEW_MAX(stride->step.frame_offset, 0) + CLEW_WORD;
	for (size_t i = 0; i < CLEW_KEPT_COUNT; i++) {
		int offset = stride->saved[i] * CLEW_WORD;
		int size = offset && clew_kept_slots[i] >= CLEW_INTEGER_COUNT ? sizeof(uint64_t) : CLEW_WORD;
		start = CLEW_MIN(start, offset);
		end = CLEW_MAX(end, offset + size);
	}
	return clew_stack_reach(stack, clew_offset_by(return_at, start), (size_t)(end - start));
}

CLEW_INLINE enum clew_outcome apply(struct clew_cursor *cursor, const struct clew_plan *plan, bool may_lock,
				    struct clew_own_stack *stack)
{
	if (CLEW_UNLIKELY(plan->stride.step.kind == CLEW_STEP_GENERAL))
		return plan->stride.source == CLEW_PLAN_FROM_TRAMPOLINE
			       ? clew_step_by_trampoline(cursor, plan, stack)
			       : clew_tables_step(cursor, plan, may_lock, stack);
	if (stack && !can_take(cursor, &plan->stride, stack))
		return CLEW_UNREADABLE;
	clew_stride_take(cursor, &plan->stride);
	return CLEW_OK;
}

static bool step_out_of_interrupted(struct clew_cursor *cursor, const struct clew_plan *plan, bool may_lock,
				    struct clew_own_stack *stack)
{
	struct clew_cursor by_table = *cursor;
	if (!clew_step_by_instructions(cursor, stack))
		return false;
	if (apply(&by_table, plan, may_lock, stack) == CLEW_OK)
		__builtin_memcpy(cursor->d, by_table.d, sizeof(cursor->d));
	return true;
}

enum clew_outcome clew_step(struct clew_cursor *cursor, const struct clew_plan *plan, bool may_lock,
			    struct clew_own_stack *stack)
{
	if (clew_plan_is_root(plan)) {
		cursor->r[CLEW_SP] += CLEW_WORD;
		cursor->r[CLEW_PC] = 0;
		cursor->is_interrupted = false;
		return CLEW_OK;
	}
	if (stack && cursor->is_interrupted && step_out_of_interrupted(cursor, plan, may_lock, stack))
		return CLEW_OK;
	uintptr_t sp = cursor->r[CLEW_SP], pc = cursor->r[CLEW_PC];
	enum clew_outcome outcome = apply(cursor, plan, may_lock, stack);
	if (outcome != CLEW_OK || CLEW_LIKELY(cursor->r[CLEW_SP] > sp && !cursor->is_interrupted))
		return outcome;
	// A function without a frame has its return address in a register.
	if (cursor->r[CLEW_SP] == sp && plan->stride.step.kind == CLEW_STEP_GENERAL)
		return cursor->r[CLEW_PC] != pc && (!stack || clew_stack_stay(stack)) ? CLEW_OK
										      : CLEW_MALFORMED;
	return !stack || clew_stack_move(stack, sp, cursor->r[CLEW_SP], cursor->is_interrupted)
		       ? CLEW_OK
		       : CLEW_MALFORMED;
}
