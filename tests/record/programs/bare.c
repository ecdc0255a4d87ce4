/* bare NAME: works on a stack, or in code, that follows none of the usual conventions. x86-64 only. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noipa)) void fiber_body(void)
{
	for (volatile long turn = 0; turn < 200000000; turn++)
		continue;
	_exit(0);
}

/* As in Boost.Context, the function returns to a label after a jump, under a table that says nothing. */
__asm__(".text\n.type make_fcontext, @function\n"
	"make_fcontext: .cfi_startproc; mov %rdi, %rsp; lea 1f(%rip), %rax; push %rax; jmp fiber_body\n"
	"1: hlt; .cfi_endproc; .size make_fcontext, . - make_fcontext\n"
	"start_on_zero: mov %rdi, %rsp; push $0; jmp fiber_body");
void make_fcontext(void *top), start_on_zero(void *top);

/* Its return address is a zero in a page's last word, as a fiber's would be, but it has callers. */
__attribute__((noipa)) void lose_caller(void)
{
	start_on_zero((void *)(((unsigned long)__builtin_frame_address(0) - 256) & -4096UL));
}

__attribute__((noipa)) void enter_code(void (*code)(void))
{
	code();
}

int main(int argc, char **argv)
{
	enum {
		SIZE = 1 << 16
	};
	char *memory =
		mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (strcmp(argv[1], "boost") == 0)
		make_fcontext(memory + SIZE - 256);
	if (strcmp(argv[1], "zero") == 0)
		start_on_zero(memory + SIZE / 2);
	if (strcmp(argv[1], "lost") == 0)
		lose_caller();
	// push %rbp; mov $2000000, %ebp; 1: 2000 times nop; dec %ebp; jnz 1b; pop %rbp; ret
	memset(memory, 0x90, SIZE);
	memcpy(memory, "\x55\xbd\x80\x84\x1e\x00", 6);
	memcpy(memory + 6 + 2000, "\xff\xcd\x0f\x85\x28\xf8\xff\xff\x5d\xc3", 10);
	enter_code((void (*)(void))memory);
	sleep(1);
}
