/*
 * Samples are taken to arrive at random, so the variance of a sum of weights is the sum of their squares.
 * A timer is more regular than that, which errs on the side of calling a change noise.
 */
#include "analysis/diff.h"
#include "analysis/samples.h"

/** Two-sided, and shared among all names: equal programs show a regression in under 1 pair of 100. */
static const double false_alarm_rate = 0.01;
static const double least_gated_share = 0.01;

enum {
	/** With fewer samples on both sides together, no split of them is significant: it is no test. */
	LEAST_TESTED_SAMPLES = 7,
	LEAST_LIGHT_STACKS = 5,
	LEAST_PERIOD = 1000, /**< A common divisor this large is no accident of round numbers. */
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

/** Sums do not say how many samples they hold. In a real profile, many of the lightest hold just one. */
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
	size_t light_stacks = 0;
	for (size_t i = 0; i < metric->count; i++)
		light_stacks += fabs(metric->weights[i]) <= lightest + 1; // They may be rounded either way.
	if (isfinite(lightest) && light_stacks >= CLEW_MAX(LEAST_LIGHT_STACKS, metric->count / 10))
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

static void add_side(struct clew_change *change, bool is_after, double weight, double variance)
{
	*(is_after ? &change->after : &change->before) = weight;
	change->noise = sqrt(change->noise * change->noise + variance);
}

static void collect_rows(const struct clew_result *result, struct clew_comparison *comparison)
{
	const struct clew_source *source = result->source;
	CLEW_AUTO(free) struct clew_sums *sums = CLEW_NEW_ARRAY(struct clew_sums, source->paths.all.count);
	CLEW_AUTO(free) uint32_t *rows = CLEW_NEW_ARRAY(uint32_t, source->names.all.count); // Plus 1.
	for (int is_after = 0; is_after <= 1; is_after++) {
		const struct clew_part *part = &source->parts.items[is_after];
		double sample_weight = part->metric->is_summed ? guess_sample_weight(part->metric) : 0;
		comparison->assumed_sample_weights[is_after] = sample_weight;
		struct clew_result side = *result;
		CLEW_AUTO(view) struct clew_view *view = weigh_side(&side, part, sample_weight, sums);
		add_side(&comparison->total, is_after, side.total.weight, side.total.count);
		CLEW_EACH(row, &view->rows) {
			if (row->name == CLEW_NAME_ROOT)
				continue;
			if (!rows[row->name]) {
				CLEW_PUSH(&comparison->rows, { .name = row->name });
				rows[row->name] = (uint32_t)comparison->rows.count;
			}
			struct clew_diff_row *both = &comparison->rows.items[rows[row->name] - 1];
			add_side(&both->inclusive, is_after, row->inclusive.weight, row->inclusive.count);
			add_side(&both->exclusive, is_after, row->exclusive, row->exclusive_count);
		}
	}
}

static double deviations(const struct clew_change *change)
{
	return change->noise > 0 ? (change->after - change->before) / change->noise : 0;
}

static bool is_testable(const struct clew_change *change)
{
	return change->noise > 0 &&
	       fabs(change->before) + fabs(change->after) >= change->noise * sqrt(LEAST_TESTED_SAMPLES);
}

/** Bonferroni's correction. */
static void judge(struct clew_change *change, size_t tests)
{
	change->is_significant = is_testable(change) &&
				 erfc(fabs(deviations(change)) / M_SQRT2) * (double)tests < false_alarm_rate;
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
		a_growth = deviations(&a->exclusive);
		b_growth = deviations(&b->exclusive);
	}
	return a_growth != b_growth ? CLEW_COMPARE(b_growth, a_growth) : CLEW_COMPARE(a->name, b->name);
}

void clew_compare(const struct clew_result *result, struct clew_comparison *ret)
{
	*ret = (struct clew_comparison){ 0 };
	collect_rows(result, ret);
	size_t inclusive_tests = 0, exclusive_tests = 0;
	CLEW_EACH(row, &ret->rows) {
		inclusive_tests += is_testable(&row->inclusive);
		exclusive_tests += is_testable(&row->exclusive);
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
