/* What /proc tells of one thread. */
#ifndef CLEW_RECORD_PTRACE_TASK_STATE_H
#define CLEW_RECORD_PTRACE_TASK_STATE_H

#include "support/buffer.h"

/** The scheduler's counts. They stay the same for as long as a thread sleeps. */
struct clew_schedule {
	uint64_t run_ns, wait_ns;
	uint64_t turns; /**< How often it was given a CPU. */
};

struct clew_task_state {
	char name[16];
	char state; /**< 'R' if it runs or could, 'Z' if it has ended. */
	int cpu;    /**< Where it last ran. */
	uint32_t thread_count;
	uint64_t faults;
	bool is_private; /**< This process may not trace it. */
	uint64_t image;	 /**< Changes with exec. 0 in the middle of one, or of an exit. */
};

/** Opens /proc/TID/task/TID/NAME, which speaks of the thread alone. */
int clew_task_open(uint32_t tid, const char *name);

/** @param fd The thread's "schedstat". These return false if it is gone. */
bool clew_read_schedule(int fd, struct clew_schedule *ret);
bool clew_read_task_state(uint32_t tid, struct clew_task_state *ret);

/** A blocked thread's "syscall" file: up to six arguments, then the stack pointer and the pc. */
struct clew_blocked_call {
	uint64_t first_argument, second_argument, sp, pc;
};

/** Returns false if the thread runs. */
bool clew_read_blocked_call(uint32_t tid, struct clew_blocked_call *ret);

/** Sets of signals, with bit 0 for signal 1. */
struct clew_signal_sets {
	uint64_t pending, blocked, caught;
};

struct clew_signal_sets clew_read_signal_sets(uint32_t tid);

/** Replaces @p ret with the processes that the thread started. */
void clew_list_children(uint32_t tid, clew_u32_vector *ret);

#endif
