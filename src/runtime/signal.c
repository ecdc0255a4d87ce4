#include "runtime/signal.h"

#include <ucontext.h>

#include "runtime/kernel.h"

enum {
	LONGEST_TRAMPOLINE = 9,
	FARTHEST_SYSTEM_CALL = 7, /**< From a trampoline's start. */
	VECTOR_SIZE = 16,
#if defined(__x86_64__)
	FIRST_REGISTER_AT = offsetof(ucontext_t, uc_mcontext.gregs),
#elif defined(__aarch64__)
	FIRST_REGISTER_AT = offsetof(ucontext_t, uc_mcontext.regs),
#else
	FIRST_REGISTER_AT = offsetof(ucontext_t, uc_mcontext.arm_r0),
#endif
	THUMB_STATE_BIT = 5,
	REGISTERS_END = FIRST_REGISTER_AT + (CLEW_INTEGER_COUNT + 1) * CLEW_WORD, /**< With the flags. */
};

CLEW_INLINE size_t place_of(size_t slot)
{
#ifdef __x86_64__
	static const uint8_t places[CLEW_INTEGER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	slot = places[slot];
#endif
	return FIRST_REGISTER_AT + slot * CLEW_WORD;
}

void clew_cursor_from_signal(const void *context, struct clew_cursor *cursor)
{
#pragma GCC unroll 64
	for (size_t slot = 0; slot < CLEW_INTEGER_COUNT; slot++)
		cursor->r[slot] = clew_peek((uintptr_t)context + place_of(slot));
#ifdef __arm__
	cursor->r[CLEW_PC] |= ((const ucontext_t *)context)->uc_mcontext.arm_cpsr >> THUMB_STATE_BIT & 1;
#endif
	cursor->is_interrupted = true;
	cursor->is_partial = false;
}

bool clew_is_in_trampoline(uintptr_t pc, struct clew_row *ret)
{
	uintptr_t start = CLEW_MAX(pc - FARTHEST_SYSTEM_CALL, clew_page_of(pc));
	struct clew_bytes code = { (const uint8_t *)start, pc - start + LONGEST_TRAMPOLINE };
	return clew_is_readable(start, code.size) && CLEW_NATIVE.trampoline_row(code, pc - start, ret);
}

/* The step keeps how far the ucontext_t is from the stack pointer, and d8 from that if it is saved. */
bool clew_plan_from_trampoline(uintptr_t address, struct clew_plan *plan, struct clew_row *scratch)
{
	// A handler returns to it, and a second signal may arrive in it.
	if (!clew_is_in_trampoline(address + 1, scratch) && !clew_is_in_trampoline(address, scratch))
		return false;
	int32_t context = clew_row_rule(scratch, CLEW_SP).value - (int32_t)place_of(CLEW_SP);
	struct clew_rule d8 = clew_row_rule(scratch, CLEW_INTEGER_COUNT);
	plan->stride.step = (struct clew_step){
		.kind = CLEW_STEP_GENERAL,
		.cfa_offset = context,
		.frame_offset = (int16_t)(d8.kind == CLEW_RULE_SAVED ? d8.value - context : 0),
	};
	plan->stride.source = CLEW_PLAN_FROM_TRAMPOLINE;
	plan->stride.duty = CLEW_DUTY_NONE;
	return true;
}

enum clew_outcome clew_step_by_trampoline(struct clew_cursor *cursor, const struct clew_plan *plan,
					  struct clew_own_stack *stack)
{
	uintptr_t context = clew_offset_by(cursor->r[CLEW_SP], plan->stride.step.cfa_offset);
	size_t d8_at = (size_t)plan->stride.step.frame_offset, vector_count = d8_at ? CLEW_DOUBLE_COUNT : 0;
	if (stack &&
	    !clew_stack_reach(stack, context, CLEW_MAX(REGISTERS_END, d8_at + vector_count * VECTOR_SIZE)))
		return CLEW_UNREADABLE;
	clew_cursor_from_signal((const void *)context, cursor);
	for (size_t i = 0; i < vector_count; i++)
		cursor->d[i] = clew_load_u64((const void *)(context + d8_at + i * VECTOR_SIZE));
	return CLEW_OK;
}
