/* The perf events of one kind: one for each CPU and each thread or cgroup that is watched. */
#ifndef CLEW_RECORD_PERF_EVENTS_H
#define CLEW_RECORD_PERF_EVENTS_H

#include "record/bpf/records.h"
#include "record/perf_ring.h"

enum {
	CLEW_ALL_TASKS = -1
};

struct clew_perf_target {
	int id; /**< A thread, CLEW_ALL_TASKS, or a cgroup's descriptor. */
	bool is_cgroup;
};

struct clew_perf_event {
	int fd, cpu;
	int link; /**< Of a hook, else -1. */
};

/** Starts as zeros, with the attributes and the program set. */
struct clew_perf_events {
	struct perf_event_attr attr;
	int bpf_program;    /**< Takes the samples instead of the rings, unless it is -1. */
	bool are_on_cgroup; /**< Those of the first target. */
	CLEW_VECTOR(struct clew_perf_event) all;
	size_t routed; /**< How many of them have their rings. */
};

typedef CLEW_VECTOR(struct clew_perf_ring) clew_perf_rings; /**< By CPU. */

void clew_perf_events_cleanup(struct clew_perf_events *events);
void clew_perf_rings_cleanup(clew_perf_rings *rings);

/* On failure of these three, errno says why. */

/**
 * Opens them, disabled, on each of @p cpus, or on all if that is empty. Attributes that an older kernel
 * lacks are dropped.
 */
bool clew_perf_events_open(struct clew_perf_events *events, struct clew_perf_target target,
			   const clew_u32_vector *cpus);

/**
 * Opens a single event, to hang the program on its tracepoint or probe: that then runs on every CPU. The
 * event's id is added to the cookie.
 */
bool clew_perf_events_hook(struct clew_perf_events *events, struct clew_perf_target target,
			   union clew_bpf_cookie cookie);

/** Sends their records to one ring a CPU, making those that are missing with @p ring_size bytes. */
bool clew_perf_events_route(struct clew_perf_events *events, clew_perf_rings *rings, size_t ring_size);

/** The low half of the id that its samples carry. */
uint32_t clew_perf_event_id(const struct clew_perf_event *event);

/** Makes an ioctl without argument on each. */
void clew_perf_events_control(const struct clew_perf_events *events, unsigned long request);

struct clew_perf_counts {
	uint64_t running_ns, lost;
};

/** Sums over all of them, and over the events that children inherited. */
struct clew_perf_counts clew_perf_events_read(const struct clew_perf_events *events);

/** Whether this process may count such events in its own user code. If not, errno says why. */
bool clew_perf_can_sample(uint32_t type, uint64_t config, uint64_t period);

#endif
