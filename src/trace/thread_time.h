/* Where one thread's time has gone since it was last accounted for. */
#ifndef CLEW_TRACE_THREAD_TIME_H
#define CLEW_TRACE_THREAD_TIME_H

#include "support/vector.h"

enum {
	CLEW_WAIT_SLOTS = 8,
	CLEW_NO_WAIT_SLOT = CLEW_WAIT_SLOTS, /**< It stays empty. */
	CLEW_LAST_CPU_SLOT,		     /**< For the time after a thread's last CPU sample. */
	CLEW_HELD_STACKS
};

enum clew_thread_phase {
	CLEW_PHASE_UNKNOWN, /**< It was there at the start, and has not been heard of since. */
	CLEW_PHASE_RUNNING,
	CLEW_PHASE_BLOCKED,
	CLEW_PHASE_RUNNABLE,
	CLEW_PHASE_LEFT_OUT, /**< In a wait that is not recorded. */
	CLEW_PHASE_ENDED,
};

/** Waits in quick succession that become one sample. */
struct clew_wait_sum {
	uint64_t start_ns, total_ns;
	uint32_t label;
};

struct clew_held_stack {
	clew_u32_vector notes;
	uint8_t verdict;
	struct clew_wait_sum blocked, runnable;
};

struct clew_thread_time {
	enum clew_thread_phase phase;
	uint64_t since_ns;
	uint64_t unsampled_ns; /**< On a CPU, and not in any sample's weight yet. */
	uint64_t waker_key;
	uint32_t waker_label; /**< Of the last thread that woke it. */
	/* Of the present wait: */
	unsigned slot;
	bool is_repeat;
	uint64_t looked_ns; /**< When its stack was looked for from outside, or 0. */
	struct clew_held_stack stacks[CLEW_HELD_STACKS];
};

static inline void clew_thread_time_destroy(struct clew_thread_time *time)
{
	for (size_t slot = 0; time && slot < CLEW_COUNT(time->stacks); slot++)
		CLEW_RELEASE(&time->stacks[slot].notes);
	free(time);
}

#endif
