#include "random_profile.h"

#include "formats/event_log.h"
#include "formats/nettrace_writer.h"

enum {
	EVERYTHING = KEEPS_PATHS | KEEPS_LINES | KEEPS_TIMES | KEEPS_THREADS | KEEPS_ALL
};

/** A profile that is written while it grows, as the recorder does. */
struct recording {
	struct clew_profile *profile;
	struct clew_metric *cpu;
	struct memory_file file;
	struct clew_output *output;
	struct clew_nettrace_writer *writer;
	struct summary summary;
	struct clew_profile *loaded;
	uint64_t seed;
};

static int start(void **state)
{
	struct recording *r = *state = CLEW_NEW(struct recording);
	r->profile = clew_profile_create();
	r->loaded = clew_profile_create();
	r->cpu = clew_profile_metric(r->profile, "cpu", CLEW_UNIT_MILLISECONDS);
	r->file = open_memory_file();
	r->output = clew_output_from_fd(dup(r->file.fd), "memory");
	r->writer = clew_nettrace_writer_create(r->profile, r->output);
	add_random_threads(r->profile, &r->seed);
	return 0;
}

static int stop(void **state)
{
	struct recording *r = *state;
	clew_nettrace_writer_destroy(r->writer);
	clew_output_destroy(r->output);
	clew_memory_file_cleanup(&r->file);
	clew_summary_cleanup(&r->summary);
	clew_profile_destroy(r->profile);
	clew_profile_destroy(r->loaded);
	free(r);
	return 0;
}

static void flush(struct recording *r)
{
	CLEW_EACH(metric, &r->profile->metrics)
		summarise(&r->summary, r->profile, *metric, EVERYTHING, 1);
	assert_no_error(clew_nettrace_writer_flush(r->writer));
	clew_profile_drop_samples(r->profile);
}

static void finish_and_load(struct recording *r)
{
	assert_no_error(clew_nettrace_writer_finish(r->writer));
	assert_no_error(clew_profile_load(r->loaded, r->file.path));
}

static void assert_all_came_back(struct recording *r)
{
	CLEW_EACH(metric, &r->loaded->metrics)
		summarise(&r->summary, r->loaded, *metric, EVERYTHING, -1);
	assert_cancels(&r->summary, 1e-5);
}

static void record_rounds(struct recording *r)
{
	struct clew_metric *waits = clew_profile_metric(r->profile, "off-cpu", CLEW_UNIT_MILLISECONDS);
	waits->is_span = true;
	for (int round = 0; round < 12; round++) {
		add_random_threads(r->profile, &r->seed);
		r->cpu->period = round < 6 ? 0.25 : 1.001001;
		if (round == 3)
			clew_profile_metric(r->profile, "cpu-migrations", CLEW_UNIT_COUNT);
		CLEW_EACH(metric, &r->profile->metrics)
			add_random_samples(r->profile, *metric, &r->seed, 100, round * 100);
		flush(r);
		if (round % 4 == 1) {
			clew_nettrace_writer_forget_stacks(r->writer);
			clew_profile_drop_stacks(r->profile);
		}
	}
}

static void every_flush_and_metric_comes_back(void **state)
{
	struct recording *r = *state;
	record_rounds(r);
	struct clew_provenance *given = &r->profile->provenance, *read = &r->loaded->provenance;
	*given = (struct clew_provenance){ clew_profile_string(r->profile, "bpf"),
					   .has_verdicts = true,
					   .lost_samples = 3,
					   .throttles = 4,
					   .charged_cpu_ms = 5.5,
					   .start_unix_ns = 1700000000123456789,
					   .duration_ms = 7,
					   .cpu_count = 8 };
	clew_profile_warn(r->profile, "100%% of a warning");
	finish_and_load(r);
	assert_all_came_back(r);
	assert_true(r->loaded->metrics.items[1]->is_span &&
		    r->loaded->metrics.items[2]->unit == CLEW_UNIT_COUNT);
	assert_string_equal(clew_profile_text(r->loaded, read->sampler), "bpf");
	assert_true(read->has_verdicts && !read->guessed_verdicts && read->lost_samples == 3 &&
		    read->throttles == 4 && read->charged_cpu_ms == 5.5 &&
		    read->start_unix_ns == given->start_unix_ns && read->duration_ms == 7 &&
		    read->cpu_count == 8);
	assert_int_equal(read->warnings.count, 1);
	assert_string_equal(clew_profile_text(r->loaded, read->warnings.items[0]), "100% of a warning");
}

static void an_unfinished_file_holds_all_that_was_flushed(void **state)
{
	struct recording *r = *state;
	record_rounds(r);
	assert_no_error(clew_profile_load(r->loaded, r->file.path));
	assert_all_came_back(r);
	assert_int_equal(r->loaded->provenance.warnings.count, 1);
}

