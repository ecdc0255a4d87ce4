/* perf's events as metrics, the same for its text and for its binary files. */
#ifndef CLEW_FORMATS_PERF_METRICS_H
#define CLEW_FORMATS_PERF_METRICS_H

#include "formats/import.h"

struct clew_perf_metric {
	struct clew_metric *metric;
	double divisor; /**< From a period to a weight. */
};

struct clew_perf_event_kind {
	const char *name;
	bool counts_time; /**< Samples have periods, and those are nanoseconds. */
	double period;	  /**< Of every sample, or 0. */
};

bool clew_perf_names_clock(const char *name);

/**
 * A clock is "cpu", and any other event has its own name without modifiers such as ":ppp".
 * @param taken The names of the file's other events. One that would share a name keeps its full one.
 */
struct clew_perf_metric clew_perf_metric(struct clew_import *import, struct clew_table *taken,
					 struct clew_perf_event_kind event);

static inline double clew_perf_weight(const struct clew_perf_metric *metric, double period)
{
	return period > 0 ? period / metric->divisor : 1;
}

#endif
