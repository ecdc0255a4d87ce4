/*
 * Stopping one thread for a moment. It is traced only from its interruption to its release, so its signals,
 * its children and its end are otherwise its own affair, and it runs on if this process dies.
 */
#ifndef CLEW_RECORD_PTRACE_TRACEE_H
#define CLEW_RECORD_PTRACE_TRACEE_H

#include "record/ptrace/transfer.h"

enum clew_tracee_state {
	CLEW_TRACEE_FREE,
	CLEW_TRACEE_INTERRUPTED,
	CLEW_TRACEE_STOPPED,
	CLEW_TRACEE_RESUMING_TRANSFER,
	CLEW_TRACEE_IN_TRANSFER,
};

/** Starts as zeros with the first three set. */
struct clew_tracee {
	uint32_t pid, tid;
	bool is_awaited; /**< It is this process's child, and its exit status is for someone else. */

	enum clew_tracee_state state;
	struct clew_user_registers registers; /**< While it is stopped. */
	bool ends_transfer;		      /**< This is its second stop since it was interrupted. */
	bool lost_privileges;		      /**< It started a setuid program while traced, beyond repair. */

	uint32_t present_tid; /**< exec gives a thread its process's id. */
	int signal;
	bool has_called_exec, is_hurried;
	struct clew_transfer transfer;
};

/** Call it first, and before any thread starts. It blocks SIGCHLD, which tells of stops. */
void clew_become_tracer(void);

/** On failure, errno says why. */
bool clew_tracee_interrupt(struct clew_tracee *tracee);

/** For when a signal handler has jumped out of clew_tracee_interrupt(). Returns whether that had effect. */
bool clew_tracee_recover(struct clew_tracee *tracee);

/** Spins while one that was interrupted on another @p cpu stops, which is quicker than sleeping. */
void clew_tracee_watch(struct clew_tracee *tracee, int cpu);

/** Attends to it without waiting, and returns whether it is stopped. */
bool clew_tracee_poll(struct clew_tracee *tracee);

/** The same for up to @p timeout_ns. A thread in an uninterruptible sleep does not stop. */
bool clew_tracee_await(struct clew_tracee *tracee, uint64_t timeout_ns);

/** Lets a stopped thread run on. If it has a transfer to finish, it is not free yet, and stops again. */
void clew_tracee_release(struct clew_tracee *tracee);

/** Call it now and then while a stop is overdue: it finds out if the thread has been replaced by exec. */
void clew_tracee_check(struct clew_tracee *tracee);

/** Releases it from any state, cutting a transfer short if that goes on for long. */
void clew_tracee_let_go(struct clew_tracee *tracee);

#endif
