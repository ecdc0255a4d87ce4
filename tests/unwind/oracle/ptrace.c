#include <err.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"
#include "trace/procfs.h"

enum {
	PAGE = 4096,
	MOST_THREADS = 8
};

static enum clew_outcome read_page(void *context, uint64_t address, struct clew_window *ret)
{
	static uint8_t page[PAGE];
	*ret = (struct clew_window){ address - address % PAGE, { page, PAGE } };
	const struct thread *thread = context;
	return clew_read_process((uint32_t)thread->id, ret->address, page, PAGE) ? CLEW_OK : CLEW_UNREADABLE;
}

static void look_at(struct thread *thread, struct clew_address_space *space)
{
	struct user_regs_struct r;
	if (ptrace(PTRACE_GETREGS, thread->id, NULL, &r))
		err(2, "reading registers");
	if (r.orig_rax == SYS_mmap || r.orig_rax == SYS_execve)
		clew_address_space_refresh(space);
	struct clew_registers now = { clew_slot_bit(CLEW_X86_64_RIP + 1) - 1,
				      { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
					r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip } };
	judge(thread, &now, &(struct clew_memory){ .find = read_page, .context = thread });
}

static struct thread *thread_of(struct thread *threads, pid_t id)
{
	struct thread *thread = threads;
	while (thread->id && thread->id != id)
		thread++;
	if (thread == threads + MOST_THREADS)
		errx(2, "too many threads");
	thread->id = id;
	return thread;
}

int step_under_ptrace(char **argv, struct clew_address_space *space)
{
	pid_t child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(argv[0], argv, (char *[]){ NULL });
		_exit(127);
	}
	space->pid = (uint32_t)child;
	space->arch = &clew_arch_x86_64;
	static struct thread threads[MOST_THREADS + 1];
	int status = 0;
	for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status))
			continue;
		if (!threads[0].id)
			ptrace(PTRACE_SETOPTIONS, id, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
		struct thread *thread = thread_of(threads, id);
		long signal =
			WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
		look_at(thread, space);
		thread->has_entered_handler = signal;
		ptrace(PTRACE_SINGLESTEP, id, NULL, signal);
	}
	return status;
}
