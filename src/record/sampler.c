#include "record/sampler.h"

int64_t clew_clock_offset_ns(clockid_t clock)
{
	enum {
		TRIES = 3
	};
	// The thread may be preempted between two readings, so the closest pair counts.
	int64_t offset_ns = 0;
	uint64_t shortest_ns = UINT64_MAX;
	for (int i = 0; clock != CLOCK_MONOTONIC && i < TRIES; i++) {
		uint64_t before_ns = clew_now_ns(), reading_ns = clew_clock_ns(clock);
		uint64_t taken_ns = clew_now_ns() - before_ns;
		if (taken_ns < shortest_ns) {
			shortest_ns = taken_ns;
			offset_ns = (int64_t)(reading_ns - before_ns - taken_ns / 2);
		}
	}
	return offset_ns;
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
