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

enum {
	CLEW_LONGEST_TASK_PATH = 64
};

/** Fills in and returns @p path: the link to one of the thread's descriptors. */
char *clew_descriptor_path(char path[static CLEW_LONGEST_TASK_PATH], uint32_t tid, uint64_t fd);

/** Opens /proc/TID/task/TID/NAME, which speaks of the thread alone. */
int clew_task_open(uint32_t tid, const char *name);

/*
 * Opening takes longer than reading. So where one of these gets a @p kept that is not NULL, it leaves its
 * file open there, as long as descriptors are plenty. That starts as -1.
 */

/** These two return false if the thread is gone. */
bool clew_read_schedule(uint32_t tid, int *kept, struct clew_schedule *ret);
bool clew_reread_task_state(uint32_t tid, int *kept, struct clew_task_state *ret);

static inline bool clew_read_task_state(uint32_t tid, struct clew_task_state *ret)
{
	return clew_reread_task_state(tid, NULL, ret);
}

/** Replaces @p ret with the processes that the thread started. */
void clew_list_children(uint32_t tid, int *kept, clew_u32_vector *ret);

/** Where a blocked thread left its own code. */
struct clew_blocked_call {
	uint64_t sp, pc;
};

/** Returns false if the thread runs. */
bool clew_read_blocked_call(uint32_t tid, struct clew_blocked_call *ret);

/** Sets of signals, with bit 0 for signal 1. */
struct clew_signal_sets {
	uint64_t pending, blocked, caught;
};

struct clew_signal_sets clew_read_signal_sets(uint32_t tid);

#endif