static void stacks_too_deep_for_trace_event_come_back_whole(void **state)
{
	struct recording *r = *state;
	static const size_t depths[] = { 8188, 8189, 8190, 8191, 16378, 16379, 40000 };
	uint32_t stack = clew_profile_stack_base(r->profile, CLEW_VERDICT_STACK_CUT);
	for (size_t i = 0, depth = 1; i < CLEW_COUNT(depths); i++) {
		for (; depth < depths[i]; depth++)
			stack = clew_profile_stack(r->profile, stack,
						   random_frame(r->profile, &r->seed, true));
		clew_metric_add(r->cpu, (double)(i % 3), 1, stack, 1);
	}
	flush(r);
	finish_and_load(r);
	assert_all_came_back(r);
}

static void names_may_come_after_the_samples(void **state)
{
	struct recording *r = *state;
	struct clew_profile *profile = r->profile;
	struct clew_function function = { .module = clew_profile_module(
						  profile,
						  (struct clew_module){ clew_profile_string(profile, "jit"),
									.kind = CLEW_MODULE_GENERATED }) };
	uint32_t frames[3];
	for (size_t i = 0; i < CLEW_COUNT(frames); i++) {
		frames[i] = clew_profile_add_frame(
			profile, (struct clew_frame){ clew_profile_function(profile, function),
						      .address = 0x7f0000001000 + i });
		clew_metric_add(r->cpu, 1, 1, clew_profile_stack(profile, 0, frames[i]), 1);
	}
	assert_no_error(clew_nettrace_writer_flush(r->writer));
	function.name = clew_profile_string(profile, "late");
	profile->frames.items[frames[0]].function = clew_profile_function(profile, function);
	function.module =
		clew_profile_module(profile, (struct clew_module){ clew_profile_string(profile, "App"),
								   .kind = CLEW_MODULE_GENERATED });
	profile->frames.items[frames[1]].function = clew_profile_function(profile, function);
	profile->frames.items[frames[1]].line = 12;
	profile->threads.items[1].name = profile->processes.items[1].name =
		clew_profile_string(profile, "renamed");
	summarise(&r->summary, profile, r->cpu, EVERYTHING, 1);
	clew_profile_drop_samples(profile);
	finish_and_load(r);
	assert_all_came_back(r);
}

static void put_field(void *text, struct clew_string name, const char *value, bool is_number CLEW_UNUSED)
{
	clew_put_format(text, "%.*s=%s ", (int)name.length, name.text, value);
}

static void events_keep_their_fields(void **state)
{
	struct recording *r = *state;
	struct clew_metric *metric =
		clew_profile_metric(r->profile, "sched:sched_switch", CLEW_UNIT_MILLISECONDS);
	metric->fields = clew_profile_string(r->profile, "delta:z comm:s");
	r->profile->provenance.start_clock_ns = UINT64_C(1700000000000000000);
	static const char payloads[] = "\3\2\0hi"
				       "\4\0";
	clew_put(&metric->payloads, payloads, sizeof(payloads));
	CLEW_PUSH(&metric->payload_ends, 5);
	CLEW_PUSH(&metric->payload_ends, 8);
	clew_metric_add(metric, 2, 0.25, 0, 1);
	clew_metric_add(metric, 1, 0, 0, 1);
	flush(r);
	finish_and_load(r);
	assert_all_came_back(r);
	CLEW_AUTO(event_log) struct clew_event_log *log = clew_event_log_create();
	assert_no_error(clew_event_log_load(log, r->file.path, (struct clew_load_options){ 0 }));
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	CLEW_EACH(event, &log->events) {
		const struct clew_logged_type *type = &log->types.items[event->type];
		if (strcmp(type->provider, "sched") == 0 && strcmp(type->name, "sched_switch") == 0)
			clew_visit_fields(&type->layout, event->payload, put_field, &text);
	}
	assert_string_equal(clew_buffer_text(&text), "Value=0 delta=2 comm= Value=250000 delta=-2 comm=hi ");
}

static void a_known_stack_costs_a_few_bytes(void **state)
{
	enum {
		SAMPLES = 10000,
		MOST_BYTES = 7
	};
	struct recording *r = *state;
	uint32_t stacks[] = { random_stack(r->profile, &r->seed, 30),
			      random_stack(r->profile, &r->seed, 30) };
	r->cpu->period = 1.001001;
	for (size_t i = 0; i < SAMPLES; i++)
		clew_metric_add(r->cpu, (double)i, r->cpu->period, stacks[i % 2], 1);
	flush(r);
	assert_true(clew_output_size(r->output) < (size_t)SAMPLES * MOST_BYTES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(every_flush_and_metric_comes_back, start, stop),
		cmocka_unit_test_setup_teardown(an_unfinished_file_holds_all_that_was_flushed, start, stop),
		cmocka_unit_test_setup_teardown(stacks_too_deep_for_trace_event_come_back_whole, start, stop),
		cmocka_unit_test_setup_teardown(names_may_come_after_the_samples, start, stop),
		cmocka_unit_test_setup_teardown(events_keep_their_fields, start, stop),
		cmocka_unit_test_setup_teardown(a_known_stack_costs_a_few_bytes, start, stop),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
