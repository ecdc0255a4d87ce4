#include "random_profile.h"

#include <math.h>

#include "formats/event_log.h"
#include "formats/numbers.h"

static const struct trip {
	const struct clew_format *format;
	unsigned keeps;
	double tolerance;
} trips[] = {
	{ &clew_format_nettrace, KEEPS_PATHS | KEEPS_LINES | KEEPS_TIMES | KEEPS_THREADS | KEEPS_ALL, 1e-5 },
	{ &clew_format_pprof, KEEPS_PATHS | KEEPS_LINES | KEEPS_THREADS, 1e-5 },
	{ &clew_format_speedscope, KEEPS_THREADS, 1e-5 },
	{ &clew_format_perfview_xml, KEEPS_PATHS | KEEPS_TIMES, 1e-5 },
	{ &clew_format_perfview_json, KEEPS_PATHS | KEEPS_TIMES, 1e-5 },
	{ &clew_format_folded, 0, 1.001 },
};

/** Formats that do not keep threads spell them out as frames, which test_export.py checks. */
static struct clew_profile *random_profile(uint64_t seed, unsigned keeps, size_t sample_count)
{
	struct clew_profile *profile = clew_profile_create();
	for (uint32_t count = keeps & KEEPS_THREADS ? below(&seed, 3) : 0; count; count--)
		add_random_threads(profile, &seed);
	add_random_samples(profile, clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS), &seed,
			   sample_count, 0);
	return profile;
}

TEST(a_profile_survives_each_format)
{
	for (const struct trip *trip = trips; trip < trips + CLEW_COUNT(trips); trip++) {
		for (uint64_t seed = 0; seed < 40; seed++) {
			CLEW_AUTO(profile)
			struct clew_profile *before = random_profile(seed, trip->keeps, 3 + seed * seed / 2);
			CLEW_AUTO(profile) struct clew_profile *after = clew_profile_create();
			CLEW_AUTO(memory_file) struct memory_file file = open_memory_file();
			export_to(&file, trip->format, before);
			assert_no_error(clew_profile_load(after, file.path));
			assert_int_equal(after->provenance.warnings.count, 0);
			CLEW_AUTO(summary) struct summary summary = { 0 };
			summarise(&summary, before, before->metrics.items[0], trip->keeps, 1);
			summarise(&summary, after, after->metrics.items[0], trip->keeps, -1);
			assert_cancels(&summary, trip->tolerance);
		}
	}
}

static void assert_sound(const struct clew_profile *profile)
{
	for (size_t id = 1; id < profile->stacks.count; id++)
		assert_true(profile->stacks.items[id].parent < id &&
			    profile->stacks.items[id].frame < profile->frames.count);
	CLEW_EACH(metric, &profile->metrics) {
		for (size_t i = 0; i < (*metric)->count; i++)
			assert_true((*metric)->stacks[i] < profile->stacks.count &&
				    (*metric)->threads[i] < profile->threads.count &&
				    isfinite((*metric)->times[i]) && isfinite((*metric)->weights[i]));
	}
}

static void check_field(void *context CLEW_UNUSED, struct clew_string name, const char *value, bool is_number)
{
	assert_non_null(name.text);
	assert_true(!is_number || *value);
}

static void list_all_events(const char *path)
{
	CLEW_AUTO(event_log) struct clew_event_log *log = clew_event_log_create();
	clew_error_destroy(clew_event_log_load(log, path, (struct clew_load_options){ 0 }));
	CLEW_EACH(event, &log->events)
		clew_visit_fields(&log->types.items[event->type].layout, event->payload, check_field, NULL);
}

/** Loads copies of a file with a few bytes changed, and copies cut short. Returns how many were refused. */
static size_t load_damaged_copies(const char *path)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	assert_no_error(clew_input_open(path, &input));
	struct clew_bytes bytes = clew_input_peek(input, SIZE_MAX);
	CLEW_AUTO(memory_file) struct memory_file copy = open_memory_file();
	size_t refused = 0;
	const char *asked = getenv("CLEW_DAMAGED_COPIES");
	for (uint64_t seed = 0, rounds = asked ? strtoull(asked, NULL, 10) : 500; rounds; rounds--) {
		size_t size = rounds % 4 ? bytes.size : below(&seed, bytes.size);
		assert_int_equal(ftruncate(copy.fd, 0), 0);
		assert_int_equal(pwrite(copy.fd, bytes.data, size, 0), size);
		for (size_t changes = rounds % 4; changes; changes--) {
			uint8_t byte =
				below(&seed, 2) ? (uint8_t)below(&seed, 256) : bytes.data[below(&seed, size)];
			assert_int_equal(pwrite(copy.fd, &byte, 1, below(&seed, size)), 1);
		}
		CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
		CLEW_AUTO(error) struct clew_error *error = clew_profile_load(profile, copy.path);
		refused += error != NULL;
		assert_sound(profile);
		list_all_events(copy.path);
	}
	return refused;
}

/** For a longer hunt, CLEW_DAMAGED_COPIES sets the number of copies and CLEW_DAMAGE_FILE adds a file. */
TEST(damaged_files_give_an_error_or_a_sound_profile)
{
	for (const struct trip *trip = trips; trip < trips + CLEW_COUNT(trips); trip++) {
		CLEW_AUTO(profile) struct clew_profile *profile = random_profile(5, trip->keeps, 12);
		CLEW_AUTO(memory_file) struct memory_file file = open_memory_file();
		export_to(&file, trip->format, profile);
		assert_true(load_damaged_copies(file.path) > 0);
	}
	assert_true(load_damaged_copies(TEST_SOURCE_DIR "/data/perf-script.txt") > 0);
	assert_true(load_damaged_copies(TEST_SOURCE_DIR "/data/small.cpuprofile") > 0);
	assert_true(load_damaged_copies(TEST_SOURCE_DIR "/data/evented.speedscope.json") > 0);
	const char *more = getenv("CLEW_DAMAGE_FILE");
	if (more)
		load_damaged_copies(more);
}

TEST(numbers_read_and_print_as_libc_has_them)
{
	uint64_t seed = 0;
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	for (int i = 0; i < 100000; i++) {
		double number = (double)(int64_t)(next_random(&seed) >> below(&seed, 64)) /
				pow(10, below(&seed, 9)),
		       back;
		text.count = 0;
		clew_put_decimal(&text, number);
		if (strtod(clew_buffer_text(&text), NULL) != number ||
		    !clew_parse_decimal(text.items, text.count, &back) || back != number)
			fail_msg("%.17g became %s", number, text.items);
	}
	static const char *const bad[] = {
		"", ".", "-", "1.2.3", "1,5", "nan", "inf", "0x10", "1e999", "1 "
	};
	for (size_t i = 0; i < CLEW_COUNT(bad); i++)
		assert_false(clew_parse_decimal(bad[i], strlen(bad[i]), &(double){ 0 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_profile_survives_each_format),
		cmocka_unit_test(damaged_files_give_an_error_or_a_sound_profile),
		cmocka_unit_test(numbers_read_and_print_as_libc_has_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
