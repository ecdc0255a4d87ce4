/* The threads that are traced at one moment. Each is let go as soon as it has stopped and been looked at. */
#ifndef CLEW_RECORD_PTRACE_HOLD_H
#define CLEW_RECORD_PTRACE_HOLD_H

#include "record/ptrace/tracee.h"

/** Starts as zeros with the first three set. Either function may be NULL. */
struct clew_hold {
	void (*stopped)(void *context, struct clew_tracee *tracee);
	void (*freed)(void *context, struct clew_tracee *tracee); /**< It may have ended without a stop. */
	void *context;
	CLEW_VECTOR(struct clew_tracee *) tracees;
};

/** Call it first, and before any thread starts. It blocks SIGCHLD, and takes it over. */
void clew_become_tracer(void);

/** Interrupts a free thread, which must stay in place until it is free again. On failure, errno says why. */
bool clew_hold_add(struct clew_hold *hold, struct clew_tracee *tracee);

/** Gives the thread just added, which last ran on @p cpu, a moment to stop. Attends to the newest. */
void clew_hold_await_last(struct clew_hold *hold, int cpu);

/** Call it after adding threads, and whenever SIGCHLD arrives. It does not wait. */
void clew_hold_attend(struct clew_hold *hold);

/** Call it now and then, because nothing tells when exec replaces a thread. */
void clew_hold_check(struct clew_hold *hold);

/** Waits for those that will soon be free. */
void clew_hold_settle(struct clew_hold *hold);

/** Frees all but those in an uninterruptible sleep, which exit lets go of. It may cut a transfer short. */
void clew_hold_finish(struct clew_hold *hold);

static inline void clew_hold_cleanup(struct clew_hold *hold)
{
	CLEW_RELEASE(&hold->tracees);
}

#endif
