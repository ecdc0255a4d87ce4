// Throws through libraries that come and go. It runs in the folder that holds them.
#include <dlfcn.h>
#include <execinfo.h>

#include "check.h"

static void *in_plugin, *in_program;

NOINLINE static void thrower(char *room, unsigned size)
{
	memset(room, 0, size);
	in_plugin = __builtin_return_address(0);
	throw 1;
}

NOINLINE static void tracer(char *room, unsigned size)
{
	memset(room, 0, size);
	void *frames[16];
	REQUIRE(has_frame(frames, backtrace(frames, 16), in_program));
}

NOINLINE static void use(const char *path, bool catches_int)
{
	in_program = __builtin_return_address(0);
	void *plugin = dlopen(path, RTLD_NOW);
	REQUIRE(plugin);
	auto pass = (int (*)(void (*)(char *, unsigned), int *))dlsym(plugin, "pass");
	int destroyed = 0, inside = 0, outside = 0;
	for (int round = 0; round < 3; round++) {
		try {
			inside += pass(thrower, &destroyed);
		} catch (int) {
			outside++;
		}
		pass(tracer, &destroyed);
	}
	REQUIRE(destroyed == 6 && (catches_int ? inside : outside) == 3 && dlclose(plugin) == 0);
}

static void replaced_library_is_noticed()
{
	void *first_address = nullptr;
	for (int round = 0; round < 3; round++) {
		use("./small-int.so", true);
		first_address = first_address ?: in_plugin;
		use("./large-int.so", true);
		REQUIRE(in_plugin == first_address);
		use("./large-char.so", false);
		REQUIRE(in_plugin == first_address);
	}
}

static void hidden_libgcc_takes_part()
{
	use("./static-libgcc.so", false);
	use("./static-cxx.so", true);
}

MAIN(CASE(replaced_library_is_noticed), CASE(hidden_libgcc_takes_part))
