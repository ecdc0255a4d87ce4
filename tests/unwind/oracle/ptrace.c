/* step_oracle REPORT PROGRAM [ARGUMENT...]: judges an x86-64 program. */
#include <err.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "judge.h"

enum {
	MOST_THREADS = 8
};

static void look_at(struct judge *judge, struct thread *thread)
{
	struct user_regs_struct r;
	if (ptrace(PTRACE_GETREGS, thread->id, NULL, &r))
		err(2, "reading registers");
	if (r.orig_rax == SYS_mmap || r.orig_rax == SYS_execve)
		clew_address_space_refresh(&judge->space);
	struct clew_registers now = { clew_slot_bit(CLEW_X86_64_RIP + 1) - 1,
				      { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
					r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip } };
	judge_step(judge, thread, &now);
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

int main(int argc, char **argv)
{
	FILE *report = argc > 2 ? fopen(argv[1], "we") : NULL;
	if (!report)
		errx(2, "usage: step_oracle REPORT PROGRAM [ARGUMENT...]");
	pid_t child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(argv[2], argv + 2, (char *[]){ NULL });
		_exit(127);
	}
	static struct judge judge;
	judge_start(&judge, true, report);
	judge.space.pid = (uint32_t)child;
	judge.space.arch = &clew_arch_x86_64;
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
		look_at(&judge, thread);
		thread->has_entered_handler = signal;
		ptrace(PTRACE_SINGLESTEP, id, NULL, signal);
	}
	judge_finish(&judge);
	return status != 0;
}
