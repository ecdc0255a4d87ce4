#include "testing.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/lines.h"
#include "io/output.h"

static const char *const names[] = { "plain", "packed.gz", "packed.zst" };
static char folder[] = "/tmp/stackclew-io-XXXXXX";

static int enter_folder(void **state CLEW_UNUSED)
{
	return !mkdtemp(folder) || chdir(folder);
}

static int leave_folder(void **state CLEW_UNUSED)
{
	for (size_t i = 0; i < CLEW_COUNT(names); i++)
		unlink(names[i]);
	return rmdir(folder); // Fails if a temporary file was left.
}

static void write_file(const char *name, const void *bytes, size_t size)
{
	CLEW_AUTO(output) struct clew_output *output = NULL;
	assert_no_error(clew_output_create(name, 0, &output));
	assert_no_error(clew_output_write(output, bytes, size));
	assert_no_error(clew_output_finish(output));
}

/** Returns whether the file was cut short. */
static bool check_file(const char *name, const void *expected, size_t size)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	assert_no_error(clew_input_open(name, &input));
	struct clew_bytes bytes = clew_input_peek(input, SIZE_MAX);
	assert_no_error(input->error);
	assert_int_equal(bytes.size, size);
	assert_memory_equal(bytes.data, expected, size);
	return input->is_cut;
}

TEST(pieces_of_any_size_come_back)
{
	uint64_t seed = 1;
	CLEW_AUTO(vector) clew_buffer data = { 0 };
	while (data.count < 1500000)
		clew_put_byte(&data, 'a' + next_random(&seed) % (data.count % 500000 < 250000 ? 4 : 150));
	for (size_t i = 0; i < CLEW_COUNT(names); i++) {
		CLEW_AUTO(output) struct clew_output *output = NULL;
		assert_no_error(clew_output_create(names[i], 0, &output));
		for (size_t at = 0, size; at < data.count; at += size) {
			size = next_random(&seed) % (1U << next_random(&seed) % 20);
			size = CLEW_MIN(size, data.count - at);
			assert_no_error(clew_output_write(output, data.items + at, size));
		}
		assert_no_error(clew_output_finish(output));
		assert_false(check_file(names[i], data.items, data.count));
		struct stat status;
		assert_int_equal(stat(names[i], &status), 0);
		assert_int_equal(status.st_mode & 0777, 0600);
		assert_int_equal(status.st_size, clew_output_size(output));
		assert_true(!i || (size_t)status.st_size < data.count);
	}
}

TEST(what_is_flushed_can_be_read_without_a_finish)
{
	for (size_t i = 0; i < CLEW_COUNT(names); i++) {
		CLEW_AUTO(output)
		struct clew_output *output = clew_output_from_fd(creat(names[i], S_IRWXU), names[i]);
		assert_no_error(clew_output_write(output, "first", 5));
		assert_no_error(clew_output_flush(output));
		assert_no_error(clew_output_write(output, "second", 6));
		assert_int_equal(check_file(names[i], "first", 5), i > 0);
	}
}

TEST(an_unfinished_file_leaves_the_earlier_one)
{
	write_file(names[0], "old", 3);
	struct clew_output *output;
	assert_no_error(clew_output_create(names[0], 0, &output));
	assert_no_error(clew_output_write(output, "new", 3));
	assert_no_error(clew_output_flush(output));
	glob_t hidden;
	assert_int_equal(glob(".stackclew*", 0, NULL, &hidden),
			 GLOB_NOMATCH); // A signal now would leave no litter.
	globfree(&hidden);
	clew_output_destroy(output);
	check_file(names[0], "old", 3);
}

TEST(a_full_disk_fails_every_later_call)
{
	CLEW_AUTO(output) struct clew_output *output = NULL;
	assert_no_error(clew_output_create("/dev/full", 0, &output));
	clew_put_text(clew_output_buffer(output), "text");
	CLEW_AUTO(error) struct clew_error *first = clew_output_flush(output);
	CLEW_AUTO(error) struct clew_error *second = clew_output_finish(output);
	assert_int_equal(first->os_code, ENOSPC);
	assert_string_equal(second->message, "writing /dev/full: No space left on device");
}

TEST(lines_may_be_longer_than_the_window)
{
	enum {
		LONG = 700000
	};
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_format(&text,
			"\xef\xbb\xbf"
			"a \r\n\n%*s\nlast",
			LONG, "x");
	write_file(names[1], text.items, text.count);
	CLEW_AUTO(input) struct clew_input *input = NULL;
	assert_no_error(clew_input_open(names[1], &input));
	struct clew_lines lines = { .input = input };
	static const size_t lengths[] = { 1, 0, LONG, 4 };
	struct clew_string line;
	for (size_t i = 0; i < CLEW_COUNT(lengths); i++) {
		assert_true(clew_lines_next(&lines, &line));
		assert_int_equal(line.length, lengths[i]);
		assert_int_equal(lines.is_unfinished, i + 1 == CLEW_COUNT(lengths));
	}
	assert_false(clew_lines_next(&lines, &line));
}

TEST(a_seekable_copy_has_holes_for_zeros)
{
	enum {
		SIZE = 8 << 20
	};
	CLEW_AUTO(free) char *data = CLEW_NEW_ARRAY(char, SIZE);
	data[SIZE / 2] = 1;
	write_file(names[2], data, SIZE);
	CLEW_AUTO(input) struct clew_input *input = NULL;
	assert_no_error(clew_input_open(names[2], &input));
	assert_no_error(clew_input_make_seekable(input));
	struct stat status;
	assert_int_equal(fstat(input->fd, &status), 0);
	assert_true(status.st_size == SIZE && status.st_blocks * S_BLKSIZE < SIZE / 2);
	assert_int_equal(clew_input_peek(input, SIZE_MAX).size, SIZE);
	assert_memory_equal(clew_input_peek(input, SIZE).data, data, SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_of_any_size_come_back),
		cmocka_unit_test(what_is_flushed_can_be_read_without_a_finish),
		cmocka_unit_test(an_unfinished_file_leaves_the_earlier_one),
		cmocka_unit_test(a_full_disk_fails_every_later_call),
		cmocka_unit_test(a_seekable_copy_has_holes_for_zeros),
		cmocka_unit_test(lines_may_be_longer_than_the_window),
	};
	return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
