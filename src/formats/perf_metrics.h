/* perf's events as metrics, the same for its text and for its binary files. */
#ifndef CLEW_FORMATS_PERF_METRICS_H
#define CLEW_FORMATS_PERF_METRICS_H

#include "formats/import.h"

struct clew_perf_metric {
	struct clew_metric *metric;
	double divisor; /**< From a period to a weight. */
};

/**
 * A clock is "cpu", and any other event has its own name without modifiers such as ":ppp".
 * @param taken The names of the file's other events. One that would share a name keeps its full one.
 * @param period Of a sample, or 0 if samples only count.
 */
struct clew_perf_metric clew_perf_metric(struct clew_import *import, struct clew_table *taken,
					 const char *event, double period);

static inline double clew_perf_weight(const struct clew_perf_metric *metric, double period)
{
	return period > 0 ? period / metric->divisor : 1;
}

#endif
