#include "analysis/diff.h"

#include "fixture.h"

enum {
	FUNCTIONS = 60,
	PAIRS = 1000,
};

static void compare(const struct fixture *before, struct fixture *after, struct clew_comparison *ret)
{
	after->source =
		clew_source_create_diff(before->profile, before->metric, after->profile, after->metric);
	show(after, (struct clew_query){ 0 }, CLEW_VIEW_BY_NAME, NULL);
	clew_compare(after->result, ret);
}

static double uniform(uint64_t *seed)
{
	return ((double)(next_random(seed) >> 11) + 1) / 0x1p53;
}

/** Function i runs for @p hottest_ms / (i + 1), and is sampled at random about every @p period ms. */
static struct fixture simulate(uint64_t *seed, double hottest_ms, double period, bool is_summed, int slower)
{
	struct fixture f = new_fixture();
	f.metric->is_summed = is_summed;
	for (int i = 0; i < FUNCTIONS; i++) {
		CLEW_AUTO(free) char *frames = clew_format("app!main;app!part%d;app!f%d", i % 4, i);
		uint32_t stack = stack_of(f.profile, 0, frames);
		double duration = hottest_ms / (i + 1) * (i == slower ? 1.2 : 1), sum = 0;
		for (double time = 0; (time -= period * log(uniform(seed))) < duration; sum += period) {
			if (!is_summed)
				clew_metric_add(f.metric, time, period, stack, 0);
		}
		if (is_summed && sum > 0)
			clew_metric_add(f.metric, 0, sum, stack, 0);
	}
	return f;
}

static bool shows_regression(const struct clew_comparison *comparison)
{
	const struct clew_change *first = &comparison->rows.items[0].exclusive, *total = &comparison->total;
	return (first->is_significant && first->after > first->before) ||
	       (total->is_significant && total->after > total->before);
}

TEST(two_runs_of_one_program_rarely_raise_an_alarm)
{
	static const struct {
		double hottest_ms, period_before, period_after;
		bool is_summed;
	} kinds[] = { { 20, 1, 1, false },
		      { 300, 1, 1, false },
		      { 300, 10, 1, false },
		      { 300, 1, 10, false },
		      { 500, 10, 10, true } };
	uint64_t seed = 1;
	for (size_t kind = 0; kind < CLEW_COUNT(kinds); kind++) {
		int alarms = 0;
		for (int pair = 0; pair < PAIRS; pair++) {
			CLEW_AUTO(fixture)
			struct fixture before =
				simulate(&seed, kinds[kind].hottest_ms, kinds[kind].period_before,
					 kinds[kind].is_summed, -1);
			CLEW_AUTO(fixture)
			struct fixture after = simulate(&seed, kinds[kind].hottest_ms,
							kinds[kind].period_after, kinds[kind].is_summed, -1);
			CLEW_AUTO(comparison) struct clew_comparison comparison;
			compare(&before, &after, &comparison);
			alarms += shows_regression(&comparison);
		}
		print_message("kind %zu: %d false alarms in %d pairs\n", kind, alarms, PAIRS);
		assert_in_range(alarms, 0, PAIRS * 3 / 200); // The aim is 1%, and 1000 pairs are noisy too.
	}
}

TEST(a_function_that_got_20_percent_slower_comes_first)
{
	uint64_t seed = 2;
	for (int pair = 0; pair < 40; pair++) {
		int slower = pair % 4;
		CLEW_AUTO(fixture) struct fixture before = simulate(&seed, 10000, 1, false, -1);
		CLEW_AUTO(fixture) struct fixture after = simulate(&seed, 10000, 1, false, slower);
		CLEW_AUTO(comparison) struct clew_comparison comparison;
		compare(&before, &after, &comparison);
		CLEW_AUTO(free) char *name = clew_format("app!f%d", slower);
		assert_string_equal(clew_source_name(after.source, comparison.rows.items[0].name), name);
		assert_true(comparison.rows.items[0].exclusive.is_significant);
	}
}

