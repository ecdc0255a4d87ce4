/* bare_stop PID: stops a thread and lets go of it at once, which is the least that any tracer can do. */
#include <stdlib.h>
#include <sys/ptrace.h>

int main(int argc, char **argv)
{
	int pid = argc > 1 ? atoi(argv[1]) : 0;
	if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, pid, NULL, NULL))
		return 1;
	while (ptrace(PTRACE_DETACH, pid, NULL, NULL))
		continue;
	return 0;
}
