/*
 * pauses KB: spins on a stack of that size, and prints the median of the short pauses that it suffers, in
 * nanoseconds. Under a recorder most of them are samples.
 */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	PAUSES = 600,
	SHORTEST_NS = 1000,
	LONGEST_NS = 200 * 1000, // A longer one is another program's turn.
};

static long long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	static int pauses[PAUSES];
	size_t size = (size_t)atoi(argv[argc - 1]) << 10, count = 0;
	explicit_bzero(alloca(size), size);
	for (long long last = now_ns(), now; count < PAUSES; last = now) {
		now = now_ns();
		if (now - last > SHORTEST_NS && now - last < LONGEST_NS)
			pauses[count++] = (int)(now - last);
	}
	qsort(pauses, PAUSES, sizeof(*pauses), compare);
	printf("%d\n", pauses[PAUSES / 2]);
}
