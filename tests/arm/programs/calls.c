/*
 * calls [NAME]: short functions, so that many samples fall in prologues, epilogues and frameless leaves.
 * On 32-bit ARM they change between the two instruction sets at every call.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __arm__
#define ARM __attribute__((noipa, target("arm")))
#define THUMB __attribute__((noipa, target("thumb")))
#else
#define ARM __attribute__((noipa))
#define THUMB ARM
#endif

ARM static int leaf(int value)
{
	return value * 7 % 64;
}

THUMB static int weigh(int value)
{
	volatile int scratch[40];
	scratch[value % 40] = leaf(value);
	return scratch[value % 40] + leaf(value + 1);
}

ARM static int compare(const void *a, const void *b)
{
	return weigh(*(const int *)a) - weigh(*(const int *)b);
}

THUMB static void sort(int unused)
{
	for (int round = 0; round < 1500; round++) {
		int values[64];
		for (int i = 0; i < 64; i++)
			values[i] = (i * 37 + round) % 101;
		qsort(values, 64, sizeof(*values), compare);
	}
}

/* Without a restorer of libc's, a handler returns into the kernel's own page. */
ARM static void interrupted(unsigned long flags)
{
	struct {
		void (*handler)(int);
		unsigned long flags, restorer;
		unsigned long long mask __attribute__((packed));
	} action = { sort, flags, 0, 0 };
	syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask));
	syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
}

ARM static void use_kernel_helper(void)
{
	void (*memory_barrier)(void) = (void (*)(void))0xffff0fa0;
	for (int i = 0; i < 5000000; i++)
		memory_barrier();
}

int main(int argc, char **argv)
{
	if (argc < 2)
		sort(0);
	else if (strcmp(argv[1], "helper") == 0)
		use_kernel_helper();
	else
		interrupted(strcmp(argv[1], "siginfo") == 0 ? SA_SIGINFO : 0);
	return 0;
}
