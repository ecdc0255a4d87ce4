#include "record/ptrace/hold.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/ptrace/task_state.h"
#include "record/sampler.h"

enum {
	/** A thread that is on a CPU stops within this, which is too short to sleep for. */
	QUICK_STOP_NS = 60 * 1000,
	/** Those before are waiting in line for a CPU, and may be thousands. */
	RECENT_TRACEES = 16,
	SHORTEST_SLICE_NS = 100 * 1000,
	/* When finishing, in steps without news: */
	STEP_NS = 20 * 1000 * 1000,
	STEPS_FOR_TRANSFERS = 25,
	MOST_STEPS = 500,
};

/** For the handler of SIGCHLD, which is blocked except inside interrupt_beside_held(). */
static struct clew_hold *seizing_hold;

static void bury_the_dead(int signal CLEW_UNUSED)
{
	int saved = errno;
	CLEW_EACH(held, &seizing_hold->tracees)
		clew_tracee_bury(*held);
	errno = saved;
}

static sigset_t only(int signal)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

static void mask(int how, int signal)
{
	sigset_t set = only(signal);
	sigprocmask(how, &set, NULL);
}

/** Since Linux 6.12, a thread that asks for short time slices gets a busy CPU as soon as it wakes. */
static void ask_for_short_slices(void)
{
	// The start of struct sched_attr, whose header clashes with older C libraries'.
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} scheduling;
	if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) ||
	    scheduling.policy != SCHED_OTHER)
		return;
	scheduling.slice_ns = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

void clew_become_tracer(void)
{
	mask(SIG_BLOCK, SIGCHLD);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = bury_the_dead, .sa_flags = SA_RESTART }, NULL);
	ask_for_short_slices();
}

/** Seizing waits for an exec in the same process, and that waits for us to see the end of any held thread. */
static bool interrupt_beside_held(struct clew_hold *hold, struct clew_tracee *tracee)
{
	seizing_hold = hold;
	mask(SIG_UNBLOCK, SIGCHLD);
	bool is_held = clew_tracee_interrupt(tracee);
	mask(SIG_BLOCK, SIGCHLD);
	return is_held;
}

static bool holds_process(const struct clew_hold *hold, uint32_t pid)
{
	CLEW_EACH(held, &hold->tracees) {
		if ((*held)->pid == pid)
			return true;
	}
	return false;
}

static bool await_news(long timeout_ns)
{
	sigset_t news = only(SIGCHLD);
	return sigtimedwait(&news, NULL, &(struct timespec){ .tv_nsec = timeout_ns }) > 0;
}

bool clew_hold_add(struct clew_hold *hold, struct clew_tracee *tracee)
{
	CLEW_RESERVE(&hold->tracees, 1);
	if (!(holds_process(hold, tracee->pid) ? interrupt_beside_held(hold, tracee)
					       : clew_tracee_interrupt(tracee)))
		return false;
	CLEW_PUSH(&hold->tracees, tracee);
	return true;
}

static void attend_from(struct clew_hold *hold, size_t first)
{
	size_t kept = first;
	for (size_t i = first; i < hold->tracees.count; i++) {
		struct clew_tracee *tracee = hold->tracees.items[i];
		if (clew_tracee_poll(tracee)) {
			if (hold->stopped)
				hold->stopped(hold->context, tracee);
			clew_tracee_release(tracee);
		}
		if (tracee->state != CLEW_TRACEE_FREE)
			hold->tracees.items[kept++] = tracee;
		else if (hold->freed)
			hold->freed(hold->context, tracee);
	}
	hold->tracees.count = kept;
}

void clew_hold_await_last(struct clew_hold *hold, int cpu)
{
	uint64_t end_ns = cpu == sched_getcpu() ? 0 : clew_now_ns() + QUICK_STOP_NS;
	while (clew_now_ns() < end_ns && !clew_tracee_has_news(CLEW_LAST(&hold->tracees)))
		continue;
	attend_from(hold, hold->tracees.count - CLEW_MIN(hold->tracees.count, RECENT_TRACEES));
}

void clew_hold_attend(struct clew_hold *hold)
{
	attend_from(hold, 0);
}

void clew_hold_check(struct clew_hold *hold)
{
	CLEW_EACH(held, &hold->tracees)
		clew_tracee_check(*held);
	clew_hold_attend(hold);
}

static bool will_stop(const struct clew_tracee *tracee)
{
	struct clew_task_state task;
	return clew_read_task_state(tracee->present_tid, &task) && task.state != 'D' && task.state != 'Z';
}

static void await_all(struct clew_hold *hold, int most_steps)
{
	for (int step = 0; clew_hold_attend(hold), hold->tracees.count && step < most_steps;) {
		if (await_news(STEP_NS))
			continue;
		bool is_worth_waiting = false;
		CLEW_EACH(held, &hold->tracees) {
			is_worth_waiting = is_worth_waiting || will_stop(*held);
			if (step >= STEPS_FOR_TRANSFERS)
				clew_tracee_hurry(*held);
		}
		step = is_worth_waiting ? step + 1 : most_steps;
		clew_hold_check(hold);
	}
}

void clew_hold_settle(struct clew_hold *hold)
{
	await_all(hold, STEPS_FOR_TRANSFERS);
}

void clew_hold_finish(struct clew_hold *hold)
{
	await_all(hold, MOST_STEPS);
}
