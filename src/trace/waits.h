/*
 * Turns context switches into samples of time off the CPU. Their stacks end in BLOCKED_TIME, with the waker
 * below it, or in RUNNABLE_TIME. Between the waits lies the thread's exact CPU time, to which the weights of
 * its CPU samples are fitted, so that the two add up to its lifetime.
 */
#ifndef CLEW_TRACE_WAITS_H
#define CLEW_TRACE_WAITS_H

#include "trace/thread_time.h"
#include "trace/trace.h"

struct clew_wait_options {
	uint64_t start_ns;
	uint32_t own_pid; /**< Its waits are left out. */
	uint16_t metric, cpu_metric;
	bool has_chosen_cpus; /**< Only waits that are seen to begin on one of them count. */
	bool weighs_cpu;      /**< There are CPU samples, from every CPU. */
	bool excludes_kernel; /**< They miss time in the kernel, which therefore is not given to them. */
};

/** The rest of this header needs it, and has no effect without it. */
void clew_trace_follow_waits(struct clew_trace *trace, struct clew_wait_options options);

/** Keeps a stack for the thread's waits to refer to. */
void clew_trace_hold_stack(struct clew_trace *trace, const struct clew_sample *sample, unsigned slot);

struct clew_switch_out {
	uint32_t pid, tid;
	uint64_t time_ns;
	bool is_runnable, is_left_out;
	bool is_repeat; /**< The stack has served other waits, and this one may share their sample. */
	bool has_slot;	/**< Otherwise it has any stack that was held since its last wait. */
	unsigned slot;
};

struct clew_switch_in {
	uint32_t pid, tid;
	uint64_t time_ns;
	uint64_t woken_ns; /**< 0 if unknown. */
	uint32_t waker_tid;
	const char *waker_name; /**< NULL for an interrupt. */
};

void clew_trace_switch_out(struct clew_trace *trace, const struct clew_switch_out *event);
void clew_trace_switch_in(struct clew_trace *trace, const struct clew_switch_in *event);

/** Says that switches before @p time_ns were dropped, so a thread may have run unseen. */
void clew_trace_doubt_switches(struct clew_trace *trace, uint64_t time_ns);

/** Says that a thread is blocked, which counts only if it has not switched since the start. */
void clew_trace_find_asleep(struct clew_trace *trace, uint32_t pid, uint32_t tid);

/**
 * Gives a blocked thread's wait the stack that it has now, unless that wait turns out to have ended before
 * @p clock's reading after the walk.
 */
void clew_trace_look_at(struct clew_trace *trace, const struct clew_sample *sample, uint64_t (*clock)(void));

struct clew_sleeper {
	uint32_t pid, tid;
	const struct clew_arch *arch; /**< NULL if its process has no code. */
	bool is_unknown;	      /**< It has not switched since the start, and may be running. */
};

typedef CLEW_VECTOR(struct clew_sleeper) clew_sleepers;

/** Replaces @p ret with the threads whose waits lack a stack. A wait is listed once. */
void clew_trace_list_sleepers(struct clew_trace *trace, clew_sleepers *ret);

/** Makes samples of the waits that have lasted @p least_ns by the trace's time. With 0, nothing is left. */
void clew_trace_settle(struct clew_trace *trace, uint64_t least_ns);

#endif
