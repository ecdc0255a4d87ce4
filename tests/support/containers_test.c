#include "support/error.h"
#include "support/strings.h"
#include "support/text.h"
#include "support/typos.h"
#include "testing.h"

#include <errno.h>

TEST(the_table_agrees_with_an_array_under_random_changes)
{
	CLEW_AUTO(table) struct clew_table table = { 0 };
	uint32_t model[500] = { 0 };
	uint64_t seed = 1;
	for (uint32_t turn = 1; turn < 100000; turn++) {
		uint64_t key = next_random(&seed) % CLEW_COUNT(model);
		assert_int_equal(clew_table_get(&table, key << 40), model[key]);
		model[key] = next_random(&seed) % 3 ? turn : 0;
		if (model[key])
			clew_table_set(&table, key << 40, turn);
		else
			clew_table_remove(&table, key << 40);
	}
}

TEST(equal_texts_get_one_id)
{
	CLEW_AUTO(strings) struct clew_strings strings = { 0 };
	for (uint32_t turn = 0; turn < 20000; turn++) {
		CLEW_AUTO(free) char *text = clew_format("name %u", turn % 10000);
		uint32_t id = clew_strings_add_text(&strings, text);
		assert_int_equal(id, turn % 10000 + 1);
		assert_string_equal(clew_strings_get(&strings, id).text, text);
	}
	assert_int_equal(clew_strings_add_text(&strings, ""), 0);
}

TEST(printable_text_keeps_letters_and_spells_out_the_rest)
{
	static const char *const cases[][2] = {
		{ "größe 函数 🙂", "größe 函数 🙂" },
		{ "a\x1b[2J\n", "a\\x1b[2J\\x0a" },
		{ "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xc0\xaf\xed\xa0\x80\xe2\x82", "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82" },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(vector) clew_buffer buffer = { 0 };
		clew_put_printable(&buffer, cases[i][0], strlen(cases[i][0]));
		assert_string_equal(clew_buffer_text(&buffer), cases[i][1]);
	}
}

TEST(an_error_gains_context_and_keeps_its_code)
{
	CLEW_AUTO(error)
	struct clew_error *error = clew_error_wrap(clew_error_os(ENOENT, "opening %s", "a"), "loading");
	assert_string_equal(error->message, "loading: opening a: No such file or directory");
	assert_int_equal(error->os_code, ENOENT);
}

TEST(every_byte_is_judged_alike_at_every_place_in_a_name)
{
	for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
		for (int at = 0; at < 20; at++) {
			char name[] = "~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ";
			name[at] = (char)byte;
			CLEW_AUTO(vector) clew_buffer text = { 0 };
			clew_put_printable(&text, name, sizeof(name) - 1);
			bool is_printable = byte >= ' ' && byte <= '~';
			assert_int_equal(text.count, sizeof(name) - 1 + (is_printable ? 0 : strlen("x00")));
		}
	}
}

TEST(slips_are_told_from_other_words)
{
	static const struct {
		const char *typed, *name;
		size_t typos;
	} cases[] = {
		{ "Report", "report", 0 },
		{ "reprot", "report", 1 },
		{ "tpo", "top", 1 },
		{ "recrd", "record", 1 },
		{ "symbolise", "symbolize", 1 },
		{ "exprt2", "export", 2 },
		{ "nope", "top", CLEW_UNLIKE },
		{ "", "top", CLEW_UNLIKE },
		{ "view", "diff", CLEW_UNLIKE },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		size_t typos = clew_count_typos(cases[i].typed, cases[i].name, strlen(cases[i].name));
		if (typos != cases[i].typos)
			fail_msg("'%s' for '%s': %zu typos", cases[i].typed, cases[i].name, typos);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_byte_is_judged_alike_at_every_place_in_a_name),
		cmocka_unit_test(slips_are_told_from_other_words),
		cmocka_unit_test(the_table_agrees_with_an_array_under_random_changes),
		cmocka_unit_test(equal_texts_get_one_id),
		cmocka_unit_test(printable_text_keeps_letters_and_spells_out_the_rest),
		cmocka_unit_test(an_error_gains_context_and_keeps_its_code),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
