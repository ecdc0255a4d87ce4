#include "web/pack.h"

#include "profile/names.h"
#include "testing.h"

static uint32_t add_frame(struct clew_profile *profile, const char *name, uint32_t line, uint64_t address)
{
	struct clew_module module = { .path = clew_profile_string(profile, "/bin/app"),
				      .build_id = clew_profile_string(profile, "ab12") };
	struct clew_function function = { clew_profile_module(profile, module),
					  clew_profile_string(profile, name), 0x40, 8 };
	return clew_profile_frame(profile, (struct clew_frame){ clew_profile_function(profile, function),
								clew_profile_string(profile, "private.c"),
								line, .address = address });
}

static struct clew_profile *example(void)
{
	struct clew_profile *profile = clew_profile_create();
	uint32_t process = clew_profile_add_process(
		profile, (struct clew_process){ 7, clew_profile_string(profile, "app"), 0 });
	uint32_t thread = clew_profile_add_thread(profile, (struct clew_thread){ process, 8, 0 });
	uint32_t cut = clew_profile_stack_base(profile, CLEW_VERDICT_STACK_CUT);
	clew_profile_stack(profile, 0, add_frame(profile, "unsampled", 1, 0x10));
	uint32_t first_call = clew_profile_stack(profile, cut, add_frame(profile, "main", 3, 0x41));
	uint32_t second_call = clew_profile_stack(profile, cut, add_frame(profile, "main", 4, 0x45));
	uint32_t unnamed = clew_profile_stack(profile, second_call, add_frame(profile, "", 0, 0x42));

	struct clew_metric *cpu = clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS);
	cpu->period = 0.1;
	clew_metric_add(cpu, 86400000.000001, 0.1, first_call, thread);
	clew_metric_add(cpu, -2.5, 0.1, second_call, 0);
	clew_metric_add(cpu, 1e300, -1.0 / 3, unnamed, thread);
	clew_metric_add(cpu, 0, 0.1, 0, thread);
	clew_profile_metric(profile, "off-cpu", CLEW_UNIT_MILLISECONDS)->is_span = true;
	profile->provenance.sampler = clew_profile_string(profile, "bpf");
	profile->provenance.lost_samples = 12;
	clew_profile_warn(profile, "cut short");
	return profile;
}

static struct clew_profile *round_trip(const struct clew_profile *profile, bool keeps_lines,
				       clew_buffer *bytes)
{
	clew_pack_profile(bytes, profile, keeps_lines);
	struct clew_reader in = { .data = (const uint8_t *)bytes->items, .size = bytes->count };
	struct clew_profile *copy = clew_unpack_profile(&in);
	assert_false(in.failed);
	assert_int_equal(in.pos, in.size);
	return copy;
}

static const char *stack_text(const struct clew_profile *profile, uint32_t stack, clew_buffer *text)
{
	for (text->count = 0; stack; stack = profile->stacks.items[stack].parent) {
		uint32_t frame = profile->stacks.items[stack].frame;
		clew_put_full_name(text, profile, profile->frames.items[frame].function);
		clew_put_format(text, "%u;", clew_frame_is_broken(frame) ? frame : 0);
	}
	return clew_buffer_text(text);
}

TEST(samples_and_their_provenance_survive)
{
	CLEW_AUTO(vector) clew_buffer bytes = { 0 }, text = { 0 }, copied_text = { 0 };
	CLEW_AUTO(profile) struct clew_profile *profile = example();
	CLEW_AUTO(profile) struct clew_profile *copy = round_trip(profile, false, &bytes);
	const struct clew_metric *cpu = profile->metrics.items[0],
				 *copied = clew_profile_find_metric(copy, "cpu");
	assert_int_equal(copied->count, cpu->count);
	assert_true(copied->period == cpu->period);
	assert_memory_equal(copied->times, cpu->times, cpu->count * sizeof(double));
	assert_memory_equal(copied->weights, cpu->weights, cpu->count * sizeof(double));
	assert_memory_equal(copied->threads, cpu->threads, cpu->count * sizeof(uint32_t));
	for (size_t i = 0; i < cpu->count; i++)
		assert_string_equal(stack_text(copy, copied->stacks[i], &copied_text),
				    stack_text(profile, cpu->stacks[i], &text));
	assert_true(clew_profile_find_metric(copy, "off-cpu")->is_span);
	assert_string_equal(clew_profile_text(copy, copy->modules.items[1].build_id), "ab12");
	assert_string_equal(clew_profile_text(copy, copy->processes.items[1].name), "app");
	assert_string_equal(clew_profile_text(copy, copy->provenance.sampler), "bpf");
	assert_string_equal(clew_profile_text(copy, copy->provenance.warnings.items[0]), "cut short");
	assert_int_equal(copy->provenance.lost_samples, 12);
}

TEST(lines_go_in_only_on_request_and_unsampled_names_never)
{
	CLEW_AUTO(profile) struct clew_profile *profile = example();
	for (int keeps_lines = 0; keeps_lines <= 1; keeps_lines++) {
		CLEW_AUTO(vector) clew_buffer bytes = { 0 };
		CLEW_AUTO(profile) struct clew_profile *copy = round_trip(profile, keeps_lines, &bytes);
		const uint32_t *stacks = copy->metrics.items[0]->stacks;
		assert_int_equal(stacks[0] != stacks[1], keeps_lines);
		assert_int_equal(memmem(bytes.items, bytes.count, "private.c", 9) != NULL, keeps_lines);
		assert_null(memmem(bytes.items, bytes.count, "unsampled", 9));
	}
}

TEST(every_cut_is_noticed)
{
	CLEW_AUTO(profile) struct clew_profile *profile = example();
	CLEW_AUTO(vector) clew_buffer bytes = { 0 };
	clew_pack_profile(&bytes, profile, true);
	for (size_t size = 0; size < bytes.count; size++) {
		struct clew_reader in = { .data = (const uint8_t *)bytes.items, .size = size };
		clew_profile_destroy(clew_unpack_profile(&in));
		assert_true(in.failed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_and_their_provenance_survive),
		cmocka_unit_test(lines_go_in_only_on_request_and_unsampled_names_never),
		cmocka_unit_test(every_cut_is_noticed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
