/* target NAME [ARGUMENT]: behaves in a way that is hard on a recorder, and prints "done" at its end. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum {
	SPIN_MS = 200,
	THREADS = 5000,
	THREAD_STACK_SIZE = 64 << 10,
	FORKS = 1500,
};

static pthread_barrier_t all_started;

static void wait_for_line(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

static double cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

FRAME static void count(void)
{
	for (volatile int turn = 0; turn < 50000; turn++)
		continue;
}

FRAME static void spin(void (*work)(void))
{
	for (double end = cpu_ms() + SPIN_MS; cpu_ms() < end;)
		work();
}

FRAME static void spin_under_endless_table(void)
{
	__asm__(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff"); // The CFA's expression jumps to itself.
	spin(count);
}

FRAME static void *worker(void *is_busy)
{
	pthread_barrier_wait(&all_started);
	if (is_busy)
		spin(count);
	return NULL;
}

static void run_threads(void)
{
	static pthread_t threads[THREADS];
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	pthread_barrier_init(&all_started, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], &attributes, worker, i == THREADS - 1 ? threads : NULL))
			abort();
	}
	wait_for_line();
	pthread_barrier_wait(&all_started);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

FRAME static void run_forks(void)
{
	for (int i = 0; i < FORKS; i++) {
		pid_t child = fork();
		if (child < 0)
			abort();
		if (child)
			continue;
		if (i == FORKS - 1)
			spin(count);
		_exit(0);
	}
	for (int status; wait(&status) > 0;) {
		if (status)
			abort();
	}
}

static void run_generated_code(void)
{
	// mov $100000, %ecx; 1: dec %ecx; jnz 1b; ret
	static const char code[] = "\xb9\xa0\x86\x01\x00\xff\xc9\x75\xfc\xc3";
	void *page = mmap((void *)0x10000000, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	spin(memcpy(page, code, sizeof(code)));
}

/** The library's function calls back, and is no longer needed once the line has come. */
static void run_library(const char *path)
{
	void (*enter)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "enter");
	for (double end = cpu_ms() + SPIN_MS; cpu_ms() < end;)
		enter(count);
	wait_for_line();
	spin(count);
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "threads") == 0)
		run_threads();
	else if (strcmp(argv[1], "forks") == 0)
		run_forks();
	else if (strcmp(argv[1], "generated") == 0)
		run_generated_code();
	else if (strcmp(argv[1], "endless-table") == 0)
		spin_under_endless_table();
	else if (strcmp(argv[1], "library") == 0)
		run_library(argv[argc - 1]);
	else
		spin(count);
	puts("done");
	fflush(stdout);
	_exit(0); // A library that was truncated cannot run its destructors.
}
