/* `crash DEPTH [FROM TO]` renames a file, faults that many calls deep, and prints the stack. */
#include <signal.h>

#include "check.h"
#include "stackclew/backtrace.h"

void pass(void (*callback)(char *, unsigned));

static int depth, *volatile nowhere;

static void report(int number, siginfo_t *info, void *context)
{
	clew_print_backtrace(1, context);
	_exit(0);
}

NOINLINE static void recurse(char *room, unsigned size)
{
	if (--depth)
		recurse(room, size);
	*nowhere = 1;
}

int main(int argc, char **argv)
{
	depth = atoi(argv[1]);
	REQUIRE(argc < 4 || rename(argv[2], argv[3]) == 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = report, .sa_flags = SA_SIGINFO }, NULL);
	pass(recurse);
	return 1;
}
