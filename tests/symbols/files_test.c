#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "io/inside.h"
#include "io/mapping.h"
#include "scratch.h"

enum {
	FILE_SIZE = 1 << 20
};

/** cmocka catches SIGBUS itself, so the guard is tried in a child. */
static int status_of(int (*child)(void))
{
	append_text("file", "x");
	assert_int_equal(truncate("file", FILE_SIZE), 0);
	pid_t pid = fork();
	if (!pid) {
		signal(SIGBUS, SIG_DFL);
		_exit(child());
	}
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return status;
}

static int read_guarded(void)
{
	struct clew_bytes file = clew_map_inside(scratch_fd, "/file");
	clew_release_pages(file);
	return file.data[0] != 'x' || truncate("file", 1) != 0 || file.data[FILE_SIZE - 1] != 0 ||
	       file.data[0] != 'x';
}

static int read_unguarded(void)
{
	clew_map_inside(scratch_fd, "/file");
	const char *other = mmap(NULL, FILE_SIZE, PROT_READ, MAP_PRIVATE, open("file", O_RDONLY), 0);
	return truncate("file", 1) != 0 || other[FILE_SIZE - 1];
}

TEST(a_file_that_shrinks_reads_as_zeros)
{
	assert_int_equal(status_of(read_guarded), 0);
}

TEST(other_bus_errors_still_end_the_process)
{
	assert_int_equal(WTERMSIG(status_of(read_unguarded)), SIGBUS);
}

TEST(memory_that_is_no_file_is_never_released)
{
	CLEW_AUTO(free) uint8_t *memory = memset(clew_allocate(FILE_SIZE, 1), 1, FILE_SIZE);
	clew_release_pages((struct clew_bytes){ memory, FILE_SIZE });
	assert_null(memchr(memory, 0, FILE_SIZE));
}

TEST(paths_stay_inside_the_root)
{
	append_text("outside", "x");
	append_text("tmp/inside", "x");
	assert_int_equal(symlink("/inside", "tmp/absolute") | symlink("../outside", "tmp/up") |
				 mkfifo("tmp/fifo", S_IRWXU),
			 0);
	static const struct {
		const char *path;
		int code;
	} cases[] = {
		{ "/inside", 0 },  { "/absolute", 0 },	{ "/../../inside", 0 }, { "../outside", ENOENT },
		{ "/up", ENOENT }, { "/fifo", EINVAL }, { "/", EINVAL },
	};
	int root_fd = open("tmp", O_PATH);
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		int fd = clew_open_inside(root_fd, cases[i].path);
		if ((fd < 0 ? errno : close(fd)) != cases[i].code)
			fail_msg("%s: got %d, errno %d", cases[i].path, fd, errno);
	}
	close(root_fd);
	assert_int_equal(clew_open_inside(CLEW_OWN_ROOT, "/dev/zero"), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_file_that_shrinks_reads_as_zeros),
		SCRATCH_TEST(other_bus_errors_still_end_the_process),
		cmocka_unit_test(memory_that_is_no_file_is_never_released),
		SCRATCH_TEST(paths_stay_inside_the_root),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
