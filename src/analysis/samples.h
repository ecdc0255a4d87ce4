/* The passes over single samples, and the rule for a time range that they share. */
#ifndef CLEW_ANALYSIS_SAMPLES_H
#define CLEW_ANALYSIS_SAMPLES_H

#include "analysis/query.h"

/** A range is wider by this at each end, so that a time that was printed rounded still lies in it. */
#define CLEW_RANGE_SLACK_MS 0.0006

struct clew_range {
	double start, end;
};

#define CLEW_ALL_TIME ((struct clew_range){ -INFINITY, INFINITY })

static inline struct clew_range clew_query_range(const struct clew_query *query)
{
	return (struct clew_range){ query->has_start ? query->start_ms : -INFINITY,
				    query->has_end ? query->end_ms : INFINITY };
}

static inline struct clew_range clew_result_range(const struct clew_result *result)
{
	return (struct clew_range){ result->start_ms, result->end_ms };
}

struct clew_weighed_sample {
	double time, weight;
};

/** Whether the range keeps sample @p index. Of a span, it keeps the part that overlaps. */
CLEW_INLINE bool clew_sample_in_range(const struct clew_metric *metric, size_t index, struct clew_range range,
				      struct clew_weighed_sample *ret)
{
	double time = metric->times[index], weight = metric->weights[index];
	*ret = (struct clew_weighed_sample){ time, weight };
	if (!metric->is_span || weight == 0)
		return time >= range.start - CLEW_RANGE_SLACK_MS && time <= range.end + CLEW_RANGE_SLACK_MS;
	double end = time + fabs(weight);
	if (time >= range.start && end <= range.end)
		return true;
	ret->time = CLEW_MAX(time, range.start);
	double overlap = CLEW_MIN(end, range.end) - ret->time;
	ret->weight = copysign(overlap, weight);
	return overlap > 0;
}

/** Sets the part's run of @p sums, which has an element for each path of the source. */
void clew_part_sum(const struct clew_part *part, struct clew_range range, struct clew_sums *sums);

/** Equal buckets over a range, for each of several lines. */
struct clew_grid {
	struct clew_range range;
	uint32_t bucket_count;
	const uint32_t *lines; /**< For each path of the source, its line or CLEW_NO_LINE. */
	float *weights;
};

#define CLEW_NO_LINE UINT32_MAX

/** Adds each sample to its bucket, and a span to all that it overlaps. */
void clew_grid_fill(const struct clew_grid *grid, const struct clew_source *source);

#endif
