#include "runtime/plan.h"

#include "runtime/memo.h"
#include "runtime/signal.h"
#include "runtime/tables.h"

enum {
/* Rules for these need not be followed: the vector length stays, and ARM pops r0 to r3 as padding. */
#if defined(__aarch64__)
	FIRST_IDLE_SLOT = CLEW_AARCH64_VG,
	IDLE_SLOT_COUNT = 1,
#elif defined(__arm__)
	FIRST_IDLE_SLOT = 0,
	IDLE_SLOT_COUNT = 4,
#else
	FIRST_IDLE_SLOT = 0,
	IDLE_SLOT_COUNT = 0,
#endif
};

/** Where a register is saved, as struct clew_stride has it. Returns false if that cannot say. */
static bool compact_rule(const struct clew_row *row, uint8_t slot, int8_t *ret)
{
	struct clew_rule rule = clew_row_rule(row, slot);
	int64_t offset = (int64_t)rule.value - row->rules[row->return_slot].value;
	*ret = (int8_t)(rule.kind == CLEW_RULE_SAVED ? offset / CLEW_WORD : 0);
	return rule.kind == CLEW_RULE_SAME || (*ret && *ret * CLEW_WORD == offset);
}

static void compact(const struct clew_row *row, struct clew_stride *stride)
{
	stride->step = clew_step_from_row(row, &CLEW_NATIVE);
	if (stride->step.kind > CLEW_STEP_FROM_FP)
		return;
	uint64_t followed = clew_slot_bit(CLEW_SP) | clew_slot_bit(CLEW_FP) |
			    clew_slot_bit(row->return_slot) |
			    (clew_slot_bit(IDLE_SLOT_COUNT) - 1) << FIRST_IDLE_SLOT;
	int8_t frame_pointer;
	bool fits = compact_rule(row, CLEW_FP, &frame_pointer);
	for (size_t i = 0; i < CLEW_KEPT_COUNT; i++) {
		fits &= compact_rule(row, clew_kept_slots[i], &stride->saved[i]);
		followed |= clew_slot_bit(clew_kept_slots[i]);
		if (stride->saved[i])
			stride->saved_kinds |=
				clew_kept_slots[i] < CLEW_INTEGER_COUNT ? CLEW_INTEGERS : CLEW_DOUBLES;
	}
	if (!fits || (row->changed & ~followed))
		stride->step.kind = CLEW_STEP_GENERAL;
}

static enum clew_outcome read_plan(uintptr_t address, bool may_lock, struct clew_plan *plan)
{
	*plan = (struct clew_plan){ .stride.step.kind = CLEW_STEP_GENERAL };
	struct clew_stride *stride = &plan->stride;
	struct clew_row row;
	enum clew_outcome outcome = clew_tables_read(address, may_lock, plan, &row);
	if (outcome == CLEW_OK)
		compact(&row, stride);
	// Some trampolines have no table, some one that leaves out registers, and the rest a slow one.
	bool is_uncovered = outcome == CLEW_NOT_COVERED || outcome == CLEW_UNMAPPED;
	if ((is_uncovered || (outcome == CLEW_OK && row.is_signal_frame)) &&
	    clew_plan_from_trampoline(address, plan, &row))
		return CLEW_OK;
	if (is_uncovered)
		stride->source = CLEW_PLAN_UNCOVERED;
	return outcome == CLEW_UNKNOWN_REGISTER ? CLEW_OK : outcome;
}

static void follow_personality(struct clew_plan *plan)
{
	if (plan->stride.has_indirect_personality)
		plan->personality = clew_peek(plan->personality);
	plan->stride.has_indirect_personality = false;
}

static void remember(struct clew_trail *trail, uintptr_t address, const struct clew_memo *stale,
		     struct clew_plan *plan)
{
	if (plan->stride.lifetime == CLEW_LIFETIME_PERMANENT && plan->stride.step.kind <= CLEW_STEP_FROM_FP)
		plan->stride.shortcut = 1 + plan->stride.duty;
	trail->memo = clew_memo_store(address, plan, stale) ?: trail->memo;
}

/* A witness vouches for the table alone. What a table points to is remembered only if it is permanent. */
static CLEW_NOINLINE enum clew_outcome learn(struct clew_trail *trail, uintptr_t address,
					     const struct clew_memo *stale, struct clew_plan *plan)
{
	enum clew_outcome outcome = read_plan(address, trail->may_lock, plan);
	if (plan->stride.lifetime == CLEW_LIFETIME_PERMANENT)
		follow_personality(plan);
	if (outcome == CLEW_OK || outcome == CLEW_NOT_COVERED)
		remember(trail, address, stale, plan);
	follow_personality(plan);
	return outcome;
}

enum clew_outcome clew_plan_find(struct clew_trail *trail, uintptr_t address, struct clew_plan *ret)
{
	unsigned begun;
	const struct clew_memo *memo = address ? clew_memo_find(trail->memo, address, &begun) : NULL;
	if (!memo || !clew_memo_unpack(memo, begun, ret))
		return learn(trail, address, NULL, ret);
	if (ret->stride.lifetime != CLEW_LIFETIME_PERMANENT) {
		if (!clew_tables_confirm(trail, address, ret->stride.lifetime, &ret->witness))
			return learn(trail, address, memo, ret);
		follow_personality(ret);
		ret->landing_pad = 0; // The witness has its place in the memo.
	}
	trail->memo = memo;
	return ret->stride.source == CLEW_PLAN_UNCOVERED ? CLEW_NOT_COVERED : CLEW_OK;
}

/* A backtrace has no use for duties, so they wait for the first throw. */
enum clew_outcome clew_plan_find_with_duty(struct clew_trail *trail, uintptr_t address, struct clew_plan *ret)
{
	enum clew_outcome outcome = clew_plan_find(trail, address, ret);
	if (outcome != CLEW_OK || ret->stride.duty != CLEW_DUTY_UNKNOWN)
		return outcome;
	enum clew_duty duty = clew_tables_duty(address, ret);
	ret->stride.duty = (duty == CLEW_DUTY_UNKNOWN ? CLEW_DUTY_ASK : duty) & CLEW_TWO_BITS;
	if (duty != CLEW_DUTY_UNKNOWN && ret->stride.lifetime == CLEW_LIFETIME_PERMANENT &&
	    CLEW_RACY(trail->memo->address) == address)
		remember(trail, address, trail->memo, ret);
	return CLEW_OK;
}
