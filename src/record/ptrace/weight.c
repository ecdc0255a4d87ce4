#include "record/ptrace/weight.h"

#include <sched.h>

#include "trace/procfs.h"

enum {
	/** The most CPU time that waits for a fairer sample. */
	MOST_UNWEIGHED_NS = 48 * 1000 * 1000,
	/** A thread that is first caught with less CPU time than this may be one of many brief ones. */
	YOUTH_NS = 4 * 1000 * 1000,
	/** If it is not, it should not get all of their time. */
	MOST_INHERITED_NS = 16 * 1000 * 1000,
	/** More than the CPU time that a stop itself takes. */
	LEAST_PROGRESS_NS = 100 * 1000,
};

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
	uint64_t unweighed_ns = now->run_ns - member->weighed_ns;
	bool has_moved = now->run_ns - member->at_last_stop.run_ns > LEAST_PROGRESS_NS;
	member->at_last_stop = *now;
	member->sleeps++; // The stop counts as one.
	if (tracee->ends_transfer)
		return unweighed_ns >= period_ns;
	if (now->turns == member->schedule.turns || unweighed_ns >= MOST_UNWEIGHED_NS)
		return true;
	enum clew_call_name call = clew_present_call(tracee->tid, &tracee->registers);
	return call == CLEW_CALL_NONE || (call != CLEW_CALL_YIELDING && has_moved && !has_slept(member));
}

/** What the process's ended threads used after their last samples, if they had any. */
static uint64_t time_of_missed_threads(const struct clew_household *household)
{
	uint64_t all_ns = clew_household_cpu_ns(household), known_ns = household->weighed_ns;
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
	// Most processes that live for less than a period are missed, so one that is caught stands for those.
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
	if (!clew_read_schedule(member->tracee.tid, &member->schedule_fd, &now) ||
	    !is_worth_sampling(member, &now, period_ns))
		return 0;
	bool is_young_thread =
		member->tracee.tid != member->tracee.pid && !member->weighed_ns && now.run_ns < YOUTH_NS;
	double weight_ms = take_weight_ms(member, &now, now.turns == member->schedule.turns);
	// Likewise for threads, but there the process's clock tells how much was missed.
	uint64_t missed_ns = is_young_thread ? time_of_missed_threads(member->household) : 0;
	missed_ns = CLEW_MIN(missed_ns, MOST_INHERITED_NS);
	member->household->weighed_ns += missed_ns;
	return weight_ms + (double)missed_ns / 1e6;
}

double clew_weigh_unstopped(struct clew_family_member *member)
{
	return take_weight_ms(member, &member->schedule, member->task.cpu != sched_getcpu());
}
