/* The perf events of one kind: one for each CPU and each thread or cgroup that is watched. */
#ifndef CLEW_RECORD_PERF_EVENTS_H
#define CLEW_RECORD_PERF_EVENTS_H

#include "record/perf_ring.h"

struct clew_perf_target {
	int id; /**< A thread, or a cgroup's descriptor. */
	bool is_cgroup;
};

struct clew_perf_event {
	int fd, cpu;
};

/** Starts as zeros, with the attributes and the program set. */
struct clew_perf_events {
	struct perf_event_attr attr;
	int bpf_program; /**< Takes the samples instead of the rings, unless it is -1. */
	CLEW_VECTOR(struct clew_perf_event) all;
	size_t routed_count;			  /**< Of those that write to their CPU's ring already. */
	CLEW_VECTOR(struct clew_perf_ring) rings; /**< By CPU. */
};

void clew_perf_events_cleanup(struct clew_perf_events *events);

/* On failure of these two, errno says why. */

/** Opens them, disabled, on every CPU. Attributes that an older kernel lacks are dropped. */
bool clew_perf_events_open(struct clew_perf_events *events, struct clew_perf_target target);

/** Sends the records of those opened so far to one ring a CPU, of @p ring_size bytes. */
bool clew_perf_events_route(struct clew_perf_events *events, size_t ring_size);

/** Unmaps the rings, so that routing can start again with smaller ones. */
void clew_perf_events_unroute(struct clew_perf_events *events);

/** Makes an ioctl without argument on each. */
void clew_perf_events_control(const struct clew_perf_events *events, unsigned long request);

struct clew_perf_counts {
	uint64_t running_ns, lost;
};

/** Sums over all of them, and over the events that children inherited. */
struct clew_perf_counts clew_perf_events_read(const struct clew_perf_events *events);

#endif
