/*
 * Samples are taken to arrive at random, so that their numbers follow Poisson's law. A timer is more
 * regular than that, which errs on the side of calling a change noise. Where weights vary, a sum counts
 * for as many samples as equal ones with its variance would be.
 */
#include "analysis/diff.h"
#include "analysis/samples.h"

/** Two-sided, and shared among all names: equal programs show a regression in under 1 pair of 100. */
static const double false_alarm_rate = 0.01;
static const double least_gated_share = 0.01;

enum {
	SIDES = 2,
	/** With fewer samples on both sides together, no split of them is significant: it is no test. */
	LEAST_TESTED_SAMPLES = 7,
	LEAST_LIGHT_STACKS = 3,
	LEAST_PERIOD = 100000, /**< A common divisor this large is no accident of round numbers. */
};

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

/** By Name of one side alone, with variances in place of counts. */
static struct clew_view *weigh_side(struct clew_result *side, const struct clew_part *part,
				    double sample_weight, struct clew_sums *sums)
{
	const struct clew_metric *metric = part->metric;
	memset(sums, 0, side->source->paths.all.count * sizeof(*sums));
	for (size_t i = 0; i < metric->count; i++) {
		struct clew_sample sample;
		if (!clew_sample_in_range(metric, i, clew_result_range(side), &sample))
			continue;
		sums[part->paths[i]].weight += sample.weight;
		sums[part->paths[i]].count +=
			fabs(sample.weight * (metric->is_summed ? sample_weight : sample.weight));
	}
	side->sums = sums;
	side->total = CLEW_NO_SUMS;
	CLEW_EACH(path, &side->paths.all)
		clew_sums_add(&side->total, sums[path->origin]);
	return clew_view_create(side, CLEW_VIEW_BY_NAME, 0);
}

/** What one side has of one sum. */
struct side {
	double weight, variance;
};

struct sides {
	struct side inclusive[SIDES], exclusive[SIDES];
};

/** Indexed by name; ROOT's inclusive weight is the total. */
static struct sides *weigh_names(const struct clew_result *result, struct clew_comparison *comparison)
{
	const struct clew_source *source = result->source;
	CLEW_AUTO(free) struct clew_sums *sums = CLEW_NEW_ARRAY(struct clew_sums, source->paths.all.count);
	struct sides *names = CLEW_NEW_ARRAY(struct sides, source->names.all.count);
	for (int i = 0; i < SIDES; i++) {
		const struct clew_part *part = &source->parts.items[i];
		double sample_weight = part->metric->is_summed ? guess_sample_weight(part->metric) : 0;
		comparison->assumed_sample_weights[i] = sample_weight;
		struct clew_result side = *result;
		CLEW_AUTO(view) struct clew_view *view = weigh_side(&side, part, sample_weight, sums);
		CLEW_EACH(row, &view->rows) {
			names[row->name].inclusive[i] =
				(struct side){ row->inclusive.weight, row->inclusive.count };
			names[row->name].exclusive[i] = (struct side){ row->exclusive, row->exclusive_count };
		}
	}
	return names;
}

/** What a sample of a side weighs. One that has none here would have those of its total. */
static double sample_weight_of(struct side side, struct side total)
{
	side = side.weight != 0 ? side : total;
	return side.weight != 0 ? side.variance / fabs(side.weight) : 0;
}

