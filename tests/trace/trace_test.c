/* The pipeline, fed with events that a kernel gives only now and then. */
#include "io/inside.h"
#include "testing.h"
#include "trace/namer.h"
#include "trace/waits.h"

enum {
	PID = 100,
	MS = 1000 * 1000,
	CPU = 0,
	OFF_CPU = 1,
};

static struct clew_trace *create_trace(void)
{
	return clew_trace_create((struct clew_trace_options){ .files.root_fd = CLEW_OWN_ROOT });
}

/** Its thread has run for 10 ms, and has then gone to sleep. */
static struct clew_trace *trace_of_sleeper(void)
{
	struct clew_trace *trace = create_trace();
	clew_trace_follow_waits(trace, (struct clew_wait_options){
					       .metric = OFF_CPU, .cpu_metric = CPU, .weighs_cpu = true });
	clew_trace_exec(trace, PID, "sleeper");
	clew_trace_switch_out(trace, &(struct clew_switch_out){ PID, PID, .time_ns = 10 * MS });
	return trace;
}

static void sample_at(struct clew_trace *trace, uint64_t time_ns)
{
	clew_trace_sample(trace, &(struct clew_sample){ PID, PID, time_ns, .metric = CPU, .weight = 1 });
}

/** Ends the thread at 60 ms, and the trace. */
static void assert_times(struct clew_trace *trace, double cpu_ms, double off_cpu_ms)
{
	clew_trace_exit(trace, PID, 60 * MS);
	struct clew_batch batch = clew_trace_take(trace);
	double totals[2] = { 0 };
	CLEW_EACH(sample, &batch.samples)
		totals[sample->metric] += sample->weight;
	assert_float_equal(totals[CPU], cpu_ms, 0.001);
	assert_float_equal(totals[OFF_CPU], off_cpu_ms, 0.001);
	clew_batch_cleanup(&batch);
	clew_trace_destroy(trace);
}

TEST(a_sample_ends_a_wait_whose_end_was_not_told)
{
	struct clew_trace *trace = trace_of_sleeper();
	sample_at(trace, 50 * MS + MS / 2);
	assert_times(trace, 20, 40);
}

TEST(a_sample_just_after_the_switch_does_not_end_the_wait)
{
	struct clew_trace *trace = trace_of_sleeper();
	sample_at(trace, 10 * MS + 1000);
	clew_trace_switch_in(trace, &(struct clew_switch_in){ PID, PID, .time_ns = 50 * MS });
	assert_times(trace, 20, 40);
}

TEST(no_wait_is_made_up_where_switches_were_dropped)
{
	struct clew_trace *trace = trace_of_sleeper();
	clew_trace_doubt_switches(trace, 45 * MS);
	sample_at(trace, 50 * MS);
	assert_times(trace, 20, 0);
}

static bool find_kernel_name(CLEW_UNUSED void *context, uint64_t address, const char **name,
			     const char **module)
{
	static const char *const names[] = { "read_null", "write_null", "asm_exc_page_fault", "panic" };
	*name = names[address >> 8];
	*module = NULL;
	return true;
}

/** The name of the second of some kernel frames. */
static void assert_caller(const uint64_t *frames, size_t count, const char *name)
{
	CLEW_AUTO(trace) struct clew_trace *trace = create_trace();
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	const struct clew_metric *metric = clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS);
	CLEW_AUTO(namer)
	struct clew_namer *namer =
		clew_namer_create(profile, 0, (struct clew_kernel_names){ .find = find_kernel_name });
	clew_trace_sample(trace,
			  &(struct clew_sample){ PID, PID, .kernel_frames = frames, .kernel_count = count });
	struct clew_batch batch = clew_trace_take(trace);
	clew_namer_add(namer, &batch);
	clew_batch_cleanup(&batch);
	struct clew_stack caller = profile->stacks.items[profile->stacks.items[metric->stacks[0]].parent];
	uint32_t function = profile->frames.items[caller.frame].function;
	assert_string_equal(clew_profile_text(profile, profile->functions.items[function].name), name);
}

TEST(a_kernel_function_that_is_interrupted_at_its_start_has_its_own_name)
{
	assert_caller((uint64_t[]){ 0x210, 0x100, 0x10 }, 3, "write_null");
}

TEST(a_kernel_function_that_ends_in_a_call_has_its_own_name)
{
	assert_caller((uint64_t[]){ 0x310, 0x100, 0x10 }, 3, "read_null");
}

TEST(the_way_back_to_user_code_has_its_own_name)
{
	assert_caller((uint64_t[]){ 0x310, 0x100 }, 2, "write_null");
}

static uint64_t own_field(CLEW_UNUSED void *context, uint64_t address, uint64_t index)
{
	return address > UINT16_MAX ? ((const uint64_t *)(uintptr_t)address)[index] : 0;
}

/** A thread's fields as Go 1.26 has them, where the `p` follows the place of the current goroutine. */
TEST(a_go_thread_without_a_goroutine_does_not_take_its_p_for_one)
{
	enum {
		M = CLEW_G_M,
		FIRST = CLEW_M_FIRST_MOVING_FIELD,
		WORDS = FIRST + CLEW_M_FIELDS_TO_TRY
	};
	uint64_t m[WORDS] = { 0 }, own = (uintptr_t)m;
	uint64_t g0[WORDS] = { 0x1000, 0x2000, [M] = own }, signal[WORDS] = { 0x3000, 0x4000, [M] = own },
		 current[WORDS] = { 0x5000, 0x6000, [M] = own }, p[WORDS] = { UINT64_C(1) << 32, [M] = own };
	m[0] = (uintptr_t)g0;
	m[FIRST] = (uintptr_t)signal;
	m[FIRST + 17] = (uintptr_t)p;
	for (int has_current = 0; has_current < 2; has_current++) {
		m[FIRST + 14] = has_current ? (uintptr_t)current : 0;
		struct clew_go_memory memory = { .field = own_field };
		struct clew_go_search search = { .g0 = clew_go_find_g0(memory, m[FIRST]), .m = own };
		for (size_t i = 0; i < CLEW_M_FIELDS_TO_TRY && !clew_go_try_field(memory, &search, i); i++)
			continue;
		assert_int_equal(clew_go_describe(memory, &search).low, has_current ? 0x5000 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_ends_a_wait_whose_end_was_not_told),
		cmocka_unit_test(a_sample_just_after_the_switch_does_not_end_the_wait),
		cmocka_unit_test(no_wait_is_made_up_where_switches_were_dropped),
		cmocka_unit_test(a_kernel_function_that_is_interrupted_at_its_start_has_its_own_name),
		cmocka_unit_test(a_kernel_function_that_ends_in_a_call_has_its_own_name),
		cmocka_unit_test(the_way_back_to_user_code_has_its_own_name),
		cmocka_unit_test(a_go_thread_without_a_goroutine_does_not_take_its_p_for_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
