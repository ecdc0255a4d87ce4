/* target THREADS: one thread spins, and the others wait in 16 places. SIGUSR1 asks for the pauses. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum {
	THREAD_STACK = 64 << 10,
	DEPTHS = 16,
	SHORTEST_PAUSE_US = 3
};

static volatile sig_atomic_t is_asked;

static void ask(int signal)
{
	is_asked = signal;
}

static double now_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/** A thread that never sleeps leaves its CPU freely only when it is stopped. */
static long count_stops(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/** Time spent waiting for a CPU is the machine's doing, and not a tracer's. */
static double waited_us(int schedule)
{
	char text[128] = "";
	return pread(schedule, text, sizeof(text) - 1, 0) > 0 ? atof(strchr(text, ' ')) / 1e3 : 0;
}

FRAME static void spin(void)
{
	int schedule = open("/proc/thread-self/schedstat", O_RDONLY);
	long stops = count_stops();
	for (double last = now_us(), waited = waited_us(schedule), paused = 0;;) {
		double now = now_us();
		if (now - last > SHORTEST_PAUSE_US) {
			double waited_before = waited;
			long stops_before = stops;
			stops = count_stops();
			waited = waited_us(schedule);
			now = now_us();
			paused += stops == stops_before ? 0 : now - last - (waited - waited_before);
		}
		last = now;
		if (is_asked) {
			is_asked = 0;
			printf("%f\n", paused);
			fflush(stdout);
			paused = 0;
		}
	}
}

FRAME static void *descend(void *depth)
{
	if (depth)
		descend((char *)depth - 1);
	else
		while (pause())
			continue;
	__asm__ volatile("");
	return depth;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK);
	pthread_t thread;
	for (long i = argc > 1 ? atol(argv[1]) : 1; --i;)
		pthread_create(&thread, &small, descend, (void *)(i % DEPTHS));
	signal(SIGUSR1, ask);
	is_asked = 1;
	spin();
}
