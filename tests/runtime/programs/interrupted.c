/* A timer interrupts a chain of calls anywhere, and each backtrace must be exactly that chain. */
#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/time.h>

#include "check.h"
#include "stackclew/backtrace.h"

enum {
	LEVELS = 7,
	SAMPLES = 3000,
	MICROSECONDS_PER_SAMPLE = 100,
};

static void *volatile returns[LEVELS];
static volatile int samples, seen_levels, input = 3;
static volatile double scale = 1.5;

#define ENTER(level) (returns[level] = __builtin_return_address(0))

NOINLINE static int leaf(int n)
{
	ENTER(6);
	volatile int room[4] = { n };
	while (room[0] < 6)
		room[0]++;
	return room[0];
}

NOINLINE static int returns_early(int n)
{
	if (n & 1)
		return n;
	ENTER(5);
	return leaf(n) + n;
}

NOINLINE static int takes_any_arguments(int count, ...)
{
	ENTER(4);
	va_list arguments;
	va_start(arguments, count);
	int sum = 0;
	while (count--)
		sum += returns_early(va_arg(arguments, int));
	va_end(arguments);
	return sum;
}

NOINLINE static int keeps_doubles(int n)
{
	ENTER(3);
	double before = scale * n;
	return (int)(takes_any_arguments(2, n, n + 1) * before);
}

NOINLINE static int has_frame_pointer(int n)
{
	ENTER(2);
	KEEP(alloca(n * 8));
	return keeps_doubles(n) + 1;
}

NOINLINE static int has_large_frame(int n)
{
	ENTER(1);
	char room[9000];
	KEEP(room);
	return has_frame_pointer(n) + 1;
}

static void *volatile outermost;

NOINLINE static void spin(void)
{
	ENTER(0);
	do {
		KEEP(has_large_frame(input));
		outermost = returns[0];
	} while (samples < SAMPLES);
	outermost = NULL;
}

static int level_of(void *pc)
{
	void *const functions[LEVELS] = { spin,		 has_large_frame,     has_frame_pointer,
					  keeps_doubles, takes_any_arguments, returns_early,
					  leaf };
	int nearest = 0;
	for (int level = 1; level < LEVELS; level++) {
		if ((uintptr_t)pc - code_address(functions[level]) <
		    (uintptr_t)pc - code_address(functions[nearest]))
			nearest = level;
	}
	return nearest;
}

static void check_sample(void *context)
{
	if (!outermost)
		return;
	void *frames[LEVELS + 1];
	size_t count = clew_backtrace_from(context, frames, COUNT(frames), NULL);
	int level = level_of(frames[0]);
	for (int i = 0; i <= level; i++) {
		if (count <= 1 + (size_t)i || !has_frame(frames + 1 + i, 1, returns[level - i])) {
			clew_print_backtrace(STDERR_FILENO, context);
			REQUIRE(!"the callers are right");
		}
	}
	seen_levels |= 1 << level;
	samples++;
}

/* The timer starts again after each sample, so that a slow machine still gets on between them. */
static void start_timer(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = MICROSECONDS_PER_SAMPLE }, NULL);
}

static void on_timer(int number, siginfo_t *info, void *context)
{
	check_sample(context);
	start_timer();
}

static void callers_are_right_at_any_instruction(void)
{
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART }, NULL);
	start_timer();
	spin();
	REQUIRE(seen_levels == (1 << LEVELS) - 1);
}

MAIN(CASE(callers_are_right_at_any_instruction))
