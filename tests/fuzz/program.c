/* A program small enough to be mutated, with a few frames and a few samples. */
#include <sys/syscall.h>

__attribute__((noipa)) static void spin(void)
{
	for (volatile int i = 0; i < 30000000; i++)
		continue;
}

void start(void)
{
	spin();
	__asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0));
}
