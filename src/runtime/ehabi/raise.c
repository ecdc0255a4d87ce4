/* The two phases of an exception, forced unwinding and _Unwind_Backtrace. */
#include <stdlib.h>

#include "runtime/answers.h"
#include "runtime/step.h"

/** Calls @p routine with @p vfp in the processor's d8 to d15, and stores what it leaves there. */
enum clew_reason clew_call_with_vfp(int state, struct _Unwind_Control_Block *block,
				    struct _Unwind_Context *context, clew_personality *routine,
				    uint64_t *vfp);

CLEW_INLINE void make_context(const struct clew_cursor *cursor, struct _Unwind_Control_Block *block,
			      uint32_t flags, struct _Unwind_Context *ret)
{
	ret->flags = flags;
	__builtin_memcpy(ret->r, cursor->r, sizeof(ret->r));
	ret->r[CLEW_BLOCK_SLOT] = (uint32_t)block;
	ret->cfa = cursor->r[CLEW_SP];
}

CLEW_INLINE void publish(struct _Unwind_Control_Block *block, const struct clew_plan *plan)
{
	block->unwinder.personality = (clew_personality *)plan->personality;
	block->function.start = plan->start;
	block->function.entry = plan->lsda;
	block->function.is_inline = plan->stride.has_inline_entry;
}

/** Calls the routine that is published. It moves the cursor to the caller or to a landing pad. */
static enum clew_reason ask(struct _Unwind_Control_Block *block, int state, struct clew_cursor *cursor)
{
	struct _Unwind_Context context;
	make_context(cursor, block, 0, &context);
	enum clew_reason reason =
		clew_call_with_vfp(state, block, &context, block->unwinder.personality, cursor->d);
	__builtin_memcpy(cursor->r, context.r, sizeof(context.r));
	cursor->is_interrupted = false;
	return reason;
}

/** Phase 1 in one frame that has a duty. If it is to go on, the cursor moves to the caller. */
static enum clew_reason search_frame(struct _Unwind_Control_Block *block, struct clew_cursor *cursor,
				     const struct clew_plan *plan)
{
	enum clew_reason reason = clew_answer_repeat(block, cursor, plan);
	if (reason == _URC_CONTINUE_UNWIND && clew_step(cursor, plan, true, NULL) != CLEW_OK)
		return _URC_FAILURE;
	if (reason)
		return reason;
	struct clew_question question;
	bool can_learn = clew_question_of(block, cursor, plan, &question);
	publish(block, plan);
	reason = ask(block, _US_VIRTUAL_UNWIND_FRAME, cursor);
	if (can_learn)
		clew_answer_learn(&question, plan, block, reason);
	return reason;
}

/** Phase 1, from a frame that has a duty. */
static bool find_handler(struct _Unwind_Control_Block *block, struct clew_cursor cursor,
			 struct clew_trail trail, struct clew_plan plan)
{
	enum clew_reason reason;
	while ((reason = search_frame(block, &cursor, &plan)) == _URC_CONTINUE_UNWIND &&
	       clew_step_to_duty(&cursor, &trail, CLEW_DUTY_CLEANUP, &plan) == CLEW_OK)
		;
	return reason == _URC_HANDLER_FOUND;
}

/** Moves the cursor to the plan's landing pad as its routine would. A selector of 0 is for a cleanup. */
CLEW_INLINE enum clew_reason go_to_pad(struct _Unwind_Control_Block *block, int selector,
				       struct clew_cursor *cursor, const struct clew_plan *plan)
{
	cursor->r[CLEW_EXCEPTION_SLOT] = (uintptr_t)block;
	cursor->r[CLEW_SELECTOR_SLOT] = (uintptr_t)selector;
	cursor->r[CLEW_PC] = plan->landing_pad | (cursor->r[CLEW_PC] & 1); // In the same instruction set.
	return selector || __cxa_begin_cleanup(block) ? _URC_INSTALL_CONTEXT : _URC_FAILURE;
}

/** Returns only if the routine's @p reason is to go on. */
CLEW_INLINE void obey(enum clew_reason reason, const struct clew_cursor *cursor)
{
	if (reason == _URC_INSTALL_CONTEXT)
		clew_cursor_install(cursor);
	if (reason != _URC_CONTINUE_UNWIND)
		abort();
}

/** Phase 2 in one frame that has a duty. If it returns, the cursor is in the caller. */
CLEW_INLINE void clean_frame(struct _Unwind_Control_Block *block, struct clew_cursor *cursor,
			     const struct clew_plan *plan)
{
	publish(block, plan);
	block->unwinder.call_site = cursor->r[CLEW_PC];
	int selector =
		block->barrier.sp == cursor->r[CLEW_SP] ? clew_answer_selector(block, cursor, plan) : 0;
	obey(selector || plan->stride.duty == CLEW_DUTY_CLEANUP
		     ? go_to_pad(block, selector, cursor, plan)
		     : ask(block, _US_UNWIND_FRAME_STARTING, cursor),
	     cursor);
}

/** Phase 2, up to the next landing pad. */
_Noreturn CLEW_INLINE void clean_frames(struct _Unwind_Control_Block *block, struct clew_cursor *cursor,
					struct clew_trail *trail)
{
	for (struct clew_plan plan; clew_step_to_duty(cursor, trail, CLEW_DUTY_NONE, &plan) == CLEW_OK;)
		clean_frame(block, cursor, &plan);
	abort();
}

