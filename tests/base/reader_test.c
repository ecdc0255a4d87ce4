#include "base/reader.h"
#include "testing.h"

TEST(a_short_read_fails_and_the_failure_sticks)
{
	static const uint8_t bytes[] = { 0x34, 0x12, 0x56 };
	struct clew_reader r = clew_reader_at((struct clew_bytes){ bytes, sizeof(bytes) }, 0);
	assert_int_equal(clew_read_u16(&r), 0x1234);
	assert_null(clew_read_bytes(&r, UINT64_MAX));
	assert_int_equal(clew_read_u8(&r), 0);
	assert_true(r.failed);
	assert_int_equal(r.pos, 2);
}

TEST(leb128_follows_the_dwarf_examples)
{
	static const struct {
		const char *name, *bytes;
		size_t size;
		bool is_signed, failed;
		int64_t want;
	} cases[] = {
		{ "12857", "\xb9\x64", 2, false, false, 12857 },
		{ "-2", "\x7e", 1, true, false, -2 },
		{ "127 signed", "\xff\x00", 2, true, false, 127 },
		{ "-129", "\xff\x7e", 2, true, false, -129 },
		{ "lowest", "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f", 10, true, false, INT64_MIN },
		{ "unfinished", "\x81\x81", 2, false, true, 0 },
		{ "too long", "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11, false, true, 0 },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		struct clew_reader r = { .data = (const uint8_t *)cases[i].bytes, .size = cases[i].size };
		int64_t got = (int64_t)clew_read_leb128(&r, cases[i].is_signed);
		if (got != cases[i].want || r.failed != cases[i].failed)
			fail_msg("%s: got %lld, failed=%d", cases[i].name, (long long)got, r.failed);
	}
}

TEST(upper_bound_counts_the_elements_at_or_below_the_key)
{
	static const struct {
		int start;
	} items[] = { { 2 }, { 4 }, { 4 }, { 6 }, { 9 }, { 11 } };
	for (size_t count = 0; count <= CLEW_COUNT(items); count++) {
		for (int key = 0; key < 13; key++) {
			size_t want = 0;
			while (want < count && items[want].start <= key)
				want++;
			assert_int_equal(CLEW_UPPER_BOUND(items, count, start, key), want);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_short_read_fails_and_the_failure_sticks),
		cmocka_unit_test(leb128_follows_the_dwarf_examples),
		cmocka_unit_test(upper_bound_counts_the_elements_at_or_below_the_key),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
