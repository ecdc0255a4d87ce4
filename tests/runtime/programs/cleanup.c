/* A C frame with a cleanup, which takes __gcc_personality_v0. */
#include <string.h>

static void leave_mark(char **trail)
{
	strcat(*trail, "C");
}

void call_with_c_cleanup(void (*callback)(void), char *trail)
{
	__attribute__((cleanup(leave_mark))) char *marked = trail;
	callback();
}
