/*
 * Causes events under a stack of DEPTH frames. It prints their seconds, and its CPU seconds.
 *   events_load switches DEPTH COUNT STEPS   two threads of one CPU take turns at STEPS of work
 *   events_load calls|faults DEPTH COUNT RATE   at most RATE events a second
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/macros.h"

enum {
	FRAME_BYTES = 128,
	PAGES = 64
};

static long depth, count, setting;
static int there[2], back[2];

static double seconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void check(bool is_well, const char *what)
{
	if (!is_well) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

CLEW_NOINLINE static void descend(long frames, void (*innermost)(void))
{
	volatile char locals[FRAME_BYTES] = { 0 };
	if (frames + locals[0])
		descend(frames - 1, innermost);
	else
		innermost();
}

CLEW_NOINLINE static void take_turns(int in, int out)
{
	for (long turn = 0; turn < count / 2; turn++) {
		char byte;
		check(read(in, &byte, 1) == 1, "read");
		uint64_t state = (uint64_t)turn;
		for (long step = 0; step < setting; step++) {
			state = state * state + 1;
			__asm__ volatile("" : "+r"(state));
		}
		check(write(out, &byte, 1) == 1, "write");
	}
}

static void serve(void)
{
	take_turns(there[0], back[1]);
}

static void *run_server(void *unused)
{
	descend(depth, serve);
	return unused;
}

static void cause_switches(void)
{
	// A batch thread does not preempt its waker, so each turn is exactly one switch.
	cpu_set_t one = { 0 };
	CPU_SET((size_t)sched_getcpu(), &one);
	check(!sched_setaffinity(0, sizeof(one), &one) &&
		      !sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }),
	      "scheduling");
	check(!pipe(there) && !pipe(back) && write(back[1], "", 1) == 1, "pipe");
	pthread_t server;
	check(!pthread_create(&server, NULL, run_server, NULL), "pthread_create");
	take_turns(back[0], there[1]);
	pthread_join(server, NULL);
}

/* Time that the thread loses is not made up for, since a burst would be a higher rate. */
static void keep_pace(void)
{
	static double due;
	double now, interval = 1.0 / (double)setting;
	while ((now = seconds(CLOCK_MONOTONIC)) < due)
		continue;
	due = CLEW_MAX(due + interval, now);
}

static void cause_calls(void)
{
	for (long i = 0; i < count; i++) {
		keep_pace();
		getppid();
	}
}

static void cause_faults(void)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, PAGES * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(memory != MAP_FAILED, "mmap");
	for (size_t i = 0; i < (size_t)count; i++) {
		if (i % PAGES == 0)
			madvise(memory, PAGES * page, MADV_DONTNEED);
		keep_pace();
		(void)*(volatile char *)(memory + i % PAGES * page);
	}
}

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("usage: events_load switches|calls|faults DEPTH COUNT STEPS|RATE\n", stderr);
		return EXIT_FAILURE;
	}
	depth = strtol(argv[2], NULL, 10);
	count = strtol(argv[3], NULL, 10);
	setting = strtol(argv[4], NULL, 10);
	double start = seconds(CLOCK_MONOTONIC), cpu_start = seconds(CLOCK_PROCESS_CPUTIME_ID);
	descend(depth, strcmp(argv[1], "switches") == 0 ? cause_switches
		       : strcmp(argv[1], "calls") == 0	? cause_calls
							: cause_faults);
	printf("%f %f\n", seconds(CLOCK_MONOTONIC) - start, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);
}
