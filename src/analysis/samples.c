#include "analysis/samples.h"

enum {
	PREFETCH_DISTANCE = 32 /**< Samples. */
};

void clew_part_sum(const struct clew_part *part, struct clew_range range, struct clew_sums *sums)
{
	for (uint32_t path = part->first_path; path < part->end_path; path++)
		sums[path] = CLEW_NO_SUMS;
	const struct clew_metric metric = *part->metric;
	const double sign = part->sign;
	const bool counts_by_weight = metric.is_summed && metric.period > 0;
	for (size_t i = 0; i < metric.count; i++) {
		struct clew_weighed_sample sample;
		if (!clew_sample_in_range(&metric, i, range, &sample))
			continue;
		__builtin_prefetch(&sums[part->paths[CLEW_MIN(i + PREFETCH_DISTANCE, metric.count - 1)]]);
		double count = counts_by_weight ? fmax(round(fabs(sample.weight) / metric.period), 1) : 1;
		clew_sums_add(&sums[part->paths[i]], (struct clew_sums){ sign * sample.weight, sign * count,
									 sample.time, sample.time });
	}
}

/** @p position and @p length are in buckets. */
static void spread(float *buckets, uint32_t count, double position, double length, double weight)
{
	double end = position + length;
	for (uint32_t i = (uint32_t)position; i < count && i < end; i++)
		buckets[i] += (float)(weight * (fmin(end, i + 1) - fmax(position, i)) / length);
}

/** For the samples a little after @p index, which mostly fall into the same @p bucket of other lines. */
CLEW_INLINE void prefetch_bucket(const struct clew_grid *grid, const struct clew_part *part, size_t index,
				 uint32_t bucket)
{
	size_t near = index + PREFETCH_DISTANCE, far = near + PREFETCH_DISTANCE;
	if (far >= part->metric->count)
		return;
	__builtin_prefetch(&grid->lines[part->paths[far]]);
	uint32_t line = grid->lines[part->paths[near]];
	if (line != CLEW_NO_LINE)
		__builtin_prefetch(&grid->weights[(size_t)line * grid->bucket_count + bucket]);
}

static void fill_part(const struct clew_grid *grid, const struct clew_part *part)
{
	const struct clew_metric metric = *part->metric;
	const double slack = metric.is_span ? 0 : CLEW_RANGE_SLACK_MS, start = grid->range.start - slack;
	const double buckets_per_ms = grid->bucket_count / (grid->range.end + slack - start);
	for (size_t i = 0; i < metric.count; i++) {
		struct clew_weighed_sample sample;
		if (!clew_sample_in_range(&metric, i, grid->range, &sample))
			continue;
		uint32_t line = grid->lines[part->paths[i]];
		if (line == CLEW_NO_LINE)
			continue;
		float *buckets = grid->weights + (size_t)line * grid->bucket_count;
		double position = (sample.time - start) * buckets_per_ms;
		double length = metric.is_span ? fabs(sample.weight) * buckets_per_ms : 0;
		// Written so that a position that is not a number lands in the last bucket too.
		if (!(position < grid->bucket_count))
			position = grid->bucket_count - 1;
		prefetch_bucket(grid, part, i, (uint32_t)position);
		if (length > 0)
			spread(buckets, grid->bucket_count, position, length, part->sign * sample.weight);
		else
			buckets[(uint32_t)position] += (float)(part->sign * sample.weight);
	}
}

void clew_grid_fill(const struct clew_grid *grid, const struct clew_source *source)
{
	if (!grid->bucket_count)
		return;
	CLEW_EACH(part, &source->parts)
		fill_part(grid, part);
}
