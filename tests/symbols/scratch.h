/* A temporary folder for one test, with a folder "tmp" in it, that serves as a process's root. */
#ifndef CLEW_TESTS_SYMBOLS_SCRATCH_H
#define CLEW_TESTS_SYMBOLS_SCRATCH_H

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/buffer.h"
#include "testing.h"

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

static char scratch_path[sizeof(TEST_BINARY_DIR "/scratch-XXXXXX")];
static int scratch_fd;

static inline int enter_scratch(void **state CLEW_UNUSED)
{
	snprintf(scratch_path, sizeof(scratch_path), TEST_BINARY_DIR "/scratch-XXXXXX");
	if (!mkdtemp(scratch_path) || chdir(scratch_path) != 0)
		return -1;
	scratch_fd = open(".", O_PATH | O_DIRECTORY);
	return mkdir("tmp", S_IRWXU);
}

static inline int remove_entry(const char *path, const struct stat *status CLEW_UNUSED, int type CLEW_UNUSED,
			       struct FTW *walk CLEW_UNUSED)
{
	return remove(path);
}

static inline int leave_scratch(void **state CLEW_UNUSED)
{
	close(scratch_fd);
	return chdir(TEST_BINARY_DIR) || nftw(scratch_path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

static inline void append_bytes(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
	assert_int_equal(write(fd, bytes, size), size);
	close(fd);
}

static inline void append_text(const char *path, const char *text)
{
	append_bytes(path, text, strlen(text));
}

#endif
