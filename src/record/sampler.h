/* A source of events for the trace. */
#ifndef CLEW_RECORD_SAMPLER_H
#define CLEW_RECORD_SAMPLER_H

#include <time.h>

#include "trace/namer.h"
#include "trace/trace.h"

static inline uint64_t clew_clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/** The clock of all events: the kernel's CLOCK_MONOTONIC, without the shift of a time namespace. */
uint64_t clew_now_ns(void);

struct clew_sampler_totals {
	uint64_t lost_samples, throttles;
	double charged_cpu_ms;
};

/** What the profile is told of a metric. A sample names its metric by its place among these. */
struct clew_sampler_metric {
	const char *name;
	enum clew_unit unit;
	double period;
	bool is_span;
	const char *fields; /**< Of each sample's payload, or NULL. */
};

static inline struct clew_sampler_metric clew_cpu_metric(unsigned frequency)
{
	return (struct clew_sampler_metric){ "cpu", CLEW_UNIT_MILLISECONDS, .period = 1000.0 / frequency };
}

struct clew_sampler {
	const char *name;
	bool excludes_kernel;
	struct clew_kernel_names kernel_names;
	int ready_fd;	 /**< Readable when it wants to be drained early. */
	bool may_doze;	 /**< Until its next drain, that descriptor tells of all that is urgent. */
	bool is_holding; /**< After stop(): while this is set, it needs a drain at each SIGCHLD. */
	CLEW_VECTOR(struct clew_sampler_metric) metrics;
	const char *remarks; /**< Lines for the summary, or NULL. clew_trace_warn() reaches the file too. */
	int64_t clock_offset_ns; /**< Of the file's clock at time 0. */

	/** May be NULL. It is called at the recording's time 0, before a command is released. */
	void (*begin)(struct clew_sampler *sampler, struct clew_trace *trace, uint64_t start_ns);
	/** Gives the trace what has happened since the last call. */
	void (*drain)(struct clew_sampler *sampler, struct clew_trace *trace);
	/** Takes no more samples. One more drain gives the last of them. */
	void (*stop)(struct clew_sampler *sampler);
	struct clew_sampler_totals (*totals)(struct clew_sampler *sampler);
	void (*destroy)(struct clew_sampler *sampler);
};

/** What to add to clew_now_ns() to get the present reading of @p clock. */
int64_t clew_clock_offset_ns(clockid_t clock);

/** Gives a new profile the sampler's metrics, and the reading of @p clock at its time 0. */
void clew_sampler_describe(struct clew_sampler *sampler, struct clew_profile *profile, clockid_t clock,
			   uint64_t start_ns);

#endif
