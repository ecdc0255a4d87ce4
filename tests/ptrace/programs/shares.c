/* shares HOW: spends known amounts of CPU time in known places. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum {
	DEEP = 3000,
	CROWD = 2000,
	LARGE_FRAME = 1000,
	ALTERNATE_STACK = 64 << 10
};

static double cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

FRAME static void burn(double ms)
{
	for (double end = cpu_ms() + ms; cpu_ms() < end;) {
		for (int turn = 0; turn < 400000; turn++)
			__asm__ volatile("" : "+r"(turn));
	}
}

FRAME static void *much(void *unused)
{
	burn(300);
	return unused;
}

FRAME static void little(void)
{
	burn(100);
}

FRAME static void *naps(void *unused)
{
	for (int i = 0; i < 100; i++) {
		burn(2);
		usleep(2000);
	}
	return unused;
}

FRAME static void *brief(void *unused)
{
	burn(0.5);
	return unused;
}

FRAME static void *idle(void *unused)
{
	pause();
	return unused;
}

FRAME static void *after_long_sleep(void *unused)
{
	usleep(300000);
	burn(200);
	return unused;
}

FRAME static void *fork_and_end(void *unused)
{
	if (!fork()) {
		little();
		_exit(0);
	}
	return unused;
}

static void run_in_thread(void *(*function)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, function, NULL);
	pthread_join(thread, NULL);
}

static void run_in_crowd(void)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, ALTERNATE_STACK);
	pthread_t thread;
	for (int i = 0; i < CROWD; i++)
		pthread_create(&thread, &small, idle, NULL);
	run_in_thread(after_long_sleep);
}

FRAME static void handler(int signal)
{
	burn(signal ? 100 : 0);
}

FRAME static void descend(int depth)
{
	char ballast[LARGE_FRAME];
	if (depth > 1)
		descend(depth - 1);
	else
		raise(SIGUSR1);
	__asm__ volatile("" : : "r"(ballast) : "memory");
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "deep") == 0) {
		sigaltstack(&(stack_t){ .ss_sp = malloc(ALTERNATE_STACK), .ss_size = ALTERNATE_STACK }, NULL);
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
			  NULL);
		descend(DEEP);
	} else if (argc > 1 && strcmp(argv[1], "brief") == 0) {
		for (int i = 0; i < 600; i++)
			run_in_thread(brief);
	} else if (argc > 1 && strcmp(argv[1], "crowd") == 0) {
		run_in_crowd();
	} else if (argc > 1 && strcmp(argv[1], "bequest") == 0) {
		run_in_thread(fork_and_end);
		wait(NULL);
	} else if (argc > 1) {
		little();
	} else {
		pthread_t busy, sleepy;
		pthread_create(&busy, NULL, much, NULL);
		pthread_create(&sleepy, NULL, naps, NULL);
		little();
		pthread_join(busy, NULL);
		pthread_join(sleepy, NULL);
	}
	return 0;
}
