/* The two phases of an exception, forced unwinding and _Unwind_Backtrace. */
#include <stdlib.h>

#include "runtime/ehabi/abi.h"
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

/** Phase 1, from a frame that has a duty. */
static bool find_handler(struct _Unwind_Control_Block *block, struct clew_cursor cursor,
			 struct clew_trail trail, struct clew_plan plan)
{
	enum clew_reason reason;
	do {
		publish(block, &plan);
		reason = ask(block, _US_VIRTUAL_UNWIND_FRAME, &cursor);
	} while (reason == _URC_CONTINUE_UNWIND &&
		 clew_step_to_duty(&cursor, &trail, CLEW_DUTY_NONE, &plan) == CLEW_OK);
	return reason == _URC_HANDLER_FOUND;
}

/** Phase 2 in the frame that is published, and then up to the next landing pad. */
static _Noreturn void clean_frames(struct _Unwind_Control_Block *block, int state, struct clew_cursor *cursor,
				   struct clew_trail *trail)
{
	for (struct clew_plan plan;; state = _US_UNWIND_FRAME_STARTING) {
		block->unwinder.call_site = cursor->r[CLEW_PC];
		enum clew_reason reason = ask(block, state, cursor);
		if (reason == _URC_INSTALL_CONTEXT)
			clew_cursor_install(cursor);
		if (reason != _URC_CONTINUE_UNWIND ||
		    clew_step_to_duty(cursor, trail, CLEW_DUTY_NONE, &plan) != CLEW_OK)
			abort();
		publish(block, &plan);
	}
}

/* Frames with nothing to do are walked once: phase 2 starts in the first frame that has a duty. */
enum clew_reason clew_enter_raise(struct _Unwind_Control_Block *block, struct clew_cursor *cursor)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_plan plan;
	if (clew_step_to_duty(cursor, &trail, CLEW_DUTY_NONE, &plan) != CLEW_OK ||
	    !find_handler(block, *cursor, trail, plan))
		return _URC_FAILURE;
	block->unwinder.stop = NULL;
	publish(block, &plan);
	clean_frames(block, _US_UNWIND_FRAME_STARTING, cursor, &trail);
}

/** Gives the registers that follow the frame's, in its caller or at its landing pad. */
static enum clew_reason force_frame(struct _Unwind_Control_Block *block, int state,
				    const struct clew_plan *plan, struct clew_cursor *cursor)
{
	block->unwinder.call_site = cursor->r[CLEW_PC];
	if (plan->stride.duty != CLEW_DUTY_NONE)
		return ask(block, state, cursor);
	return clew_step(cursor, plan, true, NULL) == CLEW_OK ? _URC_CONTINUE_UNWIND : _URC_FAILURE;
}

/* As with libgcc, the stop function comes after the personality routine, and gets its state for actions. */
static enum clew_reason force(struct _Unwind_Control_Block *block, int action, struct clew_cursor *cursor)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	for (;; action = _US_UNWIND_FRAME_STARTING) {
		struct clew_plan plan;
		bool has_entry = clew_plan_find(&trail, clew_cursor_address(cursor), &plan) == CLEW_OK;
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
	clean_frames(block, _US_UNWIND_FRAME_RESUME, cursor, &trail);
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
