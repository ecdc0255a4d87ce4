// A personality routine that wraps the library's must see every frame, in both phases, each time.
#include <dlfcn.h>

#include "check.h"

static int calls;

using Routine = int(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
extern "C" Routine wrapper __asm__("__gxx_personality_v0");

int wrapper(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e)
{
	calls++;
	return ((Routine *)dlsym(RTLD_NEXT, "__gxx_personality_v0"))(a, b, c, d, e);
}

NOINLINE static void descend(int depth)
{
	struct Guard {
		~Guard()
		{
			KEEP(this);
		}
	} guard;
	if (!depth)
		throw 1;
	descend(depth - 1);
}

int main()
{
	for (int round = 0; round < 4; round++) {
		try {
			descend(3);
		} catch (int) {
			printf("%d\n", calls);
		}
	}
}
