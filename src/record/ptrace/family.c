#include "record/ptrace/family.h"

#include <sys/wait.h>

#include "io/descriptor.h"
#include "record/sampler.h"
#include "trace/procfs.h"

static void destroy_member(struct clew_family_member *member)
{
	clew_fd_cleanup(&member->schedule_fd);
	free(member);
}

static void destroy_household(struct clew_household *household)
{
	CLEW_EACH(member, &household->members)
		destroy_member(*member);
	CLEW_RELEASE(&household->members);
	clew_table_cleanup(&household->known_mappings);
	free(household);
}

void clew_family_cleanup(struct clew_family *family)
{
	CLEW_EACH(household, &family->households)
		destroy_household(*household);
	CLEW_RELEASE(&family->households);
	CLEW_RELEASE(&family->runnable);
	CLEW_RELEASE(&family->ids);
	clew_table_cleanup(&family->known_ids);
}

bool clew_member_may_be_traced(struct clew_family_member *member, struct clew_trace *trace)
{
	struct clew_household *household = member->household;
	if (!member->task.image)
		return false;
	if (household->image == member->task.image)
		return !clew_reason_to_let_go(household->kind);
	household->image = member->task.image;
	household->kind =
		member->task.is_private ? CLEW_PROGRAM_PRIVILEGED : clew_classify_program(member->tracee.tid);
	const char *reason = clew_reason_to_let_go(household->kind);
	if (reason)
		clew_trace_warn(trace, "%s was not sampled: %s", member->task.name, reason);
	return !reason;
}

static void add_member(struct clew_family *family, struct clew_household *household, uint32_t tid)
{
	struct clew_family_member *member = CLEW_NEW(struct clew_family_member);
	*member = (struct clew_family_member){
		.tracee = { household->pid, tid, .is_awaited = household->pid == family->command },
		.household = household,
		.schedule_fd = clew_task_open(tid, "schedstat"),
	};
	CLEW_PUSH(&household->members, member);
	clew_table_set(&family->known_ids, tid, true);
}

static void add_new_threads(struct clew_family *family, struct clew_household *household)
{
	clew_list_threads(household->pid, &family->ids);
	CLEW_EACH(tid, &family->ids) {
		if (!clew_table_get(&family->known_ids, *tid))
			add_member(family, household, *tid);
	}
}

/** Of those that were listed last. */
static void add_new_processes(struct clew_family *family)
{
	CLEW_EACH(pid, &family->ids) {
		if (clew_table_get(&family->known_ids, *pid))
			continue;
		struct clew_household *household = CLEW_NEW(struct clew_household);
		household->pid = *pid;
		CLEW_PUSH(&family->households, household);
		add_member(family, household, *pid);
	}
}

static void add_children(struct clew_family *family, struct clew_family_member *member,
			 struct clew_trace *trace)
{
	clew_list_children(member->tracee.tid, &family->ids);
	if (family->ids.count &&
	    (clew_member_may_be_traced(member, trace) || member->household->kind != CLEW_PROGRAM_DEBUGGER))
		add_new_processes(family);
}

/** Returns whether it has run since the last look. */
static bool look_at_member(struct clew_family *family, struct clew_family_member *member,
			   struct clew_trace *trace)
{
	struct clew_schedule before = member->schedule;
	member->is_newborn = !before.turns;
	member->is_gone = !clew_read_schedule(member->schedule_fd, &member->schedule);
	if (member->is_gone ||
	    (!member->is_newborn && member->task.state != 'R' && member->schedule.turns == before.turns))
		return false;
	member->is_gone = !clew_read_task_state(member->tracee.tid, &member->task);
	if (member->is_gone)
		return false;
	family->cpu_ns += member->schedule.run_ns - CLEW_MIN(before.run_ns, member->schedule.run_ns);
	member->household->may_have_new_code |= member->task.faults != member->counted_faults;
	member->counted_faults = member->task.faults;
	if (member->task.state == 'R' && member->schedule.turns)
		CLEW_PUSH(&family->runnable, member);
	add_children(family, member, trace);
	return true;
}

static void forget_the_gone(struct clew_family *family, struct clew_household *household,
			    struct clew_trace *trace)
{
	size_t kept = 0;
	CLEW_EACH(member, &household->members) {
		if (!(*member)->is_gone || (*member)->tracee.state != CLEW_TRACEE_FREE) {
			household->members.items[kept++] = *member;
			continue;
		}
		clew_trace_exit(trace, (*member)->tracee.tid, clew_now_ns());
		clew_table_remove(&family->known_ids, (*member)->tracee.tid);
		destroy_member(*member);
	}
	household->members.count = kept;
}

/** Orphans come to this process, which must then wait for them as init would. */
static void bury_if_orphan(const struct clew_family_member *leader)
{
	if (leader->task.state == 'Z' && leader->tracee.state == CLEW_TRACEE_FREE &&
	    !leader->tracee.is_awaited)
		waitpid((pid_t)leader->tracee.pid, NULL, WNOHANG | __WALL);
}

static void look_at_household(struct clew_family *family, struct clew_household *household,
			      struct clew_trace *trace)
{
	size_t listed = household->members.count;
	bool has_other_threads = false;
	for (size_t i = 0; i < listed; i++) {
		struct clew_family_member *member = household->members.items[i];
		bool has_run = look_at_member(family, member, trace);
		has_other_threads |= member->is_gone || (has_run && member->task.thread_count != listed);
	}
	if (has_other_threads)
		add_new_threads(family, household);
	for (size_t i = listed; i < household->members.count; i++)
		look_at_member(family, household->members.items[i], trace);
	bury_if_orphan(household->members.items[0]);
	forget_the_gone(family, household, trace);
}

void clew_family_look(struct clew_family *family, struct clew_trace *trace)
{
	family->runnable.count = 0;
	clew_list_children((uint32_t)getpid(), &family->ids);
	CLEW_PUSH(&family->ids, family->command);
	add_new_processes(family);
	size_t kept = 0;
	// It grows meanwhile.
	for (size_t i = 0; i < family->households.count; i++) {
		struct clew_household *household = family->households.items[i];
		look_at_household(family, household, trace);
		if (household->members.count)
			family->households.items[kept++] = household;
		else
			destroy_household(household);
	}
	family->households.count = kept;
}
