/* `host LIBRARY ARGUMENT...` runs the main function of a library, as an interpreter runs an extension. */
#include <dlfcn.h>

#include "check.h"

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	REQUIRE(library);
	int (*run)(int, char **) = dlsym(library, "main");
	return run(argc - 1, argv + 1);
}
