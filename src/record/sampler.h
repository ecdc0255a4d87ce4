/* A source of events for the trace. */
#ifndef CLEW_RECORD_SAMPLER_H
#define CLEW_RECORD_SAMPLER_H

#include <time.h>

#include "trace/namer.h"
#include "trace/trace.h"

/** The clock of all events. */
static inline uint64_t clew_now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

struct clew_sampler_totals {
	uint64_t lost_samples, throttles;
	double charged_cpu_ms;
};

struct clew_sampler {
	const char *name;
	bool excludes_kernel;
	struct clew_kernel_names kernel_names;
	int ready_fd; /**< Readable when it wants to be drained early. */

	/** Gives the trace what has happened since the last call. */
	void (*drain)(struct clew_sampler *sampler, struct clew_trace *trace);
	/** Takes no more samples. One more drain gives the last of them. */
	void (*stop)(struct clew_sampler *sampler);
	struct clew_sampler_totals (*totals)(struct clew_sampler *sampler);
	void (*destroy)(struct clew_sampler *sampler);
};

#endif