/** 100 rounds of long and short calls, under a 1 kHz timer on a machine whose speed varies. */
static struct fixture simulate_timer(uint64_t *seed, double warm_factor)
{
	struct fixture f = new_fixture();
	f.profile->provenance.sampler = clew_profile_string(f.profile, "perf");
	f.metric->period = 1;
	const struct {
		const char *frames;
		double ms;
	} steps[] = {
		{ "main;hot", 7.7 }, { "main;warm", 4.7 * warm_factor }, { "main;a", 1.1 }, { "main;b", 0.3 }
	};
	double speed = 0.97 + 0.06 * uniform(seed), time = uniform(seed);
	for (int round = 0; round < 100; round++) {
		for (size_t i = 0; i < CLEW_COUNT(steps); i++) {
			double end = time + steps[i].ms * speed * (0.9 + 0.2 * uniform(seed));
			for (int tick = (int)ceil(time); tick < end; tick++)
				add_sample(&f, tick, 1, steps[i].frames);
			time = end;
		}
	}
	return f;
}

TEST(a_timer_shows_20_percent_in_a_short_run_and_not_the_machines_drift)
{
	uint64_t seed = 3;
	int alarms[2] = { 0 };
	for (int pair = 0; pair < PAIRS / 2; pair++) {
		bool is_slower = pair % 2;
		CLEW_AUTO(fixture) struct fixture before = simulate_timer(&seed, 1);
		CLEW_AUTO(fixture) struct fixture after = simulate_timer(&seed, is_slower ? 1.2 : 1);
		CLEW_AUTO(comparison) struct clew_comparison comparison;
		compare(&before, &after, &comparison);
		alarms[is_slower] += shows_regression(&comparison);
	}
	print_message("%d false and %d true alarms in %d pairs each\n", alarms[0], alarms[1], PAIRS / 4);
	assert_in_range(alarms[0], 0, 2);
	assert_in_range(alarms[1], PAIRS / 4 * 9 / 10, PAIRS / 4);
}

TEST(frames_meet_across_runs_and_builds)
{
	CLEW_AUTO(fixture) struct fixture before = new_fixture();
	CLEW_AUTO(fixture) struct fixture after = new_fixture();
	clew_metric_add(
		before.metric, 0, 5,
		stack_of(
			before.profile, 0,
			"/old/app-1!main;/old/app-1!f.isra.0;/old/app-1!x::g::h0123456789abcdef;libz.so.1.2!deflate;"
			"libc.so.6!0x1200;libgone.so!h() [clone .cold]"),
		add_thread(&before, 10, "app-1", 11, ""));
	clew_metric_add(
		after.metric, 0, 7,
		stack_of(
			after.profile, 0,
			"/new/app-2!main;/new/app-2!f.part.3;/new/app-2!x::g::hfedcba9876543210;libz.so.1.3!deflate;"
			"libc.so.6!0x3400;libnew.so!my.part.Type"),
		add_thread(&after, 20, "app-2", 22, ""));
	after.source = clew_source_create_diff(before.profile, before.metric, after.profile, after.metric);
	assert_tree(
		&after, (struct clew_query){ 0 },
		"Process app-2=2 Thread=2 app-2!main=2 app-2!f=2 app-2!x::g=2 libz.so.1.3!deflate=2 libc.so.6!?=2 "
		"libnew.so!my.part.Type=7 libgone.so!h()=-5");
	assert_near(clew_view_baseline(after.view, row_named(&after, "app-2!f")), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_runs_of_one_program_rarely_raise_an_alarm),
		cmocka_unit_test(a_function_that_got_20_percent_slower_comes_first),
		cmocka_unit_test(a_timer_shows_20_percent_in_a_short_run_and_not_the_machines_drift),
		cmocka_unit_test(frames_meet_across_runs_and_builds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
