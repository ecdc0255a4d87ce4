#include "record/sampler.h"

#include <pthread.h>
#include <stdio.h>

#include "base/units.h"
#include "io/descriptor.h"

static int64_t namespace_shift_ns;

static void read_namespace_shift(void)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	long long seconds, nanoseconds;
	if (clew_read_small_file("/proc/self/timens_offsets", &text) &&
	    sscanf(text.items, "monotonic %lld %lld", &seconds, &nanoseconds) == 2)
		namespace_shift_ns = seconds * CLEW_NS_PER_SECOND + nanoseconds;
}

uint64_t clew_now_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_namespace_shift);
	return clew_clock_ns(CLOCK_MONOTONIC) - (uint64_t)namespace_shift_ns;
}

int64_t clew_clock_offset_ns(clockid_t clock)
{
	enum {
		TRIES = 3
	};
	// The thread may be preempted between two readings, so the closest pair counts.
	int64_t offset_ns = 0;
	uint64_t shortest_ns = UINT64_MAX;
	for (int i = 0; i < TRIES; i++) {
		uint64_t before_ns = clew_now_ns(), reading_ns = clew_clock_ns(clock);
		uint64_t taken_ns = clew_now_ns() - before_ns;
		if (taken_ns < shortest_ns) {
			shortest_ns = taken_ns;
			offset_ns = (int64_t)(reading_ns - before_ns - taken_ns / 2);
		}
	}
	return clock == CLOCK_MONOTONIC ? namespace_shift_ns : offset_ns;
}

void clew_sampler_describe(struct clew_sampler *sampler, struct clew_profile *profile, clockid_t clock,
			   uint64_t start_ns)
{
	sampler->clock_offset_ns = clew_clock_offset_ns(clock);
	profile->provenance.start_clock_ns = start_ns + (uint64_t)sampler->clock_offset_ns;
	CLEW_EACH(declared, &sampler->metrics) {
		struct clew_metric *metric = clew_profile_metric(profile, declared->name, declared->unit);
		metric->period = declared->period;
		metric->is_span = declared->is_span;
		metric->fields = declared->fields ? clew_profile_string(profile, declared->fields) : 0;
	}
}