static double surprise(double seen, double expected)
{
	return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

/** The likelihood-ratio test with Yates's correction, which also holds for sides sampled at different rates.
 */
static struct clew_change measure(const struct side sides[SIDES], const struct side totals[SIDES],
				  size_t *tests)
{
	struct clew_change change = { .before = sides[0].weight, .after = sides[1].weight };
	double unit_before = sample_weight_of(sides[0], totals[0]),
	       unit_after = sample_weight_of(sides[1], totals[1]);
	unit_before = unit_before > 0 ? unit_before : unit_after;
	unit_after = unit_after > 0 ? unit_after : unit_before;
	double samples_after = fabs(change.after) / unit_after,
	       samples = fabs(change.before) / unit_before + samples_after;
	if (!(samples > 0))
		return change;
	// What it would be if nothing had changed.
	double expected_after = samples * unit_before / (unit_before + unit_after);
	change.noise = sqrt(expected_after * unit_after * (unit_before + unit_after));
	double excess = samples_after - expected_after;
	double corrected = expected_after + copysign(fmax(fabs(excess) - 0.5, 0), excess);
	double score =
		surprise(corrected, expected_after) + surprise(samples - corrected, samples - expected_after);
	change.deviations = copysign(sqrt(fmax(score, 0)), change.after - change.before);
	*tests += samples >= LEAST_TESTED_SAMPLES;
	return change;
}

/** Bonferroni's correction. */
static void judge(struct clew_change *change, size_t tests)
{
	change->is_significant =
		erfc(fabs(change->deviations) / M_SQRT2) * (double)CLEW_MAX(tests, 1) < false_alarm_rate;
}

static void add_perfview_columns(struct clew_diff_row *row, const struct clew_change *total)
{
	double before = row->inclusive.before, after = row->inclusive.after;
	double total_growth = total->after - total->before;
	row->responsibility = row->overweight = NAN;
	if (total_growth == 0)
		return;
	row->responsibility = 100 * (after - before) / total_growth;
	if (before != 0 && total->before != 0)
		row->overweight = 100 * (after - before) / (before * (total->after / total->before - 1));
	double responsibility = fabs(row->responsibility), share = after / total->after;
	row->interest =
		(unsigned)((before == 0 || fabs(row->overweight) > 110) + (responsibility > 5) +
			   (responsibility > 20) + (responsibility > 100) + (share < 0.95) + (share < 0.75));
}

/** Regressions by size; then the rest by how far they stand out of the noise, improvements last. */
static int compare_rows(const void *left, const void *right)
{
	const struct clew_diff_row *a = left, *b = right;
	double a_growth = a->exclusive.after - a->exclusive.before,
	       b_growth = b->exclusive.after - b->exclusive.before;
	int a_rank = a->exclusive.is_significant * CLEW_COMPARE(a_growth, 0);
	int b_rank = b->exclusive.is_significant * CLEW_COMPARE(b_growth, 0);
	if (a_rank != b_rank)
		return b_rank - a_rank;
	if (!a_rank) {
		a_growth = a->exclusive.deviations;
		b_growth = b->exclusive.deviations;
	}
	return a_growth != b_growth ? CLEW_COMPARE(b_growth, a_growth) : CLEW_COMPARE(a->name, b->name);
}

void clew_compare(const struct clew_result *result, struct clew_comparison *ret)
{
	*ret = (struct clew_comparison){ 0 };
	CLEW_AUTO(free) struct sides *names = weigh_names(result, ret);
	const struct side *totals = names[CLEW_NAME_ROOT].inclusive;
	size_t inclusive_tests = 0, exclusive_tests = 0;
	ret->total = measure(totals, totals, &inclusive_tests);
	for (uint32_t name = 0; name < result->source->names.all.count; name++) {
		const struct sides *sides = &names[name];
		if (name != CLEW_NAME_ROOT && sides->inclusive[0].variance + sides->inclusive[1].variance > 0)
			CLEW_PUSH(&ret->rows,
				  { .name = name,
				    .inclusive = measure(sides->inclusive, totals, &inclusive_tests),
				    .exclusive = measure(sides->exclusive, totals, &exclusive_tests) });
	}
	judge(&ret->total, 1);
	CLEW_EACH(row, &ret->rows) {
		judge(&row->inclusive, inclusive_tests);
		judge(&row->exclusive, exclusive_tests);
		add_perfview_columns(row, &ret->total);
	}
	CLEW_SORT(&ret->rows, compare_rows);
}

double clew_regression_percent(const struct clew_comparison *comparison, const struct clew_change *change)
{
	double growth = change->after - change->before, whole = fabs(comparison->total.before);
	if (!change->is_significant || growth <= 0 || growth < least_gated_share * whole)
		return 0;
	return 100 * growth / (change->before != 0 ? fabs(change->before) : whole);
}
