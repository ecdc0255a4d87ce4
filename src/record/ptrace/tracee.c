#include "record/ptrace/tracee.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "record/ptrace/task_state.h"
#include "trace/procfs.h"

enum {
	CALL_STOP = SIGTRAP | 0x80,
	INTERRUPT_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8,
	EXEC_STOP = SIGTRAP | PTRACE_EVENT_EXEC << 8,
	FIRST_RESTART_CODE = 512, // The kernel's ERESTARTSYS.
};

bool clew_tracee_interrupt(struct clew_tracee *tracee)
{
	*tracee = (struct clew_tracee){ tracee->pid, tracee->tid, tracee->is_awaited,
					.present_tid = tracee->tid };
	if (ptrace(PTRACE_SEIZE, tracee->tid, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC)))
		return false;
	// This fails only if exec has taken the thread's id away, and that stops it too.
	ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	tracee->state = CLEW_TRACEE_INTERRUPTED;
	return true;
}

/** News is only looked at: a signal that was waited for would be lost if this process died. */
static bool peek(const struct clew_tracee *tracee, siginfo_t *ret)
{
	*ret = (siginfo_t){ 0 };
	return waitid(P_PID, tracee->present_tid, ret, WEXITED | WNOWAIT | WNOHANG | __WALL) == 0;
}

static void take_news(const struct clew_tracee *tracee, int kind)
{
	waitid(P_PID, tracee->present_tid, &(siginfo_t){ 0 }, kind | WNOHANG | __WALL);
}

static bool tells_of_end(const siginfo_t *news)
{
	return news->si_pid && news->si_code != CLD_TRAPPED;
}

/** A parent learns of an end only after the tracer. */
static void see_off(struct clew_tracee *tracee)
{
	if (tracee->present_tid != tracee->pid || !tracee->is_awaited)
		take_news(tracee, WEXITED);
	tracee->state = CLEW_TRACEE_FREE;
}

/** Returns the status of its stop, or 0. */
static int find_stop(struct clew_tracee *tracee)
{
	siginfo_t news;
	bool is_found = peek(tracee, &news);
	if (!is_found && tracee->present_tid != tracee->pid) {
		tracee->present_tid = tracee->pid;
		return find_stop(tracee);
	}
	if (!is_found || tells_of_end(&news)) {
		see_off(tracee);
		return 0;
	}
	if (news.si_status == EXEC_STOP)
		take_news(tracee, WSTOPPED); // ptrace knows a new id only after a real wait.
	return news.si_status;
}

void clew_tracee_bury(struct clew_tracee *tracee)
{
	siginfo_t news;
	if (tracee->state != CLEW_TRACEE_FREE && peek(tracee, &news) && tells_of_end(&news))
		see_off(tracee);
}

static int signal_of(int status)
{
	return status < NSIG ? status : 0;
}

static bool run_to_next_call(struct clew_tracee *tracee, enum clew_tracee_state state, int signal)
{
	tracee->state = state;
	ptrace(PTRACE_SYSCALL, tracee->present_tid, NULL, (long)signal);
	return true;
}

static bool move_next_piece(struct clew_tracee *tracee, int signal)
{
	struct clew_call next;
	return !tracee->is_hurried && clew_transfer_next(&tracee->transfer, tracee->present_tid, &next) &&
	       clew_repeat_call(tracee->present_tid, tracee->registers, &next) &&
	       run_to_next_call(tracee, CLEW_TRACEE_RESUMING_TRANSFER, signal);
}

static bool is_caught(const struct clew_tracee *tracee, int signal)
{
	return signal && (clew_read_signal_sets(tracee->present_tid).caught >> (signal - 1) & 1);
}

