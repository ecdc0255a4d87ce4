/* The manual's ./program and ./server: it works for 40 ms, or for as many as its argument says. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <stackclew/backtrace.h>

enum {
	USUAL_MS = 40,
	TURNS = 1000
};

static void *volatile block;

__attribute__((noipa)) static void hot_loop(void)
{
	for (volatile int turn = 0; turn < 4 * TURNS; turn++)
		continue;
}

__attribute__((noipa)) static void parse(void)
{
	for (int turn = 0; turn < TURNS; turn++) {
		block = malloc(1);
		free(block);
	}
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	while (clock() < (ms ?: USUAL_MS) * (CLOCKS_PER_SEC / 1000)) {
		hot_loop();
		parse();
		if (write(STDOUT_FILENO, "", 0) < 0)
			return 1;
	}
	usleep(1000);
#ifdef PRINTS_ITS_STACK
	clew_print_backtrace(STDERR_FILENO, NULL);
#endif
	return 0;
}
