/* The one pipeline from raw events, given in the order of their times, to batches of unwound samples. */
#ifndef CLEW_TRACE_TRACE_H
#define CLEW_TRACE_TRACE_H

#include "trace/batch.h"
#include "trace/binary_store.h"
#include "trace/go.h"

struct clew_trace_options {
	struct clew_store_options files;
	bool keeps_arguments; /**< Command lines can hold secrets. */
	bool finds_containers;
};

struct clew_sample {
	uint32_t pid, tid;
	uint64_t time_ns;
	uint16_t metric;
	double weight;
	const uint64_t *kernel_frames; /**< Innermost first. */
	size_t kernel_count;
	const struct clew_arch *arch; /**< NULL if the thread has no user registers. */
	struct clew_registers registers;
	struct clew_stack_copy stack;
	struct clew_memory *memory;  /**< If set, it is read in place of the copy. */
	bool is_unwound;	     /**< The kernel walked the user stack, or only the pc is known. */
	const uint64_t *user_frames; /**< Of such a sample, innermost first. */
	size_t user_count;
	const clew_buffer *payload; /**< Set if its metric has fields. */
	bool is_traced;		    /**< It comes from a tracepoint. */
	struct clew_goroutine goroutine;
	bool is_in_exec; /**< The registers may belong to an image that is gone. */
	bool lacks_copy; /**< The kernel could copy nothing: the stack is gone, or its newest page is not
			    there yet. */
};

struct clew_trace_counts {
	uint64_t samples, whole;
};

struct clew_trace;

struct clew_trace *clew_trace_create(struct clew_trace_options options);
/** Batches point into the trace, so name them first. */
void clew_trace_destroy(struct clew_trace *trace);
CLEW_DEFINE_CLEANUP(trace)

/** Learns a running process's threads, names and mappings from /proc. */
void clew_trace_adopt(struct clew_trace *trace, uint32_t pid);
/** The same for a process whose events have been missed for a while, in which it may have called exec. */
void clew_trace_adopt_again(struct clew_trace *trace, uint32_t pid);
/** Whether the process has been seen to start or to run, and not to end. */
bool clew_trace_is_alive(const struct clew_trace *trace, uint32_t pid);
/** The time of its start or of its last sample, or 0. */
uint64_t clew_trace_last_seen(const struct clew_trace *trace, uint32_t pid);
/** Says that a process has ended, although the news of that may still come. */
void clew_trace_lose(struct clew_trace *trace, uint32_t pid);
/** Replaces @p ret with the processes that have not been seen to end, nor been seen since that time. */
void clew_trace_list_processes(const struct clew_trace *trace, uint64_t seen_before_ns, clew_u32_vector *ret);
/** From now on, adopts any process that an event names and whose start was not seen. */
void clew_trace_adopt_strangers(struct clew_trace *trace);
/** Leaves out a process's samples until it calls exec: till then it runs the recorder's own code. */
void clew_trace_await_exec(struct clew_trace *trace, uint32_t pid);

/** Says that all events before @p time_ns have been given. Forks and execs take it as their time. */
void clew_trace_advance(struct clew_trace *trace, uint64_t time_ns);

void clew_trace_fork(struct clew_trace *trace, uint32_t pid, uint32_t tid, uint32_t parent_pid,
		     uint32_t parent_tid);
void clew_trace_exec(struct clew_trace *trace, uint32_t pid, const char *name);
void clew_trace_rename(struct clew_trace *trace, uint32_t pid, uint32_t tid, const char *name);
void clew_trace_map(struct clew_trace *trace, const struct clew_mapping *mapping);
/** Mappings have gone untold, so those that are known may be out of date. */
void clew_trace_doubt_mappings(struct clew_trace *trace);
void clew_trace_exit(struct clew_trace *trace, uint32_t tid, uint64_t time_ns);
enum clew_verdict clew_trace_sample(struct clew_trace *trace, const struct clew_sample *sample);
/** Keeps a metric's total right when the kernel has dropped samples of that weight. */
void clew_trace_add_lost(struct clew_trace *trace, uint16_t metric, double weight);
/** The user frames of the last sample that was walked. */
const struct clew_walk *clew_trace_last_walk(const struct clew_trace *trace);

/** A sentence for the recording's summary and its file. */
CLEW_PRINTF(2, 3) void clew_trace_warn(struct clew_trace *trace, const char *format, ...);

/** Hands over what has come since the last call. The caller cleans it up. */
struct clew_batch clew_trace_take(struct clew_trace *trace);
struct clew_trace_counts clew_trace_counts(const struct clew_trace *trace);

#endif