/** Returns false where the call would have ended without a tracer too. */
static bool continue_transfer(struct clew_tracee *tracee, int status)
{
	if (status != CALL_STOP) {
		int signal = signal_of(status);
		return !tracee->is_hurried && (signal || status == INTERRUPT_STOP) &&
		       !is_caught(tracee, signal) && run_to_next_call(tracee, tracee->state, signal);
	}
	if (tracee->state == CLEW_TRACEE_RESUMING_TRANSFER)
		return run_to_next_call(tracee, CLEW_TRACEE_IN_TRANSFER, 0);
	struct clew_user_registers now;
	int64_t result = clew_get_registers(tracee->present_tid, &now) ? clew_call_result(&now) : 0;
	if (result > 0)
		clew_transfer_advance(&tracee->transfer, tracee->present_tid, (uint64_t)result);
	return (result > 0 || result == -EINTR || result <= -FIRST_RESTART_CODE) &&
	       move_next_piece(tracee, 0);
}

bool clew_tracee_poll(struct clew_tracee *tracee)
{
	int status = tracee->state == CLEW_TRACEE_FREE ? 0 : find_stop(tracee);
	if (!status)
		return false;
	if (tracee->state == CLEW_TRACEE_INTERRUPTED || status == EXEC_STOP) {
		if (!clew_get_registers(tracee->present_tid, &tracee->registers))
			return false; // It was killed.
	} else if (continue_transfer(tracee, status)) {
		return false;
	} else {
		tracee->ends_transfer = true;
		clew_set_call_result(&tracee->registers, tracee->transfer.done);
		clew_set_registers(tracee->present_tid, &tracee->registers);
	}
	tracee->state = CLEW_TRACEE_STOPPED;
	tracee->has_stopped = true;
	tracee->signal = signal_of(status);
	tracee->has_called_exec = status == EXEC_STOP;
	return true;
}

bool clew_tracee_has_news(const struct clew_tracee *tracee)
{
	siginfo_t news;
	return !peek(tracee, &news) || news.si_pid;
}

/** The kernel gives a traced process no privileges, so such a program is started again, untraced. */
static void restore_privileges(struct clew_tracee *tracee)
{
	CLEW_AUTO(free) char *link = clew_format("/proc/%" PRIu32 "/exe", tracee->pid);
	struct stat file;
	if (stat(link, &file) == 0 && !(file.st_mode & (S_ISUID | S_ISGID)) &&
	    getxattr(link, "security.capability", NULL, 0) <= 0)
		return;
	tracee->is_privileged = true;
	char path[PATH_MAX] = "";
	tracee->lost_privileges = readlink(link, path, sizeof(path) - 1) <= 0 || access(path, F_OK) ||
				  !clew_repeat_exec(tracee->pid, tracee->registers, path);
}

void clew_tracee_release(struct clew_tracee *tracee)
{
	uint32_t tid = tracee->present_tid;
	struct clew_call call;
	if (tracee->has_called_exec) {
		restore_privileges(tracee);
	} else if (!tracee->ends_transfer && clew_find_call(tid, &tracee->registers, &call)) {
		if (clew_find_cut_transfer(tid, &tracee->registers, &call, &tracee->transfer) &&
		    !is_caught(tracee, tracee->signal) && move_next_piece(tracee, tracee->signal))
			return;
		clew_undo_eintr(tid, tracee->registers, &call, tracee->signal);
	}
	// One that was killed meanwhile stays traced until its end is seen.
	bool is_free = ptrace(PTRACE_DETACH, tid, NULL, (long)tracee->signal) == 0;
	tracee->state = is_free ? CLEW_TRACEE_FREE : CLEW_TRACEE_INTERRUPTED;
}

void clew_tracee_check(struct clew_tracee *tracee)
{
	if (tracee->present_tid == tracee->pid &&
	    clew_proc_status(tracee->pid, "TracerPid", 0) != (uint32_t)gettid())
		tracee->state = CLEW_TRACEE_FREE;
}

void clew_tracee_hurry(struct clew_tracee *tracee)
{
	tracee->is_hurried = true;
	ptrace(PTRACE_INTERRUPT, tracee->present_tid, NULL, NULL);
}
