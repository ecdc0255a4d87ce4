#include "runtime/backtrace.h"

#include <sched.h>
#include <ucontext.h>

#include "runtime/finder.h"
#include "runtime/kernel.h"
#include "runtime/signal.h"
#include "runtime/step.h"
#include "runtime/stub.h"
#include "stackclew/backtrace.h"

enum {
	LONGEST_ENTRY_CODE = 80,
	LONGEST_CALL = 7,
};

void clew_tracer_start(struct clew_tracer *tracer, struct clew_cursor *cursor)
{
	tracer->cursor = cursor;
	tracer->needs_all_registers = false;
	clew_trail_start(&tracer->trail, false);
	clew_stack_start(&tracer->stack, (uintptr_t)tracer);
	if (cursor->is_interrupted)
		clew_stack_switch(&tracer->stack, cursor->r[CLEW_SP]);
}

#ifdef CLEW_LIBC_GLIBC
/** The return address that makecontext plants has no name, so this has it planted once more. */
static CLEW_NOINLINE uintptr_t coroutine_return(void)
{
	static atomic_uintptr_t planted;
	uintptr_t pc = atomic_load(&planted);
	if (pc)
		return pc;
	uintptr_t stack[2 * CLEW_WORD];
	ucontext_t context = { .uc_stack = { .ss_sp = stack, .ss_size = sizeof(stack) } };
	makecontext(&context, NULL, 0);
	struct clew_cursor cursor;
	clew_cursor_from_signal(&context, &cursor);
	pc = CLEW_LINK == CLEW_PC ? clew_peek(cursor.r[CLEW_SP]) : cursor.r[CLEW_LINK];
	atomic_store(&planted, pc);
	return pc;
}
#else
static uintptr_t coroutine_return(void)
{
	return 0; // There is no makecontext.
}
#endif

/** Where threads and coroutines start, which ARM's tables cannot say and a static program's leave out. */
static bool is_entry_code(uintptr_t pc)
{
	return pc - clew_code_address(clew_auxiliary_value(AT_ENTRY)) < LONGEST_ENTRY_CODE ||
	       pc - clew_code_address((uintptr_t)clone) < LONGEST_ENTRY_CODE || pc == coroutine_return();
}

bool clew_may_be_return_address(uintptr_t pc)
{
	struct clew_image image;
	uintptr_t call = clew_code_address(pc) - LONGEST_CALL;
	return clew_find_image(call, false, &image) && clew_is_readable(call, LONGEST_CALL) &&
	       CLEW_NATIVE.ends_in_call((struct clew_bytes){ (const uint8_t *)call, LONGEST_CALL }, pc);
}

/** For code that has not touched the stack since it was called. */
static bool step_out_of_call(struct clew_tracer *tracer)
{
	struct clew_cursor *cursor = tracer->cursor;
	uintptr_t sp = cursor->r[CLEW_SP], pc = cursor->r[CLEW_LINK];
#ifdef __x86_64__
	if (!clew_stack_reach(&tracer->stack, sp, CLEW_WORD))
		return false;
	pc = clew_peek(sp);
	sp += CLEW_WORD;
#endif
	if (!clew_may_be_return_address(pc))
		return false;
	cursor->r[CLEW_SP] = sp;
	cursor->r[CLEW_PC] = pc;
	cursor->is_interrupted = false;
	return true;
}

/** Finds the caller of interrupted code without a table, such as a PLT entry or a wild pointer's target. */
static bool step_without_table(struct clew_tracer *tracer, bool is_in_module)
{
	struct clew_cursor *cursor = tracer->cursor;
	uintptr_t address = clew_cursor_address(cursor);
	if (!cursor->is_interrupted)
		return false;
	if (!clew_is_readable(address, 1) || clew_is_jump_stub(address))
		return step_out_of_call(tracer);
	return is_in_module && clew_step_by_instructions(cursor, &tracer->stack);
}

static bool end_with(struct clew_tracer *tracer, enum clew_verdict verdict)
{
	tracer->verdict = verdict;
	return false;
}

bool clew_tracer_step(struct clew_tracer *tracer)
{
	struct clew_cursor *cursor = tracer->cursor;
	uintptr_t address = clew_cursor_address(cursor);
	struct clew_plan plan;
	enum clew_outcome outcome = clew_plan_find(&tracer->trail, address, &plan);
	if (outcome == CLEW_UNMAPPED)
		return step_without_table(tracer, false) || end_with(tracer, CLEW_VERDICT_UNKNOWN_CODE);
	if (outcome == CLEW_NOT_COVERED ? is_entry_code(cursor->r[CLEW_PC])
					: outcome == CLEW_OK && clew_plan_is_root(&plan))
		return end_with(tracer, CLEW_VERDICT_ROOT);
	if (outcome == CLEW_NOT_COVERED)
		return step_without_table(tracer, true) || end_with(tracer, CLEW_VERDICT_NO_UNWIND_INFO);
	if (outcome == CLEW_OK)
		outcome = clew_step(cursor, &plan, false, &tracer->stack);
	tracer->needs_all_registers = outcome == CLEW_UNKNOWN_REGISTER && cursor->is_partial;
	if (outcome != CLEW_OK)
		return end_with(tracer, CLEW_VERDICT_BAD_FRAME);
	// A null return address is more often a wiped stack than the root of a coroutine.
	return cursor->r[CLEW_PC] || cursor->is_interrupted || end_with(tracer, CLEW_VERDICT_UNKNOWN_CODE);
}

