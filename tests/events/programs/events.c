/* Each scene causes a known number of events on known stacks. Usage: events SCENE [COUNT] */
#define _SDT_HAS_SEMAPHORES 1
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum {
	PAGE = 4096
};

static long count;
static int there[2], back[2];

static double milliseconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static pthread_t start(void *(*routine)(void *))
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
	return thread;
}

FRAME static void spin(double ms)
{
	for (double end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + ms;
	     milliseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

FRAME static void nap(long ms)
{
	CHECK(usleep(ms * 1000) == 0);
}

FRAME static void receive(int fd)
{
	char byte;
	CHECK(read(fd, &byte, 1) >= 0);
}

FRAME static void give(int fd)
{
	CHECK(write(fd, "", 1) == 1);
}

FRAME static void *consume(void *unused)
{
	for (long i = 0; i < count; i++) {
		receive(there[0]);
		spin(2);
	}
	return unused;
}

FRAME static void *produce(void *unused)
{
	pthread_setname_np(pthread_self(), "producer");
	for (long i = 0; i < count; i++) {
		nap(40);
		give(there[1]);
	}
	return unused;
}

struct life {
	void *(*routine)(void *);
	pthread_t thread;
	int tid;
	double inner_ms;
};

static void *live(void *context)
{
	struct life *life = context;
	double start_ms = milliseconds(CLOCK_MONOTONIC);
	life->tid = gettid();
	life->routine(NULL);
	life->inner_ms = milliseconds(CLOCK_MONOTONIC) - start_ms;
	return NULL;
}

/* Prints each thread's id, and the least and the most that its lifetime can be. */
FRAME static void waits(void)
{
	struct life lives[] = { { produce }, { consume } };
	double start_ms = milliseconds(CLOCK_MONOTONIC);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&lives[i].thread, NULL, live, &lives[i]) == 0);
	for (int i = 0; i < 2; i++) {
		pthread_join(lives[i].thread, NULL);
		printf("%d %f %f\n", lives[i].tid, lives[i].inner_ms,
		       milliseconds(CLOCK_MONOTONIC) - start_ms);
	}
}

FRAME static void *compete(void *unused)
{
	spin(count);
	return unused;
}

/* Two threads that each need COUNT milliseconds of the same CPU. */
FRAME static void crowd(void)
{
	cpu_set_t one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
	pthread_t rival = start(compete);
	pthread_join(start(compete), NULL);
	pthread_join(rival, NULL);
}

FRAME static void *sleep_for_ever(void *unused)
{
	nap(1000 * 1000);
	return unused;
}

/* Ends with its input. */
FRAME static void sleepers(void)
{
	start(sleep_for_ever);
	puts("ready");
	fflush(stdout);
	receive(STDIN_FILENO);
}

FRAME static void *echo(void *unused)
{
	for (;;) {
		char delay_ms;
		CHECK(read(there[0], &delay_ms, 1) == 1);
		if (delay_ms)
			nap(delay_ms);
		give(back[1]);
	}
	return unused;
}

/* These two wait at the same instruction and the same depth. */
#define DEFINE_REQUEST(name, delay_ms)                  \
	FRAME static void name(void)                    \
	{                                               \
		static const char delay = delay_ms;     \
		CHECK(write(there[1], &delay, 1) == 1); \
		receive(back[0]);                       \
	}
DEFINE_REQUEST(quick_request, 0)
DEFINE_REQUEST(slow_request, 20)

/* Prints the time in slow requests. */
FRAME static void switches(void)
{
	enum {
		QUICK_FOR_EACH_SLOW = 500
	};
	start(echo);
	double slow = 0;
	for (long i = 1; i <= count; i++) {
		quick_request();
		if (i % QUICK_FOR_EACH_SLOW)
			continue;
		slow -= milliseconds(CLOCK_MONOTONIC);
		slow_request();
		slow += milliseconds(CLOCK_MONOTONIC);
	}
	printf("%f\n", slow);
}

FRAME static void touch(volatile char *pages, int writes)
{
	for (long i = 0; i < count; i++)
		writes ? pages[i * PAGE] = 1 : pages[i * PAGE];
}

/* Prints the soft and hard faults of touch(), as getrusage has them. It needs a folder on a disk. */
FRAME static void faults(void)
{
	static const char zeros[PAGE];
	size_t size = count * PAGE;
	int fd = open("pages", O_RDWR | O_CREAT, 0600);
	for (long i = 0; i < count; i++)
		CHECK(write(fd, zeros, PAGE) == PAGE);
	CHECK(fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
	char *file = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(madvise(file, size, MADV_RANDOM) == 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	struct rusage before, after;
	getrusage(RUSAGE_SELF, &before);
	touch(memory, 1);
	touch(file, 0);
	getrusage(RUSAGE_SELF, &after);
	printf("%ld %ld\n", after.ru_minflt - before.ru_minflt, after.ru_majflt - before.ru_majflt);
}

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;

FRAME void sell(int fd)
{
	if (shop_sale_semaphore)
		STAP_PROBE(shop, sale);
	CHECK(write(fd, "1234567", 7) == 7);
}

FRAME static void *serve(void *unused)
{
	int fd = open("/dev/null", O_WRONLY);
	for (long i = 0; i < count; i++)
		sell(fd);
	return unused;
}

/* Its first thread, another and a child each sell COUNT times. */
FRAME static void sales(void)
{
	int status;
	serve(NULL);
	pthread_join(start(serve), NULL);
	pid_t child = fork();
	if (!child)
		_exit(!!serve(NULL));
	CHECK(child > 0 && wait(&status) == child && status == 0);
}

/* For each line, it makes its sales and prints the two places that probes change. */
FRAME static void shop(void)
{
	for (puts("ready"); fflush(stdout) == 0 && getchar() != EOF;) {
		sales();
		printf("%d %02x\n", shop_sale_semaphore, *(volatile unsigned char *)sell);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "waits", waits },	 { "crowd", crowd },   { "sleepers", sleepers },
		       { "switches", switches }, { "faults", faults }, { "sales", sales },
		       { "shop", shop } };
	count = argc > 2 ? atol(argv[2]) : 0;
	CHECK(pipe(there) == 0 && pipe(back) == 0);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0)
			scenes[i].play();
	}
}
