/* The two phases of an exception, forced unwinding and _Unwind_Backtrace. */
#include <stdlib.h>

#include "runtime/answers.h"
#include "runtime/step.h"

/** As libgcc has it, which may finish what was started here. */
CLEW_INLINE uintptr_t frame_identity(const struct clew_cursor *cursor)
{
	return cursor->r[CLEW_SP] - cursor->is_interrupted;
}

CLEW_INLINE enum clew_reason ask(struct _Unwind_Exception *exception, int actions,
				 struct _Unwind_Context *context, const struct clew_plan *plan)
{
	clew_context_publish(context, plan);
	return ((clew_personality *)plan->personality)(CLEW_ABI_VERSION, actions, exception->class, exception,
						       context);
}

_Noreturn CLEW_INLINE void land(struct clew_cursor *cursor, const struct clew_plan *plan,
				uintptr_t landing_pad)
{
	cursor->r[CLEW_PC] = landing_pad;
	cursor->r[CLEW_SP] += plan->arguments_size;
	clew_cursor_install(cursor);
}

/** Enters the plan's landing pad as its personality routine would. */
_Noreturn CLEW_INLINE void land_with(struct _Unwind_Exception *exception, int selector,
				     struct clew_cursor *cursor, const struct clew_plan *plan)
{
	cursor->r[CLEW_EXCEPTION_SLOT] = (uintptr_t)exception;
	cursor->r[CLEW_SELECTOR_SLOT] = (uintptr_t)selector;
	land(cursor, plan, plan->landing_pad);
}

static bool is_end_of_stack(enum clew_outcome outcome)
{
	return outcome == CLEW_NOT_COVERED || outcome == CLEW_UNMAPPED;
}

/** Phase 1 in one frame that has a duty. */
CLEW_INLINE enum clew_reason search_frame(struct _Unwind_Exception *exception,
					  struct _Unwind_Context *context, const struct clew_plan *plan)
{
	enum clew_reason reason = clew_answer_repeat(exception, &context->cursor, plan);
	if (CLEW_LIKELY(reason))
		return reason;
	struct clew_question question;
	reason = ask(exception, _UA_SEARCH_PHASE, context, plan);
	if (clew_question_of(exception, &context->cursor, plan, &question))
		clew_answer_learn(&question, plan, exception, reason);
	return reason == _URC_HANDLER_FOUND || reason == _URC_CONTINUE_UNWIND ? reason
									      : _URC_FATAL_PHASE1_ERROR;
}

/** Phase 1, from the caller of the frame at @p cursor on. Gives the identity of the handler's frame. */
static enum clew_reason search_callers(struct _Unwind_Exception *exception, const struct clew_cursor *cursor,
				       struct clew_trail trail, const struct clew_plan *first, uintptr_t *ret)
{
	struct _Unwind_Context context;
	context.cursor = *cursor;
	struct clew_plan plan;
	for (const struct clew_plan *last = first;; last = &plan) {
		enum clew_outcome outcome = clew_step(&context.cursor, last, true, NULL);
		if (outcome == CLEW_OK)
			outcome = clew_step_to_duty(&context.cursor, &trail, CLEW_DUTY_CLEANUP, &plan);
		if (outcome != CLEW_OK)
			return is_end_of_stack(outcome) ? _URC_END_OF_STACK : _URC_FATAL_PHASE1_ERROR;
		*ret = frame_identity(&context.cursor);
		enum clew_reason reason = search_frame(exception, &context, &plan);
		if (reason != _URC_CONTINUE_UNWIND)
			return reason;
	}
}

/** Phase 2 in one frame that has a duty. Returns true to go on, and false on failure. */
CLEW_INLINE bool clean_frame(struct _Unwind_Exception *exception, struct _Unwind_Context *context,
			     const struct clew_plan *plan)
{
	struct clew_cursor *cursor = &context->cursor;
	bool is_handler = frame_identity(cursor) == exception->private_2;
	int selector = is_handler ? clew_answer_selector(exception, cursor, plan) : 0;
	if (is_handler ? selector : plan->stride.duty == CLEW_DUTY_CLEANUP)
		land_with(exception, selector, cursor, plan);
	enum clew_reason reason =
		ask(exception, _UA_CLEANUP_PHASE | (is_handler ? _UA_HANDLER_FRAME : 0), context, plan);
	if (reason == _URC_INSTALL_CONTEXT)
		land(cursor, plan, context->ip);
	return reason == _URC_CONTINUE_UNWIND && !is_handler &&
	       clew_step(cursor, plan, true, NULL) == CLEW_OK;
}