/**
 * Stores the cursor's frame and moves on, for as long as that takes only remembered, compact plans and
 * three registers. It leaves room for the frame in which it stops.
 */
CLEW_INLINE void **trace_quickly(struct clew_tracer *tracer, void **frames, void **last)
{
	struct clew_cursor *cursor = tracer->cursor;
	if (cursor->is_interrupted || tracer->stack.size < CLEW_WORD)
		return frames;
	const uintptr_t low = tracer->stack.low, last_word = tracer->stack.size - CLEW_WORD;
	const struct clew_memo *used = tracer->trail.memo;
	uintptr_t pc = cursor->r[CLEW_PC], sp = cursor->r[CLEW_SP], fp = cursor->r[CLEW_FP];
	for (; frames < last; frames++) {
		unsigned begun;
		uintptr_t address = clew_code_address(pc) - 1;
		const struct clew_memo *memo = clew_memo_find(used, address, &begun);
		if (CLEW_UNLIKELY(!memo) || (CLEW_UNLIKELY(!CLEW_RACY(memo->stride.shortcut)) &&
					     !clew_memo_holds(memo, begun, &tracer->trail, address)))
			break;
		struct clew_step step = CLEW_RACY(memo->stride.step);
		uintptr_t base = clew_step_base(step, sp, fp), cfa = clew_offset_by(base, step.cfa_offset);
		uintptr_t return_at = clew_offset_by(base, step.return_offset);
		uintptr_t frame_at = clew_offset_by(return_at, step.frame_offset);
		if (CLEW_UNLIKELY(!clew_sequence_end_read(&memo->sequence, begun) || cfa <= sp ||
				  return_at - low > last_word || frame_at - low > last_word))
			break;
		uintptr_t caller = clew_strip_signature(clew_peek(return_at)), saved_fp = clew_peek(frame_at);
		if (CLEW_UNLIKELY(!caller))
			break;
		*frames = (void *)clew_code_address(pc);
		pc = caller;
		fp = step.frame_offset ? saved_fp : fp;
		sp = cfa;
		used = memo;
	}
	cursor->is_partial |= sp != cursor->r[CLEW_SP];
	cursor->r[CLEW_PC] = pc;
	cursor->r[CLEW_SP] = sp;
	cursor->r[CLEW_FP] = fp;
	tracer->trail.memo = used;
	return frames;
}

CLEW_INLINE size_t collect(struct clew_tracer *tracer, void **frames, size_t capacity, bool is_quick)
{
	void **next = frames, **end = frames + capacity;
	for (tracer->verdict = CLEW_VERDICT_STACK_CUT; next < end;) {
		if (is_quick)
			next = trace_quickly(tracer, next, end - 1);
		*next++ = (void *)clew_code_address(tracer->cursor->r[CLEW_PC]);
		if (!clew_tracer_step(tracer))
			break;
	}
	return (size_t)(next - frames);
}

/* The few frames that need more than three registers make it start again, with all of them. */
size_t clew_enter_backtrace(void **frames, size_t capacity, enum clew_verdict *verdict,
			    struct clew_cursor *cursor)
{
	struct clew_cursor copy = *cursor;
	struct clew_tracer tracer;
	clew_tracer_start(&tracer, &copy);
	size_t count = collect(&tracer, frames, capacity, true);
	if (CLEW_UNLIKELY(tracer.needs_all_registers)) {
		clew_tracer_start(&tracer, cursor);
		count = collect(&tracer, frames, capacity, false);
	}
	if (verdict)
		*verdict = tracer.verdict;
	return count;
}

int clew_enter_libc_backtrace(void **frames, int capacity, struct clew_cursor *cursor)
{
	return capacity > 0 ? (int)clew_enter_backtrace(frames, (size_t)capacity, NULL, cursor) : 0;
}

CLEW_EXPORT size_t clew_backtrace_from(const void *context, void **frames, size_t capacity,
				       enum clew_verdict *verdict)
{
	struct clew_cursor cursor = { 0 };
	clew_cursor_from_signal(context, &cursor);
	return clew_enter_backtrace(frames, capacity, verdict, &cursor);
}
