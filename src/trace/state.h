/* What the files that make up a trace share. */
#ifndef CLEW_TRACE_STATE_H
#define CLEW_TRACE_STATE_H

#include "trace/tasks.h"
#include "trace/waits.h"

struct clew_trace {
	struct clew_world world;
	struct clew_tasks tasks;
	struct clew_table kernel_notes;
	CLEW_VECTOR(struct clew_location)
	noted; /**< Those passed on, by note minus 1, if it follows waits. */
	struct clew_batch batch;
	struct clew_trace_counts counts;
	uint64_t now_ns, batches_taken;
	uint32_t awaited_pid;
	bool keeps_arguments, finds_containers, adopts_strangers, follows_waits;
	struct clew_wait_options waits;
	uint64_t last_loss_ns; /**< Up to this time, switches may have been dropped. */
	uint32_t blocked_label, runnable_label;
	struct clew_table labels; /**< By the hash of their texts. */
};

/** Returns NULL while the process's events are left out. */
struct clew_task *clew_trace_task(struct clew_trace *trace, uint32_t pid, uint32_t tid);

/** Appends the sample's notes to @p notes, innermost first. */
enum clew_verdict clew_trace_unwind(struct clew_trace *trace, struct clew_task *task,
				    const struct clew_sample *sample, clew_u32_vector *notes);

/** Adds a sample whose notes are the last in the batch. With no @p task, it belongs to no thread. */
void clew_trace_add(struct clew_trace *trace, struct clew_task *task, struct clew_batch_sample sample);

/** The number of the made-up frame @p text below the label @p parent, which may be 0. */
uint32_t clew_trace_label(struct clew_trace *trace, uint32_t parent, const char *text);

/* In waits.c, and only for a trace that follows waits. */

void clew_waits_begin_task(struct clew_trace *trace, struct clew_task *task, bool is_running);
void clew_waits_end_task(struct clew_trace *trace, struct clew_task *task, uint64_t time_ns);
/** Accounts for the task's time up to a CPU sample. Call it before that is unwound. */
void clew_waits_reach_sample(struct clew_trace *trace, struct clew_task *task,
			     const struct clew_sample *sample);
/** Fits the weight of a CPU sample, which is about to be added, to the task's exact running time. */
void clew_waits_weigh(struct clew_trace *trace, struct clew_task *task, struct clew_batch_sample *sample);

#endif
