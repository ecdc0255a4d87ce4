#include "record/launch.h"

#include <unistd.h>

#include "support/buffer.h"
#include "testing.h"

static void assert_finds(const char *name, const char *expected)
{
	CLEW_AUTO(free) char *path = clew_find_program(name);
	assert_string_equal(path ? path : "nothing", expected);
}

static void a_folder_is_no_program(void **state CLEW_UNUSED)
{
	setenv("PATH", "/:/bin", true);
	assert_finds("bin", "nothing");
	assert_finds("sh", "/bin/sh");
}

static void only_an_empty_path_means_the_current_folder(void **state CLEW_UNUSED)
{
	assert_int_equal(chdir(TEST_BINARY_DIR), 0);
	setenv("PATH", "", true);
	assert_finds("record_launch_test", "./record_launch_test");
	unsetenv("PATH");
	assert_finds("record_launch_test", "nothing");
	assert_finds("sh", "/bin/sh");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_folder_is_no_program),
		cmocka_unit_test(only_an_empty_path_means_the_current_folder),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
