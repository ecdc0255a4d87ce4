/* A walk of this thread's stack that neither locks nor faults. */
#ifndef CLEW_RUNTIME_BACKTRACE_H
#define CLEW_RUNTIME_BACKTRACE_H

#include "base/verdict.h"
#include "runtime/plan.h"

struct clew_tracer {
	struct clew_cursor *cursor;
	struct clew_trail trail;
	struct clew_own_stack stack;
	enum clew_verdict verdict; /**< Set when it ends. */
	bool needs_all_registers;  /**< It ended because its cursor was partial. */
};

/** The cursor may be on another stack than the caller is. */
void clew_tracer_start(struct clew_tracer *tracer, struct clew_cursor *cursor);

/** Moves to the caller, or returns false with the verdict. */
bool clew_tracer_step(struct clew_tracer *tracer);

/** Whether @p pc can be a return address. It may be anything. */
bool clew_may_be_return_address(uintptr_t pc);

/* What the assembly entry points call. */
int clew_enter_libc_backtrace(void **frames, int capacity, struct clew_cursor *cursor);
size_t clew_enter_backtrace(void **frames, size_t capacity, enum clew_verdict *verdict,
			    struct clew_cursor *cursor);
void clew_enter_print(int fd, const void *context, struct clew_cursor *cursor);

#endif
