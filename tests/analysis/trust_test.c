#include "analysis/apply.h"
#include "analysis/trust.h"

#include "fixture.h"

static void add_walk(struct fixture *f, double weight, enum clew_verdict verdict, const char *frames)
{
	clew_metric_add(f->metric, 0, weight,
			stack_of(f->profile, clew_profile_stack_base(f->profile, verdict), frames), 0);
}

static struct fixture recording(const char *sampler, double charged_cpu_ms)
{
	struct fixture f = new_fixture();
	f.profile->provenance = (struct clew_provenance){
		.sampler = clew_profile_string(f.profile, sampler),
		.has_verdicts = true,
		.charged_cpu_ms = charged_cpu_ms,
	};
	return f;
}

static void assess(struct fixture *f, struct clew_trust *ret)
{
	f->source = clew_source_create(f->profile, f->metric);
	clew_trust_assess(f->source, 0, ret);
}

TEST(a_sound_recording_raises_no_doubt_and_never_rounds_up_to_whole)
{
	CLEW_AUTO(fixture) struct fixture f = recording("bpf", 10010);
	add_walk(&f, 9999, CLEW_VERDICT_ROOT, "app!main");
	add_walk(&f, 1, CLEW_VERDICT_BAD_FRAME, "app!main");
	CLEW_AUTO(trust) struct clew_trust trust;
	assess(&f, &trust);
	assert_string_equal(trust.headline,
			    "99.9% of stacks whole, 100% named, 100% of CPU time sampled, none lost");
	assert_false(trust.is_doubtful);
}

TEST(each_gap_has_its_share_its_module_and_its_remedy)
{
	CLEW_AUTO(fixture) struct fixture f = recording("perf", 2000);
	f.profile->provenance.excludes_kernel = true;
	f.profile->provenance.lost_samples = 4;
	f.profile->provenance.throttles = 2;
	add_walk(&f, 500, CLEW_VERDICT_ROOT, "/app!main;/lib/libc.so.6!?;/app!f;/lib/libc.so.6!0x10;/app!g");
	add_walk(&f, 300, CLEW_VERDICT_STACK_CUT, "/app!deep;/usr/lib/libz.so.1!?");
	add_walk(&f, 150, CLEW_VERDICT_NO_UNWIND_INFO, "/opt/asm.so!f;/app!g");
	add_walk(&f, 50, CLEW_VERDICT_UNKNOWN_CODE, "?!?");
	CLEW_AUTO(trust) struct clew_trust trust;
	assess(&f, &trust);
	assert_string_equal(
		trust.headline,
		"50% of stacks whole, 65% named, 50% of CPU time sampled, 4 lost, throttled 2 times");
	assert_true(trust.is_doubtful);
	static const struct clew_finding want[] = {
		{ CLEW_TOPIC_COVERAGE, "1000 ms sampled of the 2000 ms", "", "sudo", 50 },
		{ CLEW_TOPIC_LOST, "4 samples lost", "", "-F", 50 },
		{ CLEW_TOPIC_THROTTLED, "2 times", "", "perf_event_max_sample_rate", NAN },
		{ CLEW_TOPIC_BROKEN, "stack cut", "/app", "sudo", 30 },
		{ CLEW_TOPIC_BROKEN, "no unwind information", "/opt/asm.so", "-fasynchronous-unwind-tables",
		  15 },
		{ CLEW_TOPIC_BROKEN, "unknown code", "?", "PreserveFramePointer", 5 },
		{ CLEW_TOPIC_UNNAMED, "unnamed", "/lib/libc.so.6", "libc6-dbg", 50 },
		{ CLEW_TOPIC_UNNAMED, "unnamed", "/usr/lib/libz.so.1", "-dbgsym", 30 },
		{ CLEW_TOPIC_UNNAMED, "unnamed", "?", "--perf-basic-prof", 5 },
		{ CLEW_TOPIC_NOTE, "kernel", "", "sudo", NAN },
	};
	assert_int_equal(trust.findings.count, CLEW_COUNT(want));
	for (size_t i = 0; i < CLEW_COUNT(want); i++) {
		const struct clew_finding *got = &trust.findings.items[i];
		if (got->topic != want[i].topic || !strstr(got->what, want[i].what) ||
		    strcmp(got->module, want[i].module) != 0 || !strstr(got->remedy, want[i].remedy) ||
		    (got->percent != want[i].percent && !isnan(want[i].percent)))
			fail_msg("%zu: %g%% %s in %s: %s", i, got->percent, got->what, got->module,
				 got->remedy);
	}
}

TEST(a_file_without_verdicts_is_not_called_whole)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	add_sample(&f, 0, 1, "main");
	CLEW_AUTO(trust) struct clew_trust trust;
	assess(&f, &trust);
	assert_true(isnan(trust.whole_percent));
	assert_string_equal(trust.headline, "the file does not say whether stacks are whole, 100% named");
}

TEST(a_filtered_profile_keeps_its_coverage)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	add_sample(&f, 0, 300, "kept");
	add_sample(&f, 1, 600, "dropped");
	f.profile->provenance.charged_cpu_ms = 1000;
	struct clew_query query = { .filters[CLEW_FILTER_INCLUDE] = "kept" };
	assert_no_error(clew_query_apply(&query, f.profile, f.metric));
	f.source = clew_source_create(f.profile, f.metric);
	CLEW_AUTO(trust) struct clew_trust trust;
	clew_trust_assess(f.source, 0, &trust);
	assert_non_null(strstr(trust.headline, "90% of CPU time sampled"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sound_recording_raises_no_doubt_and_never_rounds_up_to_whole),
		cmocka_unit_test(each_gap_has_its_share_its_module_and_its_remedy),
		cmocka_unit_test(a_file_without_verdicts_is_not_called_whole),
		cmocka_unit_test(a_filtered_profile_keeps_its_coverage),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