/* Frames with nothing to do are walked once: phase 2 starts in the first frame that has a duty. */
enum clew_reason clew_enter_raise(struct _Unwind_Control_Block *block, struct clew_cursor *cursor)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_plan plan;
	if (clew_step_to_duty(cursor, &trail, CLEW_DUTY_NONE, &plan) != CLEW_OK ||
	    (clew_answer_repeat(block, cursor, &plan) != _URC_HANDLER_FOUND &&
	     !find_handler(block, *cursor, trail, plan)))
		return _URC_FAILURE;
	block->unwinder.stop = NULL;
	clean_frame(block, cursor, &plan);
	clean_frames(block, cursor, &trail);
}

/** Gives the registers that follow the frame's, in its caller or at its landing pad. */
static enum clew_reason force_frame(struct _Unwind_Control_Block *block, int state,
				    const struct clew_plan *plan, struct clew_cursor *cursor)
{
	block->unwinder.call_site = cursor->r[CLEW_PC];
	if (plan->stride.duty == CLEW_DUTY_ASK)
		return ask(block, state, cursor);
	if (plan->stride.duty == CLEW_DUTY_CLEANUP && (state & _US_ACTION_MASK) == _US_UNWIND_FRAME_STARTING)
		return go_to_pad(block, 0, cursor, plan);
	return clew_step(cursor, plan, true, NULL) == CLEW_OK ? _URC_CONTINUE_UNWIND : _URC_FAILURE;
}

/* As with libgcc, the stop function comes after the personality routine, and gets its state for actions. */
static enum clew_reason force(struct _Unwind_Control_Block *block, int action, struct clew_cursor *cursor)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	for (;; action = _US_UNWIND_FRAME_STARTING) {
		struct clew_plan plan;
		bool has_entry =
			clew_plan_find_with_duty(&trail, clew_cursor_address(cursor), &plan) == CLEW_OK;
		int state = action | _US_FORCE_UNWIND | (has_entry ? 0 : _US_END_OF_STACK);
		publish(block, &plan);
		struct _Unwind_Context context;
		make_context(cursor, block, CLEW_CONTEXT_KEEPS_VFP, &context);
		enum clew_reason reason =
			has_entry ? force_frame(block, state, &plan, cursor) : _URC_END_OF_STACK;
		context.cfa = cursor->r[CLEW_SP];
		if (block->unwinder.stop(CLEW_ABI_VERSION, state, block->class, block, &context,
					 block->unwinder.stop_argument) != _URC_OK)
			return _URC_FAILURE;
		if (reason == _URC_INSTALL_CONTEXT)
			clew_cursor_install(cursor);
		if (reason != _URC_CONTINUE_UNWIND)
			return has_entry ? _URC_FAILURE : _URC_END_OF_STACK;
	}
}

enum clew_reason clew_enter_forced_unwind(struct _Unwind_Control_Block *block, clew_stop_function *stop,
					  void *argument, struct clew_cursor *cursor)
{
	block->unwinder.stop = stop;
	block->unwinder.stop_argument = argument;
	return force(block, _US_UNWIND_FRAME_STARTING, cursor);
}

/** Leaves a frame whose cleanup has run, if it is known that its routine would do no more than that. */
CLEW_INLINE bool leave_cleaned_frame(struct clew_cursor *cursor, struct clew_trail *trail)
{
	unsigned begun;
	const struct clew_memo *memo = clew_memo_find(trail->memo, clew_cursor_address(cursor), &begun);
	if (!memo || CLEW_RACY(memo->stride.shortcut) != 1 + CLEW_DUTY_CLEANUP)
		return false;
	trail->memo = memo;
	return clew_memo_take(memo, begun, cursor);
}

/* A C++ cleanup gets here through __cxa_end_cleanup, so the return address says nothing. */
void clew_enter_resume(struct _Unwind_Control_Block *block, struct clew_cursor *cursor)
{
	cursor->r[CLEW_PC] = block->unwinder.call_site;
	if (block->unwinder.stop) {
		force(block, _US_UNWIND_FRAME_RESUME, cursor);
		abort();
	}
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	if (!leave_cleaned_frame(cursor, &trail))
		obey(ask(block, _US_UNWIND_FRAME_RESUME, cursor), cursor);
	clean_frames(block, cursor, &trail);
}

enum clew_reason clew_enter_rethrow(struct _Unwind_Control_Block *block, struct clew_cursor *cursor)
{
	return block->unwinder.stop ? force(block, _US_UNWIND_FRAME_STARTING, cursor)
				    : clew_enter_raise(block, cursor);
}

/* As with libgcc, the callback sees only frames that have an entry, and every walk ends in a failure. */
enum clew_reason clew_enter_trace(clew_trace_function *trace, void *argument, struct clew_cursor *cursor)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_own_stack stack;
	clew_stack_start(&stack, (uintptr_t)cursor);
	for (struct clew_plan plan; clew_plan_find(&trail, clew_cursor_address(cursor), &plan) == CLEW_OK;) {
		struct _Unwind_Control_Block block;
		publish(&block, &plan);
		struct _Unwind_Context context;
		make_context(cursor, &block, CLEW_CONTEXT_KEEPS_VFP, &context);
		if (trace(&context, argument) != _URC_OK || clew_step(cursor, &plan, true, &stack) != CLEW_OK)
			break;
	}
	return _URC_FAILURE;
}
