#include "record/ptrace/weight.h"

#include <sched.h>
#include <sys/syscall.h>

#include "record/sampler.h"
#include "trace/procfs.h"

enum {
	MOST_PERIODS_UNSAMPLED = 16,
	/** More than the CPU time that a stop itself takes. */
	LEAST_PROGRESS_NS = 100 * 1000,
};

/** These are short, but wake a thread or update the scheduler's books, and so end in preemption too often. */
static bool invites_preemption(long call)
{
#ifdef SYS_clock_gettime64
	if (call == SYS_clock_gettime64)
		return true;
#endif
	return call == SYS_clock_gettime || call == SYS_getrusage || call == SYS_times || call == SYS_futex;
}

/** One that was woken stands in the call in which it slept, and that is not where it spent its time. */
static bool has_slept(struct clew_family_member *member)
{
	uint32_t expected = member->sleeps;
	member->sleeps = clew_proc_status(member->tracee.tid, "voluntary_ctxt_switches", expected);
	return member->sleeps != expected;
}

/** A thread that was on a CPU stands where chance put it. One that waited for a CPU may not. */
static bool is_worth_sampling(struct clew_family_member *member, const struct clew_schedule *now,
			      uint64_t period_ns)
{
	const struct clew_tracee *tracee = &member->tracee;
	uint64_t periods = (now->run_ns - member->weighed_ns) / period_ns;
	bool has_moved = now->run_ns - member->stopped_ns > LEAST_PROGRESS_NS;
	member->stopped_ns = now->run_ns;
	member->sleeps++; // The stop counts as one.
	if (tracee->ends_transfer)
		return periods > 0;
	long call =
		now->turns == member->schedule.turns ? -1 : clew_call_number(tracee->tid, &tracee->registers);
	if (call < 0 || periods >= MOST_PERIODS_UNSAMPLED)
		return true;
	return !has_slept(member) && has_moved &&
	       !(clew_is_native(&tracee->registers) && invites_preemption(call));
}

/** What the process's ended threads used after their last samples, if they had any. */
static uint64_t time_of_missed_threads(const struct clew_household *household)
{
	clockid_t clock;
	if (clock_getcpuclockid((pid_t)household->pid, &clock))
		return 0;
	uint64_t all_ns = clew_clock_ns(clock), known_ns = household->weighed_ns;
	CLEW_EACH(member, &household->members)
		known_ns += (*member)->schedule.run_ns -
			    CLEW_MIN((*member)->weighed_ns, (*member)->schedule.run_ns);
	return all_ns - CLEW_MIN(known_ns, all_ns);
}

/** Takes the CPU time that no sample stands for yet. */
static double take_weight_ms(struct clew_family_member *member, const struct clew_schedule *now,
			     bool was_on_cpu)
{
	uint64_t used_ns = now->run_ns - CLEW_MIN(member->weighed_ns, now->run_ns);
	// Processes that live for less than a period are mostly missed, so one that is caught stands for
	// those.
	double least_ns = member->tracee.tid == member->tracee.pid ? (double)member->unwatched_ns : 0;
	if (!was_on_cpu)
		least_ns *= (double)now->run_ns / (double)(now->run_ns + now->wait_ns + 1);
	member->unwatched_ns = 0;
	member->weighed_ns = now->run_ns;
	member->household->weighed_ns += used_ns;
	return CLEW_MAX((double)used_ns, least_ns) / 1e6;
}

double clew_weigh_stopped(struct clew_family_member *member, uint64_t period_ns)
{
	struct clew_schedule now;
	if (!clew_read_schedule(member->schedule_fd, &now) || !is_worth_sampling(member, &now, period_ns))
		return 0;
	bool is_young_thread =
		member->tracee.tid != member->tracee.pid && !member->weighed_ns && now.run_ns < period_ns;
	double weight_ms = take_weight_ms(member, &now, now.turns == member->schedule.turns);
	// Likewise for threads, but there the process's clock tells how much was missed.
	uint64_t missed_ns = is_young_thread ? time_of_missed_threads(member->household) : 0;
	member->household->weighed_ns += missed_ns;
	return weight_ms + (double)missed_ns / 1e6;
}

double clew_weigh_unstopped(struct clew_family_member *member)
{
	return take_weight_ms(member, &member->schedule, member->task.cpu != sched_getcpu());
}
