/* Annotates and renames profiles whose one module is this test program. */
#include <link.h>

#include "annotate/annotation.h"
#include "annotate/recorded_module.h"
#include "elf/elf.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "scratch.h"
#include "support/text.h"
#include "trace/naming.h"
#include "trace/renaming.h"

static uint64_t call_site;

static CLEW_NOINLINE void note_caller(void)
{
	Dl_info info;
	struct link_map *map;
	dladdr1(__builtin_return_address(0), &info, (void **)&map, RTLD_DL_LINKMAP);
	call_site = (uintptr_t)__builtin_return_address(0) - 1 - map->l_addr;
}

CLEW_INLINE void guest(void)
{
	note_caller();
}

static CLEW_NOINLINE uint64_t host(void)
{
	guest();
	return call_site;
}

static uint32_t own_module(struct clew_profile *profile, const char *build_id)
{
	CLEW_AUTO(mapping) struct clew_bytes file = clew_map_inside(CLEW_OWN_ROOT, "/proc/self/exe");
	struct clew_elf elf;
	assert_true(clew_elf_open(file, &elf));
	CLEW_AUTO(free) char *own_id = clew_build_id_text(clew_elf_build_id(&elf));
	return clew_profile_module(
		profile, (struct clew_module){
				 .path = clew_profile_string(profile, "/proc/self/exe"),
				 .build_id = clew_profile_string(profile, build_id ? build_id : own_id) });
}

static void add_sample(struct clew_profile *profile, double weight, const uint32_t *frames)
{
	uint32_t stack = 0;
	for (; *frames; frames++)
		stack = clew_profile_stack(profile, stack, *frames);
	clew_metric_add(clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS), 0, weight, stack, 0);
}

static struct clew_annotation annotate(const struct clew_profile *profile, const char *name,
				       enum clew_listing listing)
{
	CLEW_AUTO(annotator) struct clew_annotator *annotator = clew_annotator_create(profile, NULL);
	const struct clew_metric *metric = profile->metrics.items[0];
	double *weights = CLEW_NEW_ARRAY(double, profile->stacks.count);
	for (size_t i = 0; i < metric->count; i++)
		weights[metric->stacks[i]] += metric->weights[i];
	clew_annotator_set_weights(annotator, weights);
	uint32_t function = clew_annotator_find(annotator, name);
	assert_int_not_equal(function, 0);
	return clew_annotate(annotator, function, listing);
}

static void assert_listing(const struct clew_profile *profile, const char *wanted)
{
	CLEW_AUTO(annotation)
	struct clew_annotation annotation = annotate(profile, "walk", CLEW_LISTING_SOURCE);
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	CLEW_EACH(row, &annotation.rows) {
		if (row->kind != CLEW_LISTING_LINE)
			clew_put_format(&text, "[%s]", row->text);
		else if (row->total != 0)
			clew_put_format(&text, "%u=%g/%g:%s|", row->line, row->self, row->total, row->text);
		else
			clew_put_format(&text, "%s|", row->text);
	}
	assert_string_equal(clew_buffer_text(&text), wanted);
	assert_true(annotation.total == 15);
}

TEST(a_sample_counts_once_on_each_line_of_a_recursive_function)
{
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	uint32_t other = clew_profile_named_frame(profile, "m!other", strlen("m!other")), lines[31];
	struct clew_frame frame =
		profile->frames.items[clew_profile_named_frame(profile, "m!walk", strlen("m!walk"))];
	frame.file = clew_profile_string(profile, "walk.c");
	for (frame.line = 0; frame.line < CLEW_COUNT(lines); frame.line++)
		lines[frame.line] = clew_profile_frame(profile, frame);
	add_sample(profile, 1, (uint32_t[]){ lines[2], lines[2], lines[1], 0 });
	add_sample(profile, 2, (uint32_t[]){ lines[2], other, lines[2], 0 });
	add_sample(profile, 4, (uint32_t[]){ lines[16], other, 0 });
	add_sample(profile, 8, (uint32_t[]){ lines[30], 0 });
	add_sample(profile, 16, (uint32_t[]){ other, 0 });
	assert_listing(profile, "[walk.c]1=1/1:|2=2/3:|16=0/4:|30=8/8:|");
	append_text("walk.c", "\xef\xbb\xbf"
			      "a\r\nb\tb\r\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\nm\nn\no\np\nq");
	assert_listing(profile, "[walk.c]1=1/1:a|2=2/3:b       b|c|d|e|f|g|[]k|l|m|n|o|16=0/4:p|q|30=8/8:|");
}