/** Phase 2, up to the next landing pad. Returns only on failure. */
CLEW_INLINE void clean_frames(struct _Unwind_Exception *exception, struct _Unwind_Context *context,
			      struct clew_trail *trail)
{
	struct clew_plan plan;
	while (clew_step_to_duty(&context->cursor, trail, CLEW_DUTY_NONE, &plan) == CLEW_OK &&
	       clean_frame(exception, context, &plan))
		;
}

/* Frames with nothing to do are walked once: phase 2 starts in the first frame that has a duty. */
enum clew_reason clew_enter_raise(struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_plan plan;
	enum clew_outcome outcome = clew_step_to_duty(&context->cursor, &trail, CLEW_DUTY_NONE, &plan);
	if (outcome != CLEW_OK)
		return is_end_of_stack(outcome) ? _URC_END_OF_STACK : _URC_FATAL_PHASE1_ERROR;

	uintptr_t handler = frame_identity(&context->cursor);
	enum clew_reason reason = search_frame(exception, context, &plan);
	if (reason == _URC_CONTINUE_UNWIND)
		reason = search_callers(exception, &context->cursor, trail, &plan, &handler);
	if (reason != _URC_HANDLER_FOUND)
		return reason;

	exception->private_1 = 0;
	exception->private_2 = handler;
	if (clean_frame(exception, context, &plan))
		clean_frames(exception, context, &trail);
	return _URC_FATAL_PHASE2_ERROR;
}

/** Returns on failure, or if the stop function lets the end of the stack pass. */
static enum clew_reason force(struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	const int actions = _UA_FORCE_UNWIND | _UA_CLEANUP_PHASE;
	clew_stop_function *stop = (clew_stop_function *)exception->private_1;
	void *argument = (void *)exception->private_2;
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	for (;;) {
		struct clew_plan plan;
		enum clew_outcome outcome =
			clew_plan_find_with_duty(&trail, clew_cursor_address(&context->cursor), &plan);
		if (outcome == CLEW_MALFORMED)
			return _URC_FATAL_PHASE2_ERROR;
		clew_context_publish(context, &plan);
		if (stop(CLEW_ABI_VERSION, actions | (outcome == CLEW_OK ? 0 : _UA_END_OF_STACK),
			 exception->class, exception, context, argument) != _URC_NO_REASON)
			return _URC_FATAL_PHASE2_ERROR;
		if (outcome != CLEW_OK)
			return _URC_END_OF_STACK;
		if (plan.stride.duty == CLEW_DUTY_CLEANUP)
			land_with(exception, 0, &context->cursor, &plan);
		enum clew_reason reason = plan.stride.duty == CLEW_DUTY_ASK
						  ? ask(exception, actions, context, &plan)
						  : _URC_CONTINUE_UNWIND;
		if (reason == _URC_INSTALL_CONTEXT)
			land(&context->cursor, &plan, context->ip);
		if (reason != _URC_CONTINUE_UNWIND ||
		    clew_step(&context->cursor, &plan, true, NULL) != CLEW_OK)
			return _URC_FATAL_PHASE2_ERROR;
	}
}

enum clew_reason clew_enter_forced_unwind(struct _Unwind_Exception *exception, clew_stop_function *stop,
					  void *argument, struct _Unwind_Context *context)
{
	exception->private_1 = (uintptr_t)stop;
	exception->private_2 = (uintptr_t)argument;
	return force(exception, context);
}

void clew_enter_resume(struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	if (CLEW_UNLIKELY(exception->private_1)) {
		force(exception, context);
	} else {
		struct clew_trail trail;
		clew_trail_start(&trail, true);
		clean_frames(exception, context, &trail);
	}
	abort();
}

enum clew_reason clew_enter_rethrow(struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	if (CLEW_UNLIKELY(exception->private_1))
		clew_enter_resume(exception, context);
	return clew_enter_raise(exception, context);
}

/* As with libgcc, the last frame that the callback sees has no table, and after a root its pc is 0. */
enum clew_reason clew_enter_trace(clew_trace_function *trace, void *argument, struct _Unwind_Context *context)
{
	struct clew_trail trail;
	clew_trail_start(&trail, true);
	struct clew_own_stack stack;
	clew_stack_start(&stack, (uintptr_t)context);
	for (;;) {
		struct clew_plan plan;
		enum clew_outcome outcome =
			clew_plan_find(&trail, clew_cursor_address(&context->cursor), &plan);
		clew_context_publish(context, &plan);
		if (outcome == CLEW_MALFORMED || trace(context, argument) != _URC_NO_REASON)
			return _URC_FATAL_PHASE1_ERROR;
		if (outcome != CLEW_OK)
			return _URC_END_OF_STACK;
		if (clew_step(&context->cursor, &plan, true, &stack) != CLEW_OK)
			return _URC_FATAL_PHASE1_ERROR;
	}
}
