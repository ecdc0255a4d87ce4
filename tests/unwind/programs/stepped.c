/* A little of every kind of frame. It is stepped through, so it does as little work as it can. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile int sink, three = 3;

static FRAME int leaf(int n)
{
	return sink += n;
}

static FRAME int recurse(int n)
{
	if (!n)
		return leaf(1);
	int inner = recurse(n - 1);
	return leaf(inner) + n;
}

static FRAME void with_alloca(int n)
{
	for (int i = 0; i < n; i++)
		KEEP(alloca((size_t)leaf(0) % 8 + 24));
}

static FRAME void realigned(int n)
{
	_Alignas(128) char fixed[64];
	char variable[n];
	KEEP(fixed);
	KEEP(variable);
	leaf(n);
	KEEP(fixed);
}

static FRAME void large(void)
{
	char page_after_page[70000];
	KEEP(page_after_page);
	leaf(1);
	KEEP(page_after_page);
}

static FRAME int sum(int count, ...)
{
	va_list arguments;
	va_start(arguments, count);
	int total = 0;
	while (count--)
		total += leaf(va_arg(arguments, int));
	va_end(arguments);
	return total;
}

static FRAME int choose(int n)
{
	switch (n) {
	case 0:
		return leaf(3) + 1;
	case 1:
		return recurse(1);
	case 2:
		return sum(9, 1, 2, 3, 4, 5, 6, 7, 8, 9) * 3;
	case 3:
		return sink * 7;
	case 4:
		return leaf(leaf(n)) - n;
	case 5:
		return sink = 9;
	default:
		return 0;
	}
}

static int (*volatile pointer)(int) = leaf;

static FRAME int tail_call(int n)
{
	return pointer(leaf(n) + n);
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static FRAME void use_libc(void)
{
	int numbers[] = { 5, 3, 8, 1, 9, 2 };
	qsort(numbers, 6, sizeof(int), compare);
	char *text = malloc(64);
	snprintf(text, 64, "%d %s %.2f", numbers[0], "words", 1.5 * three);
	sink = (int)strtol(text, NULL, 10);
	free(text);
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
}

void handwritten(void);
#ifdef __x86_64__
/* Its table leaves out the push, as some of GMP's and OpenSSL's do. */
__asm__(".text; .type handwritten, @function; handwritten: .cfi_startproc; push $1; pop %rax; ret;"
	".cfi_endproc; .size handwritten, . - handwritten");
#elif defined(__aarch64__)
/* It calls a helper without a frame, as the assembly of video codecs does. */
__asm__(".text; .type handwritten, %function; handwritten: mov x15, x30; bl 1f; ret x15\n"
	".size handwritten, . - handwritten; 1: .rept 20; add x0, x0, #1; .endr; ret");
#else
/* In a section of its own, as an assembly file's code is. Else the .ARM.exidx entry before it covers it. */
__asm__(".pushsection .text.handwritten, \"ax\"; .arm; .balign 4\n"
	".type handwritten, %function; handwritten: mov ip, lr; bl 1f; bx ip\n"
	".size handwritten, . - handwritten; 1: .rept 20; add r0, r0, #1; .endr; bx lr; .popsection\n"
#ifdef __thumb__
	".thumb"
#endif
);
#endif

static void handle(int signal)
{
	sink = recurse(signal % 2);
}

static void handle_with_details(int signal, siginfo_t *details, void *context)
{
	KEEP(details);
	KEEP(context);
	handle(signal);
}

static void *run_thread(void *argument)
{
	recurse(2);
	return argument;
}

static FRAME void use_signals_and_threads(void)
{
	static char other_stack[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_sigaction = handle_with_details,
				       .sa_flags = SA_SIGINFO | SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	raise(SIGUSR2);
	pthread_t thread;
	pthread_create(&thread, NULL, run_thread, NULL);
	pthread_join(thread, NULL);
}

static FRAME _Noreturn void finish(void)
{
	leaf(1);
	exit(0);
}

int main(void)
{
	recurse(three);
	with_alloca(three);
	realigned(three);
	large();
	for (int i = 0; i < 2 * three + 1; i++)
		sink = choose(i) + tail_call(i);
	use_libc();
	handwritten();
	use_signals_and_threads();
	finish();
}
