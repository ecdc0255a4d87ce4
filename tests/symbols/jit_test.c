#include <time.h>

#include "scratch.h"
#include "symbols/jit.h"

static const char map_path[] = "tmp/perf-7.map", dump_path[] = "jit-7.dump";

static struct clew_jit *create_jit(void)
{
	return clew_jit_create(scratch_fd, 7, getuid());
}

static const char *name_at(struct clew_jit *jit, uint64_t address, uint64_t time)
{
	struct clew_symbol symbol;
	return clew_jit_find(jit, address, time, &symbol) ? symbol.name : "none";
}

TEST(a_map_is_read_as_it_grows_and_later_lines_win)
{
	CLEW_AUTO(jit) struct clew_jit *jit = create_jit();
	assert_false(clew_jit_update(jit));
	append_text(map_path,
		    "1000 100 JS:*first main.js:1\n0x00002000 0x40 void Work.leaf(int)\n1080 10 sec");
	assert_true(clew_jit_update(jit));
	assert_string_equal(name_at(jit, 0x1080, 0), "JS:*first main.js:1");
	assert_string_equal(name_at(jit, 0x203f, 0), "void Work.leaf(int)");
	assert_string_equal(name_at(jit, 0x2040, 0), "none");
	assert_false(clew_jit_update(jit));

	append_text(map_path, "ond\n2000 100000 wide\n3000 8 last");
	assert_true(clew_jit_update(jit));
	assert_string_equal(name_at(jit, 0x1080, 0), "second");
	assert_string_equal(name_at(jit, 0x1090, 0), "JS:*first main.js:1");
	assert_string_equal(name_at(jit, 0x2000, 0), "wide");
	assert_string_equal(name_at(jit, 0x3000, 0), "wide");
	assert_true(clew_jit_finish(jit));
	assert_string_equal(name_at(jit, 0x3000, 0), "last");
}

TEST(odd_lines_do_not_hide_the_rest_of_a_map)
{
	append_text(
		map_path,
		"\xef\xbb\xbf"
		"A0 1 marked\r\n\nA title\n 0XB0\t1\ttabs  \nffffffffffffffff 10 wraps\n0 ffffffffffffffff everything\n100000000000000c0 1 long\nc0 1\n");
	CLEW_AUTO(free) char *endless = memset(clew_allocate(3 << 20, 1), 'x', 3 << 20);
	append_bytes(map_path, endless, 3 << 20);
	append_text(map_path, "\nd0 1 after\n");
	CLEW_AUTO(jit) struct clew_jit *jit = create_jit();
	clew_jit_update(jit);
	assert_string_equal(name_at(jit, 0xa0, 0), "marked");
	assert_string_equal(name_at(jit, 0xb0, 0), "tabs");
	assert_string_equal(name_at(jit, 0xc0, 0), "none");
	assert_string_equal(name_at(jit, 0xd0, 0), "after");
}

TEST(a_map_that_is_written_anew_is_read_from_its_start)
{
	CLEW_AUTO(jit) struct clew_jit *jit = create_jit();
	append_text(map_path, "10 1 old\n");
	clew_jit_update(jit);
	assert_int_equal(truncate(map_path, 0), 0);
	append_text(map_path, "20 1 longer than the first\n");
	clew_jit_update(jit);
	assert_string_equal(name_at(jit, 0x20, 0), "longer than the first");
}

TEST(a_map_of_an_earlier_process_is_ignored)
{
	append_text(map_path, "10 1 stale\n");
	CLEW_AUTO(jit) struct clew_jit *jit = create_jit();
	clew_jit_set_start(jit, time(NULL) + 60);
	assert_false(clew_jit_update(jit));
}

TEST(a_map_of_another_user_is_ignored)
{
	append_text(map_path, "10 1 planted\n");
	uid_t writer = getuid() ? getuid() : 1;
	assert_int_equal(chown(map_path, writer, (gid_t)-1), 0);
	CLEW_AUTO(jit) struct clew_jit *stranger = clew_jit_create(scratch_fd, 7, writer + 1);
	CLEW_AUTO(jit) struct clew_jit *owner = clew_jit_create(scratch_fd, 7, writer);
	assert_false(clew_jit_update(stranger));
	assert_true(clew_jit_update(owner));
}