/** One sample in the call in host(), and two below it, as if the program had been stripped. */
static struct clew_profile *unnamed_profile(const char *build_id)
{
	struct clew_profile *profile = clew_profile_create();
	CLEW_AUTO(vector) clew_u32_vector frames = { 0 };
	clew_name_address(profile, own_module(profile, build_id), NULL, host(), 0, 0, &frames);
	add_sample(profile, 1, (uint32_t[]){ frames.items[0], 0 });
	add_sample(profile, 2,
		   (uint32_t[]){ frames.items[0], clew_profile_named_frame(profile, "leaf", 4), 0 });
	return profile;
}

static size_t rename_frames(struct clew_profile *profile)
{
	static const struct clew_symbol_search nowhere;
	CLEW_AUTO(symbols) struct clew_symbols *symbols = clew_open_recorded_module(profile, 1, &nowhere);
	struct clew_renaming modules[2] = { [1].symbols = symbols };
	clew_rename_frames(profile, modules);
	return modules[1].improved;
}

static void assert_stack(const struct clew_profile *profile, size_t sample, const char *wanted)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	for (uint32_t id = profile->metrics.items[0]->stacks[sample]; id;
	     id = profile->stacks.items[id].parent) {
		uint32_t function = profile->frames.items[profile->stacks.items[id].frame].function;
		clew_put_format(&text, "%s<",
				clew_profile_text(profile, profile->functions.items[function].name));
	}
	assert_string_equal(clew_buffer_text(&text), wanted);
}

TEST(renaming_adds_inlined_frames_once)
{
	CLEW_AUTO(profile) struct clew_profile *profile = unnamed_profile(NULL);
	assert_int_equal(rename_frames(profile), 1);
	assert_int_equal(rename_frames(profile), 0);
	assert_stack(profile, 0, "guest<host<");
	assert_stack(profile, 1, "leaf<guest<host<");
}

TEST(a_function_is_found_by_its_name)
{
	CLEW_AUTO(mapping) struct clew_bytes file = clew_map_inside(CLEW_OWN_ROOT, "/proc/self/exe");
	CLEW_AUTO(symbols)
	struct clew_symbols *symbols = clew_symbols_create(file, "/exe", CLEW_OWN_ROOT, NULL);
	struct clew_symbol symbol;
	assert_false(clew_symbols_find_name(symbols, "hos", &symbol));
	assert_true(clew_symbols_find_name(symbols, "host", &symbol));
	assert_in_range(host(), symbol.start, symbol.start + symbol.size - 1);
}

TEST(another_build_renames_nothing)
{
	CLEW_AUTO(profile) struct clew_profile *profile = unnamed_profile("0123456789");
	assert_int_equal(rename_frames(profile), 0);
	assert_stack(profile, 1, "leaf<<");
}

TEST(a_caller_s_samples_fall_on_its_call_instruction)
{
#ifndef __x86_64__
	skip(); // Only x86 code is disassembled.
#endif
	CLEW_AUTO(profile) struct clew_profile *profile = unnamed_profile(NULL);
	rename_frames(profile);
	static const char *const cases[][2] = { { "exe!host", "guest" }, { "guest", "" } };
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(annotation)
		struct clew_annotation annotation = annotate(profile, cases[i][0], CLEW_LISTING_INSTRUCTIONS);
		size_t calls = 0, returns = 0;
		CLEW_EACH(row, &annotation.rows) {
			bool is_call = clew_starts_with(row->text, "call ") &&
				       clew_ends_with(row->text, " <note_caller>");
			assert_true(row->self == (is_call ? 1 : 0) && row->total == (is_call ? 3 : 0));
			if (is_call)
				assert_string_equal(row->inlined, cases[i][1]);
			calls += is_call;
			returns += strcmp(row->text, "ret") == 0;
		}
		assert_int_equal(calls, 1);
		assert_int_equal(returns, i == 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_sample_counts_once_on_each_line_of_a_recursive_function),
		cmocka_unit_test(renaming_adds_inlined_frames_once),
		cmocka_unit_test(a_function_is_found_by_its_name),
		cmocka_unit_test(another_build_renames_nothing),
		cmocka_unit_test(a_caller_s_samples_fall_on_its_call_instruction),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
