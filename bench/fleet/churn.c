/* churn COUNT SECONDS: starts so many short processes, evenly over that time. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	NS_PER_SECOND = 1000000000,
	ROUNDS_OF_WORK = 200000,
	/** One in so many looks like a JIT runtime, for which the recorder keeps much more. */
	JIT_INTERVAL = 10,
};

static int be_short(int generates_code)
{
	if (generates_code &&
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		return EXIT_FAILURE;
	for (volatile int round = 0; round < ROUNDS_OF_WORK; round++)
		;
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return be_short(argc == 2);
	long count = strtol(argv[1], NULL, 10);
	long pause_ns = (long)(strtod(argv[2], NULL) * NS_PER_SECOND / (double)count);
	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (long i = 0; i < count; i++) {
		char *words[] = { argv[0], i % JIT_INTERVAL ? NULL : "jit", NULL };
		pid_t child;
		int status;
		if (posix_spawn(&child, argv[0], NULL, NULL, words, environ) ||
		    waitpid(child, &status, 0) < 0 || status) {
			fputs("churn: a child failed\n", stderr);
			return EXIT_FAILURE;
		}
		due.tv_nsec += pause_ns;
		due.tv_sec += due.tv_nsec / NS_PER_SECOND;
		due.tv_nsec %= NS_PER_SECOND;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	return EXIT_SUCCESS;
}
