/* worker spin|fault|nap AMOUNT: work of a known size, which outlasts several pieces. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

FRAME void spin(long cpu_ms)
{
	for (struct timespec now = { 0 }; now.tv_sec * 1000 + now.tv_nsec / 1000000 < cpu_ms;) {
		for (volatile int turn = 0; turn < 50000; turn++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	}
}

FRAME void touch(volatile char *page)
{
	*page = 1;
}

/** Exactly so many page faults in touch(), a few each millisecond. */
FRAME void fault(long count)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (long i = 0; i < count; i++) {
		touch(page);
		madvise(page, 1, MADV_DONTNEED);
		if (i % 2)
			usleep(500);
	}
}

FRAME void nap(long ms)
{
	usleep((useconds_t)ms * 1000);
}

int main(int argc, char **argv)
{
	long amount = atol(argv[2]);
	if (strcmp(argv[1], "spin") == 0)
		spin(amount);
	else if (strcmp(argv[1], "fault") == 0)
		fault(amount);
	else
		nap(amount);
	return 0;
}
