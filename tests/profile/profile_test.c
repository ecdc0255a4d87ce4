#include "profile/names.h"
#include "profile/stack_batch.h"
#include "testing.h"

TEST(equal_stacks_get_one_id_however_they_were_added)
{
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_AUTO(table) struct clew_table expected = { 0 };
	uint64_t seed = 1;
	for (int walk = 0; walk < 2000; walk++) {
		uint32_t stack = 0;
		for (uint64_t depth = next_random(&seed) % 12; depth; depth--) {
			uint32_t frame = 1 + next_random(&seed) % 3;
			uint32_t child = clew_profile_stack(profile, stack, frame);
			uint32_t known = clew_table_get(&expected, clew_pair(stack, frame));
			assert_int_equal(child, known ? known : expected.count + 1);
			assert_int_equal(profile->stacks.items[child].parent, stack);
			assert_int_equal(profile->stacks.items[child].frame, frame);
			clew_table_set(&expected, clew_pair(stack, frame), child);
			stack = child;
		}
	}
}

TEST(a_batch_gives_the_ids_that_single_stacks_get)
{
	CLEW_AUTO(profile) struct clew_profile *batched = clew_profile_create();
	CLEW_AUTO(profile) struct clew_profile *single = clew_profile_create();
	CLEW_AUTO(stack_batch) struct clew_stack_batch batch = { 0 };
	uint64_t seed = 1;
	for (int round = 0; round < 100; round++) {
		uint32_t expected[CLEW_GOOD_STACK_BATCH];
		for (size_t i = 0; i < CLEW_COUNT(expected); i++) {
			expected[i] = i % 2 ? 0 : (uint32_t)(next_random(&seed) % batched->stacks.count);
			size_t length = next_random(&seed) % 12;
			for (uint32_t *frames = clew_stack_batch_add(&batch, expected[i], length);
			     length--;) {
				frames[length] = 1 + next_random(&seed) % 3;
				expected[i] = clew_profile_stack(single, expected[i], frames[length]);
			}
		}
		clew_stack_batch_run(&batch, batched);
		for (size_t i = 0; i < CLEW_COUNT(expected); i++)
			assert_int_equal(batch.stacks.items[i].stack, expected[i]);
		clew_stack_batch_clear(&batch);
	}
	assert_int_equal(batched->stacks.count, single->stacks.count);
}

TEST(a_spelled_frame_reads_back_the_same)
{
	static const char *const names[][2] = {
		{ "/usr/lib/libc.so.6!malloc", "libc.so.6!malloc" },
		{ "C:\\bin\\app.dll!operator/", "app.dll!operator/" },
		{ "/a/b!operator!=", "b!operator!=" },
		{ "a/b", "a/b" },
		{ "lib!?", "lib!?" },
		{ "!x", "!x" },
		{ "x!", "x!" },
	};
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	for (size_t i = 0; i < CLEW_COUNT(names); i++) {
		uint32_t frame = clew_profile_named_frame(profile, names[i][0], strlen(names[i][0]));
		CLEW_AUTO(vector) clew_buffer text = { 0 };
		clew_put_full_name(&text, profile, profile->frames.items[frame].function);
		assert_string_equal(clew_buffer_text(&text), names[i][0]);
		assert_string_equal(clew_short_name(text.items), names[i][1]);
	}
	assert_true(clew_frame_is_broken(clew_profile_named_frame(profile, "BROKEN", strlen("BROKEN"))));
}

TEST(only_time_counts_as_a_threads_cpu)
{
	for (enum clew_unit unit = CLEW_UNIT_COUNT; unit <= CLEW_UNIT_MILLISECONDS; unit++) {
		CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
		uint32_t thread = clew_profile_add_thread(profile, (struct clew_thread){ .tid = 7 });
		clew_metric_add(clew_profile_metric(profile, "cpu", unit), 0, 12.25, 0, thread);
		CLEW_AUTO(free) double *cpu = clew_profile_thread_cpu(profile);
		CLEW_AUTO(vector) clew_buffer text = { 0 };
		clew_put_thread_name(&text, profile, thread, cpu[thread]);
		assert_string_equal(clew_buffer_text(&text),
				    unit == CLEW_UNIT_COUNT ? "Thread (7)" : "Thread (7) CPU=12ms");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_stacks_get_one_id_however_they_were_added),
		cmocka_unit_test(a_batch_gives_the_ids_that_single_stacks_get),
		cmocka_unit_test(a_spelled_frame_reads_back_the_same),
		cmocka_unit_test(only_time_counts_as_a_threads_cpu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
