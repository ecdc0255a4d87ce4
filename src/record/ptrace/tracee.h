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
	bool has_stopped;
	bool ends_transfer;   /**< This is its second stop since it was interrupted. */
	bool is_privileged;   /**< It started a setuid program while traced, and is now doing so again. */
	bool lost_privileges; /**< That could not be arranged. */

	uint32_t present_tid; /**< exec gives a thread its process's id. */
	int signal;
	bool has_called_exec, is_hurried;
	struct clew_transfer transfer;
};

/** On failure, errno says why. */
bool clew_tracee_interrupt(struct clew_tracee *tracee);

/** Sets it free if it has ended. Async-signal-safe. */
void clew_tracee_bury(struct clew_tracee *tracee);

bool clew_tracee_has_news(const struct clew_tracee *tracee);

/** Attends to it without waiting, and returns whether it is stopped. */
bool clew_tracee_poll(struct clew_tracee *tracee);

/** Lets a stopped thread run on. If it has a transfer to finish, it is not free yet, and stops again. */
void clew_tracee_release(struct clew_tracee *tracee);

/** Sets it free if exec has replaced it. */
void clew_tracee_check(struct clew_tracee *tracee);

/** Cuts its transfer short after all, if it has one. */
void clew_tracee_hurry(struct clew_tracee *tracee);

#endif