static void put_record(clew_buffer *dump, uint32_t kind, uint64_t time, const uint64_t *words, size_t count,
		       const char *rest)
{
	uint32_t header[] = { kind, (uint32_t)(16 + 8 * count + strlen(rest) + 1) };
	clew_put(dump, header, sizeof(header));
	clew_put(dump, &time, sizeof(time));
	clew_put(dump, words, 8 * count);
	clew_put(dump, rest, strlen(rest) + 1);
}

static clew_buffer sample_dump(void)
{
	clew_buffer dump = { 0 };
	clew_put(&dump, (uint32_t[10]){ 0x4a695444, 1, 40, 62 }, 40);
	put_record(&dump, 0, 100, (uint64_t[]){ 0, 0x1000, 0x1000, 0x20, 1 }, 5, "first");
	put_record(&dump, 2, 150, NULL, 0, "lines, which are passed over");
	put_record(&dump, 4, 200, (uint64_t[]){ 9, 3, 0 }, 3, "framesHDR");
	put_record(&dump, 0, 200, (uint64_t[]){ 0, 0x1000, 0x1000, 0x13, 2 }, 5, "second");
	put_record(&dump, 1, 300, (uint64_t[]){ 0, 0x5000, 0x1000, 0x5000, 0x13, 2 }, 6, "");
	return dump;
}

TEST(a_dump_names_code_by_time_however_it_arrives)
{
	CLEW_AUTO(vector) clew_buffer dump = sample_dump();
	CLEW_AUTO(jit) struct clew_jit *jit = create_jit();
	append_text(dump_path, "");
	append_text(map_path, "1000 20 timeless\n");
	assert_true(clew_jit_is_dump("/home/x/jit-7.dump") && !clew_jit_is_dump("/jit-7.dump/libc.so"));
	clew_jit_add_dump(jit, "/jit-7.dump");
	CLEW_EACH(byte, &dump) {
		append_bytes(dump_path, byte, 1);
		clew_jit_update(jit);
	}
	assert_string_equal(name_at(jit, 0x1000, 99), "first");
	assert_string_equal(name_at(jit, 0x1000, 199), "first");
	assert_string_equal(name_at(jit, 0x1000, 200), "second");
	assert_string_equal(name_at(jit, 0x5012, CLEW_JIT_LATEST), "second");

	struct clew_jit_unwind unwind;
	assert_false(clew_jit_find_unwind(jit, 0x1000, 199, &unwind));
	assert_true(clew_jit_find_unwind(jit, 0x1000, 200, &unwind));
	assert_int_equal(unwind.address, 0x1018);
	assert_int_equal(unwind.eh_frame.size, 6);
	assert_memory_equal(unwind.eh_frame.data, "frames", 6);
}

TEST(a_damaged_dump_keeps_the_records_before_the_damage)
{
	uint64_t seed = 1;
	for (int round = 0; round < 500; round++) {
		CLEW_AUTO(vector) clew_buffer dump = sample_dump();
		size_t sound = 40 + 16 + 40 + sizeof("first");
		for (int i = 0; i < 4; i++)
			dump.items[sound + next_random(&seed) % (dump.count - sound)] =
				(char)next_random(&seed);
		unlink(dump_path);
		append_bytes(dump_path, dump.items, dump.count);
		CLEW_AUTO(jit) struct clew_jit *jit = create_jit();
		clew_jit_add_dump(jit, dump_path);
		assert_true(clew_jit_update(jit));
		assert_string_not_equal(name_at(jit, 0x101f, 100), "none");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_map_is_read_as_it_grows_and_later_lines_win),
		SCRATCH_TEST(odd_lines_do_not_hide_the_rest_of_a_map),
		SCRATCH_TEST(a_map_that_is_written_anew_is_read_from_its_start),
		SCRATCH_TEST(a_map_of_an_earlier_process_is_ignored),
		SCRATCH_TEST(a_map_of_another_user_is_ignored),
		SCRATCH_TEST(a_dump_names_code_by_time_however_it_arrives),
		SCRATCH_TEST(a_damaged_dump_keeps_the_records_before_the_damage),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
