#include "record/ptrace/weight.h"

#include <sched.h>

#include "record/sampler.h"
#include "trace/procfs.h"

enum {
	MOST_PERIODS_UNSAMPLED = 4
};

/**
 * A thread that was woken and waited for a CPU stands in the call in which it slept, and that is not where
 * it spent its time. One that was preempted does stand there.
 */
static bool has_only_woken(struct clew_member *member, const struct clew_schedule *now)
{
	member->sleeps++; // The stop counts as one.
	if (now->turns == member->schedule.turns ||
	    !clew_is_in_call(member->tracee.tid, &member->tracee.registers))
		return false;
	uint32_t expected = member->sleeps;
	member->sleeps = clew_proc_status(member->tracee.tid, "voluntary_ctxt_switches", expected);
	return member->sleeps != expected;
}

/**
 * The scheduler likes to preempt a thread in certain places, such as calls that read the CPU clock. Only
 * one that was on a CPU, or that lost it to the sampler's timer, stands in a place that chance chose.
 */
static bool stands_by_chance(const struct clew_member *member, const struct clew_schedule *now)
{
	return now->turns == member->schedule.turns ||
	       (member->look.was_punctual && now->wait_ns - member->schedule.wait_ns <
						     clew_now_ns() - member->look.time_ns + CLEW_WAKE_UP_NS);
}

/** Takes the CPU time that no sample stands for yet. */
static double take_weight_ms(struct clew_member *member, const struct clew_schedule *now, bool was_on_cpu)
{
	// Threads that live for less than a period are mostly missed, so one that is caught stands for those.
	double least_ns = (double)member->look.first_weight_ns;
	if (!was_on_cpu)
		least_ns *= (double)now->run_ns / (double)(now->run_ns + now->wait_ns + 1);
	double used_ns = (double)now->run_ns - (double)member->weighed_ns;
	member->look.first_weight_ns = 0;
	member->weighed_ns = now->run_ns;
	return CLEW_MAX(used_ns, least_ns) / 1e6;
}

static bool is_worth_sampling(struct clew_member *member, const struct clew_schedule *now, uint64_t period_ns)
{
	uint64_t periods = (now->run_ns - member->weighed_ns) / period_ns;
	if (member->tracee.ends_transfer)
		return periods > 0;
	if (has_only_woken(member, now))
		return false;
	return stands_by_chance(member, now) || member->look.first_weight_ns ||
	       periods >= MOST_PERIODS_UNSAMPLED;
}

double clew_weigh_stopped(struct clew_member *member, uint64_t period_ns)
{
	struct clew_schedule now;
	if (!clew_read_schedule(member->schedule_fd, &now) || !is_worth_sampling(member, &now, period_ns))
		return 0;
	return take_weight_ms(member, &now, now.turns == member->schedule.turns);
}

double clew_weigh_unstopped(struct clew_member *member)
{
	return take_weight_ms(member, &member->schedule, member->task.cpu != sched_getcpu());
}
