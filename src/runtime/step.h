/* Moves a cursor to its caller. Without a struct clew_own_stack, the stack is trusted, as a throw must. */
#ifndef CLEW_RUNTIME_STEP_H
#define CLEW_RUNTIME_STEP_H

#include "runtime/memo.h"
#include "runtime/tables.h"

CLEW_INLINE uintptr_t clew_step_base(struct clew_step step, uintptr_t sp, uintptr_t fp)
{
	return step.kind == CLEW_STEP_FROM_FP ? fp : sp;
}

/* Which integer registers are saved is hard to predict, so each is read, or the return address instead. */
CLEW_INLINE void clew_restore_integers(struct clew_cursor *cursor, const int8_t *saved, uintptr_t return_at)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < CLEW_KEPT_COUNT - CLEW_DOUBLE_COUNT; i++) {
		uintptr_t value = clew_peek(clew_offset_by(return_at, (intptr_t)saved[i] * CLEW_WORD));
		uintptr_t present = cursor->r[clew_kept_slots[i]];
		__asm__("" : "+r"(value), "+r"(present)); // Or the compiler makes a branch of it.
		cursor->r[clew_kept_slots[i]] = saved[i] ? value : present;
	}
}

CLEW_INLINE void clew_restore_doubles(struct clew_cursor *cursor, const int8_t *saved, uintptr_t return_at)
{
	for (size_t i = CLEW_KEPT_COUNT - CLEW_DOUBLE_COUNT; i < CLEW_KEPT_COUNT; i++) {
		uintptr_t place = clew_offset_by(return_at, (intptr_t)saved[i] * CLEW_WORD);
		if (saved[i])
			clew_cursor_set(cursor, clew_kept_slots[i], clew_load_u64((const void *)place));
	}
}

CLEW_INLINE void clew_stride_take(struct clew_cursor *cursor, const struct clew_stride *stride)
{
	uintptr_t base = clew_step_base(stride->step, cursor->r[CLEW_SP], cursor->r[CLEW_FP]);
	uintptr_t return_at = clew_offset_by(base, stride->step.return_offset);
	if (stride->saved_kinds)
		clew_restore_integers(cursor, stride->saved, return_at);
	if (CLEW_UNLIKELY(stride->saved_kinds & CLEW_DOUBLES))
		clew_restore_doubles(cursor, stride->saved, return_at);
	uintptr_t saved_fp = clew_peek(clew_offset_by(return_at, stride->step.frame_offset));
	cursor->r[CLEW_FP] = stride->step.frame_offset ? saved_fp : cursor->r[CLEW_FP];
	cursor->r[CLEW_SP] = clew_offset_by(base, stride->step.cfa_offset);
	cursor->r[CLEW_LINK] = clew_strip_signature(clew_peek(return_at));
	cursor->r[CLEW_PC] = cursor->r[CLEW_LINK];
	cursor->is_interrupted = false;
}

/** @p stack may be NULL. A partial cursor may fail with CLEW_UNKNOWN_REGISTER. */
enum clew_outcome clew_step_by_row(struct clew_cursor *cursor, const struct clew_row *row,
				   struct clew_own_stack *stack);

/** The same, by any plan that clew_plan_find() has approved. The caller of a root has a pc of 0. */
enum clew_outcome clew_step(struct clew_cursor *cursor, const struct clew_plan *plan, bool may_lock,
			    struct clew_own_stack *stack);

/** For a memo that is being read and has no shortcut: whether it has a compact stride that still holds. */
CLEW_INLINE bool clew_memo_holds(const struct clew_memo *memo, unsigned begun, struct clew_trail *trail,
				 uintptr_t address)
{
	struct clew_witness witness = CLEW_RACY(memo->witness);
	enum clew_lifetime lifetime = CLEW_RACY(+memo->stride.lifetime);
	return CLEW_RACY(memo->stride.step.kind) <= CLEW_STEP_FROM_FP &&
	       lifetime != CLEW_LIFETIME_PERMANENT && clew_sequence_end_read(&memo->sequence, begun) &&
	       clew_tables_confirm(trail, address, lifetime, &witness);
}

/** Ends the read of a memo, and takes its stride unless a write came in between. */
CLEW_INLINE bool clew_memo_take(const struct clew_memo *memo, unsigned begun, struct clew_cursor *cursor)
{
	struct clew_stride stride = CLEW_RACY(memo->stride);
	if (CLEW_UNLIKELY(!clew_sequence_end_read(&memo->sequence, begun)))
		return false;
	clew_stride_take(cursor, &stride);
	return true;
}

/** Steps until the cursor is in a frame with more to do than @p duty, and gives that frame's plan. */
CLEW_INLINE enum clew_outcome clew_step_to_duty(struct clew_cursor *cursor, struct clew_trail *trail,
						enum clew_duty duty, struct clew_plan *ret)
{
	for (;;) {
		uintptr_t address = clew_cursor_address(cursor);
		unsigned begun;
		const struct clew_memo *memo = clew_memo_find(trail->memo, address, &begun);
		if (CLEW_LIKELY(memo)) {
			trail->memo = memo;
			unsigned shortcut = CLEW_RACY(memo->stride.shortcut);
			bool can_pass = CLEW_LIKELY(shortcut > duty) ||
					(CLEW_RACY(memo->stride.duty >= duty) &&
					 clew_memo_holds(memo, begun, trail, address));
			if (can_pass && clew_memo_take(memo, begun, cursor))
				continue;
			if (shortcut > 1 + CLEW_DUTY_UNKNOWN && clew_memo_unpack(memo, begun, ret))
				return CLEW_OK;
		}
		enum clew_outcome outcome = clew_plan_find_with_duty(trail, address, ret);
		if (outcome != CLEW_OK || ret->stride.duty < duty)
			return outcome;
		outcome = clew_step(cursor, ret, trail->may_lock, NULL);
		if (outcome != CLEW_OK)
			return outcome;
	}
}

#endif
