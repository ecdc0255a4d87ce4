#include "analysis/noise.h"

enum {
	LEAST_LIGHT_STACKS = 3,
	LEAST_PERIOD = 100000, /**< A common divisor this large is no accident of round numbers. */
	/** Up to so many samples may be one chance event, such as an interrupt, even on a timer. */
	RANDOM_SAMPLES = 50,
};

/** In squared periods: a stretch gets the whole number of samples just below or above its length. */
static const double stretch_variance = 0.25;
static const double longest_gap_in_periods = 1.5;

static double common_divisor(double a, double b)
{
	while (b >= 1) {
		double rest = fmod(a, b);
		a = b;
		b = rest;
	}
	return a;
}

/** In a real profile, many stacks have one sample and some have two, but none lies between. */
static bool is_sample_weight(const struct clew_metric *metric, double guess)
{
	size_t ones = 0, twos = 0;
	for (size_t i = 0; i < metric->count; i++) {
		double weight = fabs(metric->weights[i]); // It may have been rounded either way.
		if (weight > guess + 1 && weight < 2 * guess - 1)
			return false;
		ones += weight <= guess + 1;
		twos += weight >= 2 * guess - 1 && weight <= 2 * (guess + 1);
	}
	return CLEW_MIN(ones, twos) >= LEAST_LIGHT_STACKS;
}

/** Sums do not say how many samples they hold. */
static double guess_sample_weight(const struct clew_metric *metric)
{
	if (metric->period > 0)
		return metric->period;
	double lightest = INFINITY, divisor = 0;
	for (size_t i = 0; i < metric->count; i++) {
		double weight = fabs(metric->weights[i]);
		lightest = weight > 0 ? fmin(lightest, weight) : lightest;
		divisor = common_divisor(weight, divisor);
	}
	if (is_sample_weight(metric, lightest))
		return lightest;
	return divisor >= LEAST_PERIOD ? divisor : fmin(lightest, 1);
}

struct clew_noise clew_noise_of(const struct clew_part *part)
{
	const struct clew_metric *metric = part->metric;
	if (metric->is_summed)
		return (struct clew_noise){ .sample_weight = guess_sample_weight(metric) };
	bool is_timer = part->profile->provenance.sampler && metric->period > 0 &&
			metric->unit == CLEW_UNIT_MILLISECONDS && !metric->is_span;
	return (struct clew_noise){ .sample_weight = is_timer ? metric->period : 0, .is_timer = is_timer };
}

/** A thread's latest sample. */
struct stretch {
	uint32_t caller, function;
	double time;
};

/** The share of a random sample's variance that sample @p index has. */
static double timer_variance(const struct clew_part *part, size_t index, struct stretch *latest)
{
	const struct clew_metric *metric = part->metric;
	struct clew_stack stack = part->profile->stacks.items[metric->stacks[index]];
	struct stretch before = *latest;
	*latest = (struct stretch){ stack.parent, part->profile->frames.items[stack.frame].function,
				    metric->times[index] };
	if (latest->caller != before.caller || latest->function != before.function)
		return 1;
	return fabs(latest->time - before.time) > longest_gap_in_periods * metric->period ? stretch_variance
											  : 0;
}

void clew_noise_sum(struct clew_noise noise, const struct clew_part *part, struct clew_range range,
		    struct clew_sums *sums)
{
	const struct clew_metric *metric = part->metric;
	CLEW_AUTO(free)
	struct stretch *stretches = CLEW_NEW_ARRAY(struct stretch, part->profile->threads.count);
	for (size_t i = 0; i < metric->count; i++) {
		struct clew_weighed_sample sample;
		if (!clew_sample_in_range(metric, i, range, &sample))
			continue;
		double variance =
			fabs(sample.weight * (metric->is_summed ? noise.sample_weight : sample.weight));
		if (noise.is_timer)
			variance *= timer_variance(part, i, &stretches[metric->threads[i]]);
		sums[part->paths[i]].weight += sample.weight;
		sums[part->paths[i]].count += variance;
	}
}

double clew_noise_ratio(struct clew_noise noise, double weight, double variance)
{
	if (noise.is_timer)
		variance += noise.sample_weight * fmin(fabs(weight) - variance / noise.sample_weight,
						       RANDOM_SAMPLES * noise.sample_weight);
	return variance / fabs(weight);
}
