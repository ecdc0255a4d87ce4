/* waiter HOW [THREADS]: parks its threads in known places, prints "ready", and then waits or crashes. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum {
	THREAD_STACK = 128 << 10,
	DEEP = 5000,
	LARGE_FRAME = 100 << 10,
};

static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t started;
static int *volatile nowhere = (int *)8;
static void (*volatile no_function)(void);
static volatile int sink;

FRAME static void announce(void)
{
	usleep(50000); // The threads are past the barrier, but not yet asleep.
	puts("ready");
	fflush(stdout);
}

FRAME static void *worker(void *unused)
{
	pthread_barrier_wait(&started);
	pthread_mutex_lock(&never_free);
	return unused;
}

static inline __attribute__((always_inline)) void store(void)
{
	*nowhere = 1;
}

FRAME static void fault(void)
{
	store();
	sink++;
}

FRAME static void *faulting_thread(void *unused)
{
	fault();
	return unused;
}

FRAME static void handler(int signal)
{
	sink = signal;
	abort();
}

FRAME static void spin(void)
{
	for (;;)
		sink++;
}

FRAME static void descend(int depth)
{
	if (depth) {
		descend(depth - 1);
	} else {
		announce();
		spin();
	}
	sink++;
}

FRAME static void overflow(void)
{
	volatile char ballast[LARGE_FRAME] = { 0 };
	if (!ballast[0])
		overflow();
	sink++;
}

/** Its frame can only be left by way of the frame pointer, which no call below it saves. */
FRAME static void wait_for_input(size_t size)
{
	struct epoll_event events[size];
	int set = epoll_create1(0);
	epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){ .events = EPOLLIN });
	announce();
	printf("epoll_wait gave %d\n", epoll_wait(set, events, 1, -1));
}

FRAME static void leave_frames_behind(int depth)
{
	if (depth)
		leave_frames_behind(depth - 1);
	sink++;
}

/** On one path its frame has a fixed size, and by that size a dead frame would be its caller. */
FRAME static void wait_under_alloca(size_t size)
{
	if (__builtin_expect(size, 0))
		nowhere = __builtin_alloca(size);
	pause();
}

FRAME static void act(const char *how)
{
	pthread_t thread;
	if (strcmp(how, "deep") == 0)
		descend(DEEP);
	if (strcmp(how, "epoll") == 0)
		return wait_for_input(strlen(how));
	announce();
	if (strcmp(how, "handler") == 0)
		signal(SIGSEGV, handler);
	if (strcmp(how, "fault") == 0 || strcmp(how, "handler") == 0)
		fault();
	if (strcmp(how, "thread-fault") == 0)
		pthread_create(&thread, NULL, faulting_thread, NULL);
	if (strcmp(how, "null-call") == 0)
		no_function();
	if (strcmp(how, "alloca") == 0) {
		leave_frames_behind(DEEP);
		wait_under_alloca(DEEP);
	}
	if (strcmp(how, "overflow") == 0)
		overflow();
	if (strcmp(how, "spin") == 0)
		spin();
	if (strcmp(how, "leave") == 0)
		pthread_exit(NULL);
	if (strcmp(how, "vfork") == 0 && !vfork())
		_exit(read(STDIN_FILENO, (void *)&sink, 1) < 0);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	unsigned count = argc > 2 ? (unsigned)atoi(argv[2]) : 0;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK);
	pthread_mutex_lock(&never_free);
	pthread_barrier_init(&started, NULL, count + 1);
	for (pthread_t thread; count--;) {
		pthread_create(&thread, &small, worker, NULL);
		pthread_setname_np(thread, "worker");
	}
	pthread_barrier_wait(&started);
	act(argv[1]);
	return 0;
}
