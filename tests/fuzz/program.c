/* A program small enough to be mutated, with a few frames. It and its child run for 35 ms, which gives a few
 * samples. */
#include <sys/syscall.h>
#include <time.h>

static long call_kernel(long number, long first, void *second)
{
	__asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
	return number;
}

__attribute__((noipa)) static void spin(void)
{
	for (volatile int i = 0; i < 100000; i++)
		continue;
}

__attribute__((force_align_arg_pointer)) void start(void)
{
	call_kernel(SYS_fork, 0, 0);
	for (struct timespec used = { 0 }; used.tv_nsec < 35000000;
	     call_kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used))
		spin();
	call_kernel(SYS_exit, 0, 0);
}
