#include "analysis/diff.h"
#include "analysis/noise.h"

/** Two-sided, and shared among all names: equal programs show a regression in under 1 pair of 100. */
static const double false_alarm_rate = 0.01;
/** The normal score at which that rate is reached in a single test. */
static const double significant_deviations = 2.576;
static const double least_gated_share = 0.01;

enum {
	SIDES = 2,
	MOST_HIDDEN_PERCENT = 20,
	/** With fewer samples on both sides together, no split of them is significant: it is no test. */
	LEAST_TESTED_SAMPLES = 7,
};

/** What one side has of one sum. It is as noisy as samples that each weigh @c unit would be. */
struct side {
	double weight, unit;
};

struct sides {
	struct side inclusive[SIDES], exclusive[SIDES];
};

/** By Name of one side alone, with variances in place of counts. */
static struct clew_view *weigh_side(struct clew_result *side, const struct clew_part *part,
				    struct clew_noise noise, struct clew_sums *sums)
{
	memset(sums, 0, side->source->paths.all.count * sizeof(*sums));
	clew_noise_sum(noise, part, clew_result_range(side), sums);
	side->sums = sums;
	side->total = CLEW_NO_SUMS;
	CLEW_EACH(path, &side->paths.all)
		clew_sums_add(&side->total, sums[path->origin]);
	return clew_view_create(side, CLEW_VIEW_BY_NAME, 0);
}

static struct side side_of(struct clew_noise noise, double weight, double variance, double usual_unit)
{
	return (struct side){ weight, weight != 0 ? clew_noise_ratio(noise, weight, variance) : usual_unit };
}

/** Indexed by name; ROOT's inclusive weight is the total. */
static struct sides *weigh_names(const struct clew_result *result, struct clew_comparison *comparison)
{
	const struct clew_source *source = result->source;
	CLEW_AUTO(free) struct clew_sums *sums = CLEW_NEW_ARRAY(struct clew_sums, source->paths.all.count);
	struct sides *names = CLEW_NEW_ARRAY(struct sides, source->names.all.count);
	for (int i = 0; i < SIDES; i++) {
		const struct clew_part *part = &source->parts.items[i];
		struct clew_noise noise = clew_noise_of(part);
		comparison->assumed_sample_weights[i] = part->metric->is_summed ? noise.sample_weight : 0;
		struct clew_result side = *result;
		CLEW_AUTO(view) struct clew_view *view = weigh_side(&side, part, noise, sums);
		double unit = noise.sample_weight > 0
				      ? noise.sample_weight
				      : side_of(noise, side.total.weight, side.total.count, 0).unit;
		CLEW_EACH(row, &view->rows) {
			names[row->name].inclusive[i] =
				side_of(noise, row->inclusive.weight, row->inclusive.count, unit);
			names[row->name].exclusive[i] =
				side_of(noise, row->exclusive, row->exclusive_count, unit);
		}
	}
	return names;
}

static double surprise(double seen, double expected)
{
	return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

/** The likelihood-ratio test with Yates's correction. It holds for sides sampled at different rates. */
static struct clew_change measure(const struct side *sides, double drift, size_t *tests)
{
	struct clew_change change = { .before = sides[0].weight, .after = sides[1].weight };
	double unit_before = sides[0].unit > 0 ? sides[0].unit : sides[1].unit;
	double unit_after = sides[1].unit > 0 ? sides[1].unit : unit_before;
	double samples_after = fabs(change.after) / unit_after;
	double samples = fabs(change.before) / unit_before + samples_after;
	if (!(samples > 0))
		return change;
	*tests += samples >= LEAST_TESTED_SAMPLES;

	double expected_after = samples * unit_before / (unit_before + unit_after); // Had nothing changed.
	double excess = samples_after - expected_after;
	double corrected = expected_after + copysign(fmax(fabs(excess) - 0.5, 0), excess);
	double score =
		surprise(corrected, expected_after) + surprise(samples - corrected, samples - expected_after);
	double weight = expected_after * unit_after,
	       sampling_noise = sqrt(weight * (unit_before + unit_after));
	change.noise = hypot(sampling_noise, drift * weight);
	change.deviations =
		copysign(sqrt(fmax(score, 0)) * sampling_noise / change.noise, change.after - change.before);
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
	double drift = result->source->drift_percent / 100;
	size_t inclusive_tests = 0, exclusive_tests = 0;
	ret->total = measure(names[CLEW_NAME_ROOT].inclusive, drift, &inclusive_tests);
	for (uint32_t name = 0; name < result->source->names.all.count; name++) {
		const struct sides *sides = &names[name];
		if (name != CLEW_NAME_ROOT &&
		    (sides->inclusive[0].weight != 0 || sides->inclusive[1].weight != 0))
			CLEW_PUSH(&ret->rows,
				  { .name = name,
				    .inclusive = measure(sides->inclusive, drift, &inclusive_tests),
				    .exclusive = measure(sides->exclusive, drift, &exclusive_tests) });
	}
	judge(&ret->total, 1);
	ret->hidden_percent = clew_result_percent(result, significant_deviations * ret->total.noise);
	ret->is_inconclusive = ret->hidden_percent > MOST_HIDDEN_PERCENT && !ret->total.is_significant;
	CLEW_EACH(row, &ret->rows) {
		judge(&row->inclusive, inclusive_tests);
		judge(&row->exclusive, exclusive_tests);
		ret->is_inconclusive &= !row->exclusive.is_significant;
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
