/* work THREADS TURNS: a fixed amount of work in three functions, under 30 frames. Prints its seconds. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum {
	DEPTH = 30,
	MOST_THREADS = 64,
	STEPS = 10000000,
	READS = 100,
	BLOCK = 1 << 20
};

static int turns;

FRAME static void count(unsigned steps)
{
	for (unsigned step = 0, sum = 1; step < steps; step++)
		__asm__ volatile("" : "=r"(sum) : "0"(sum * sum + step));
}

FRAME static void hot(void)
{
	count(6 * STEPS);
}

FRAME static void warm(void)
{
	count(3 * STEPS);
}

FRAME static void in_kernel(void)
{
	static __thread char block[BLOCK];
	int zero = open("/dev/zero", O_RDONLY);
	for (int i = 0; i < READS * 6 && read(zero, block, BLOCK) == BLOCK; i++)
		continue;
	close(zero);
}

FRAME static void *descend(void *depth)
{
	if (depth)
		return descend((char *)depth - 1);
	for (int turn = 0; turn < turns; turn++) {
		hot();
		warm();
		in_kernel();
	}
	return NULL;
}

static double seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[1]) : 0;
	if (count < 1 || count > MOST_THREADS)
		return 2;
	turns = atoi(argv[2]);
	double start = seconds();
	pthread_t threads[MOST_THREADS];
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, descend, (void *)DEPTH);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%f\n", seconds() - start);
	return 0;
}
