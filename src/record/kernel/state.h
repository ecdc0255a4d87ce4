/* What the files of the kernel sampler share. */
#ifndef CLEW_RECORD_KERNEL_STATE_H
#define CLEW_RECORD_KERNEL_STATE_H

#include "record/bpf_sampler.h"
#include "record/cgroup.h"
#include "record/perf_events.h"
#include "record/ptrace/remote_memory.h"
#include "record/request.h"
#include "record/sampler.h"
#include "record/side_queue.h"
#include "trace/waits.h"

enum {
	CLEW_SIDE_RING_SIZE = 512 << 10,
	CLEW_SMALLEST_SAMPLE_RING = 128 << 10,
	CLEW_ROLL_CALL_INTERVAL_NS = 100 * 1000 * 1000,
};

enum clew_feed_kind {
	CLEW_FEED_CPU,
	CLEW_FEED_WAIT_STACKS,
	CLEW_FEED_COUNTER,
	CLEW_FEED_TRACEPOINT,
	CLEW_FEED_PROBE,
};

/** One kind of perf event, and what its samples mean. */
struct clew_feed {
	enum clew_feed_kind kind;
	const struct clew_trigger *trigger; /**< NULL for the first two kinds. */
	uint16_t metric;
	double weight;
	struct clew_perf_events events;
	struct clew_table first_events; /**< By thread and CPU. */
};

struct clew_next_sample {
	uint64_t time_ns;
	struct clew_bytes record; /**< No bytes once the ring's round is over. */
};

struct clew_kernel_sampler {
	struct clew_sampler sampler;
	const struct clew_record_request *request;
	struct clew_bpf *bpf;
	struct clew_cgroup *own_cgroup;
	char *cgroup_folder;	  /**< Of the cgroup that events are on, or NULL. */
	struct clew_table strays; /**< Processes that have left that, and have events of their own. */
	clew_u32_vector doubtful; /**< Processes whose own events may have ended before they have. */
	uint64_t next_roll_call_ns;
	struct clew_kallsyms *kernel_list;
	CLEW_VECTOR(struct clew_feed) feeds;
	struct clew_table feed_by_event; /**< The index, plus 1. It is empty if there is only one feed. */
	struct clew_perf_events side;
	/* A full ring drops any record, so those that later samples depend on have rings of their own. */
	clew_perf_rings sample_rings, side_rings;
	struct clew_wait_options waits;
	bool may_sample_twice;
	bool probes_miss_children;

	CLEW_VECTOR(struct clew_next_sample) next_samples; /**< By CPU. */
	struct clew_side_queue queue;
	bool is_quiet; /**< The last drain found no side records. */
	clew_buffer payload;
	struct clew_remote_memory remote;
	uint32_t own_pid;
	uint64_t reported_losses, throttles;
	uint64_t overflows, known_switch_losses; /**< The first is of the side rings. */
	uint64_t start_ns, next_settling_ns, stop_ns;
};

/** With BPF, these are not opened for each CPU and thread. */
static inline bool clew_feed_is_hook(const struct clew_kernel_sampler *self, const struct clew_feed *feed)
{
	return self->bpf && (feed->kind == CLEW_FEED_TRACEPOINT || feed->kind == CLEW_FEED_PROBE);
}

/** Makes the feeds and the metrics that the request asks for. It opens nothing. */
CLEW_MUST_USE struct clew_error *clew_kernel_describe_feeds(struct clew_kernel_sampler *self);

/** Call it before BPF is loaded. Returns whether CPU samples will come from a cgroup with others too. */
bool clew_kernel_choose_shared_cgroup(struct clew_kernel_sampler *self);

/** Opens the events and maps their rings. */
CLEW_MUST_USE struct clew_error *clew_kernel_open(struct clew_kernel_sampler *self, uint32_t child);

void clew_kernel_enable(struct clew_kernel_sampler *self);

/**
 * Gives a running process new events of its own.
 * @param of_cgroup In place of the cgroup's, or else of those that it has lost.
 */
CLEW_MUST_USE struct clew_error *clew_kernel_open_stray(struct clew_kernel_sampler *self, uint32_t pid,
							bool of_cgroup);
/** Finds the processes that need those. */
void clew_kernel_follow_strays(struct clew_kernel_sampler *self, struct clew_trace *trace);

/** Gives the trace what the rings hold. */
void clew_kernel_read(struct clew_kernel_sampler *self, struct clew_trace *trace);

/** Tells the trace of the threads that are asleep at the start. */
void clew_kernel_find_sleepers(struct clew_kernel_sampler *self, struct clew_trace *trace);
/** Asks /proc for the stacks of blocked threads of which the kernel gave none. */
void clew_kernel_look_at_sleepers(struct clew_kernel_sampler *self, struct clew_trace *trace);
/** @param sample Has a blocked thread's registers. */
void clew_kernel_look_at(struct clew_kernel_sampler *self, struct clew_trace *trace,
			 struct clew_sample *sample);

#endif
