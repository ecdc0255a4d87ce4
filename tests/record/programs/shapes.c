/* shapes NAME: spends CPU time in `leaf`, on a stack of a known shape. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static double leaf_ms = 120;

static double cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

FRAME void leaf(void)
{
	for (double end = cpu_ms() + leaf_ms; cpu_ms() < end;) {
		for (int turn = 0; turn < 50000; turn++)
			KEEP(turn);
	}
}

FRAME void descend(int depth, size_t frame_size, int touches)
{
	char frame[frame_size];
	if (touches)
		memset(frame, 1, frame_size);
	KEEP(frame);
	if (depth > 1)
		descend(depth - 1, frame_size, touches);
	else
		leaf();
	KEEP(frame);
}

FRAME void *worker(void *unused)
{
	leaf();
	return unused;
}

static void run_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}

FRAME void handler(int number)
{
	leaf();
}

FRAME void interrupted(int flags)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
}

FRAME void coroutine(void)
{
	leaf();
}

static void run_coroutine(void)
{
	static ucontext_t here, there;
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = malloc(1 << 15), .ss_size = 1 << 15 };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

FRAME void overwrite_callers(int byte)
{
	memset(__builtin_frame_address(0), byte, 128);
	leaf();
	_exit(0);
}

/* Calls leaf() from generated code, which it first moves: the kernel tells nothing of that. */
FRAME void enter_moved_code(void)
{
	// push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	char *first =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *second = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(first, code, sizeof(code));
	mremap(first, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, second);
	((void (*)(void (*)(void)))second)(leaf);
	sleep(1);
}

/* As a program does that wants its code on huge pages. */
static void copy_own_code(void)
{
	char *page = (char *)((long)leaf & -4096);
	char *copy = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mremap(memcpy(copy, page, 4096), 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, page);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
}

FRAME void use_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	((void (*)(void (*)(void)))dlsym(plugin, "enter"))(leaf);
	dlclose(plugin);
}

/* The second plugin takes the first one's address while the recorder is stopped and its ring is full. */
static void flood_between_plugins(const char *first, const char *second)
{
	char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	use_plugin(first);
	kill(getppid(), SIGSTOP);
	usleep(100000);
	for (int i = 0; i < 40000; i++)
		mprotect(page, 4096, i % 2 ? PROT_EXEC : PROT_NONE);
	void *plugin = dlopen(second, RTLD_NOW);
	kill(getppid(), SIGCONT);
	((void (*)(void (*)(void)))dlsym(plugin, "enter"))(leaf);
	sleep(1);
}

/* Each line of input starts a round of work on a new thread, and is answered when that is done. */
FRAME void serve(void)
{
	printf("%d\n", getpid());
	for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof(line), stdin); puts("done"))
		run_thread();
}

static void *outlive_first_thread(void *unused)
{
	serve();
	exit(0);
}

static void run_from_memory(char *program)
{
	int fd = memfd_create("unnamed", 0);
	FILE *file = fopen(program, "r");
	char bytes[4096];
	for (size_t size; (size = fread(bytes, 1, sizeof(bytes), file)) && write(fd, bytes, size) > 0;)
		continue;
	fexecve(fd, (char *[]){ program, "linger", NULL }, environ);
}

/** Each level moves the stack pointer into a page that is not there yet, and then writes to it. */
FRAME void touch_new_pages(int levels)
{
	volatile char room[1 << 13];
	room[0] = 0;
	if (levels)
		touch_new_pages(levels - 1);
	KEEP(room);
}

int main(int argc, char **argv)
{
#define IS(name) (strcmp(argv[1], name) == 0)
	if (IS("plain") || IS("linger")) {
		leaf();
		sleep(IS("linger"));
	} else if (IS("deep")) {
		descend(atoi(argv[2]), (size_t)atoi(argv[3]), argc < 5);
	} else if (IS("thread")) {
		run_thread();
	} else if (IS("short-threads")) {
		leaf_ms = 0.3;
		for (int i = 0; i < 500; i++)
			run_thread();
	} else if (IS("signal") || IS("alternate-stack")) {
		interrupted(IS("signal") ? 0 : SA_ONSTACK);
	} else if (IS("coroutine")) {
		run_coroutine();
	} else if (IS("corrupt")) {
		overwrite_callers(atoi(argv[2]));
	} else if (IS("moved-code")) {
		enter_moved_code();
	} else if (IS("copied-code")) {
		copy_own_code();
		leaf();
		sleep(1);
	} else if (IS("plugins")) {
		use_plugin(argv[2]);
		use_plugin(argv[3]);
	} else if (IS("new-pages")) {
		touch_new_pages(200);
	} else if (IS("flood")) {
		flood_between_plugins(argv[2], argv[3]);
	} else if (IS("fork-exec")) {
		if (fork())
			return wait(NULL) < 0;
		worker(NULL);
		execv(argv[2], argv + 2);
	} else if (IS("memfd")) {
		run_from_memory(argv[0]);
	} else if (IS("serve")) {
		serve();
	} else if (IS("serve-briefly")) {
		leaf_ms = 0.3;
		serve();
	} else if (IS("serve-without-leader")) {
		pthread_create(&(pthread_t){ 0 }, NULL, outlive_first_thread, NULL);
		pthread_exit(NULL);
	} else if (IS("forever")) {
		printf("%d\n", getpid());
		for (fflush(stdout);;)
			leaf();
	}
	return 0;
}
