#include "record/ptrace/family.h"

#include <sys/wait.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "record/sampler.h"
#include "trace/procfs.h"

enum {
	/** A process with no more threads than this has all of them looked at each time. */
	FEW_THREADS = 8,
	/** Any other has, once it has used this much for each without a lively thread to explain it. */
	UNEXPLAINED_NS_FOR_EACH_THREAD = 20 * 1000,
	/** A thread stays lively for this many times as long as it has run. */
	LIVELINESS = 100,
	LONGEST_LIVELINESS_NS = CLEW_NS_PER_SECOND,
};

static void close_rarely_read_files(struct clew_family_member *member)
{
	clew_fd_cleanup(&member->state_fd);
	clew_fd_cleanup(&member->children_fd);
}

static void destroy_member(struct clew_family_member *member)
{
	close_rarely_read_files(member);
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
	clew_fd_cleanup(&family->children_fd);
}

uint64_t clew_household_cpu_ns(const struct clew_household *household)
{
	clockid_t clock;
	struct timespec used;
	return clock_getcpuclockid((pid_t)household->pid, &clock) || clock_gettime(clock, &used)
		       ? 0
		       : (uint64_t)used.tv_sec * CLEW_NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

bool clew_member_may_be_traced(struct clew_family_member *member, struct clew_trace *trace)
{
	struct clew_household *household = member->household;
	// An ordinary thread can seem private for one reading, around its exec or exit.
	bool needs_proof = member->task.is_private && household->image != member->task.image;
	if ((needs_proof && !clew_read_task_state(member->tracee.tid, &member->task)) || !member->task.image)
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
		.schedule_fd = -1,
		.state_fd = -1,
		.children_fd = -1,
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
	clew_list_children(member->tracee.tid, &member->children_fd, &family->ids);
	if (family->ids.count &&
	    (clew_member_may_be_traced(member, trace) || member->household->kind != CLEW_PROGRAM_DEBUGGER))
		add_new_processes(family);
}

static void count_cpu_time(struct clew_family *family, struct clew_family_member *member, uint64_t used_ns)
{
	family->cpu_ns += used_ns;
	member->household->explained_ns += used_ns;
	uint64_t from_ns = CLEW_MAX(member->lively_until_ns, family->look_ns);
	member->lively_until_ns =
		CLEW_MIN(from_ns + used_ns * LIVELINESS, family->look_ns + LONGEST_LIVELINESS_NS);
}

/** Returns whether it has run since it was last looked at. */
static bool look_at_member(struct clew_family *family, struct clew_family_member *member,
			   struct clew_trace *trace)
{
	uint32_t tid = member->tracee.tid;
	struct clew_schedule before = member->schedule, *now = &member->schedule;
	member->is_newborn = !before.turns;
	member->is_gone = !clew_read_schedule(tid, &member->schedule_fd, now);
	if (member->is_gone || (now->turns == before.turns && now->run_ns == before.run_ns))
		return false;
	member->is_gone = !clew_reread_task_state(tid, &member->state_fd, &member->task);
	if (member->is_gone)
		return false;
	count_cpu_time(family, member, now->run_ns - CLEW_MIN(before.run_ns, now->run_ns));
	member->household->may_have_new_code |= member->task.faults != member->counted_faults;
	member->counted_faults = member->task.faults;
	if (member->task.state == 'R' && now->turns != member->at_last_stop.turns)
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

static bool is_lively(const struct clew_family *family, const struct clew_family_member *member)
{
	return member->household->members.count <= FEW_THREADS || member->lively_until_ns > family->look_ns;
}

/** Looks at the threads that are new, and at those that were thought to be idle. */
static void search_household(struct clew_family *family, struct clew_household *household,
			     const clew_members *idle, struct clew_trace *trace)
{
	CLEW_EACH(member, idle) {
		look_at_member(family, *member, trace);
		close_rarely_read_files(*member);
	}
	size_t known = household->members.count;
	add_new_threads(family, household);
	for (size_t i = known; i < household->members.count; i++) {
		look_at_member(family, household->members.items[i], trace);
		close_rarely_read_files(household->members.items[i]);
	}
	if (household->members.count > FEW_THREADS)
		household->explained_ns = clew_household_cpu_ns(household);
}

static void look_at_household(struct clew_family *family, struct clew_household *household,
			      struct clew_trace *trace)
{
	size_t count = household->members.count;
	CLEW_AUTO(vector) clew_members idle = { 0 };
	bool has_run = false, has_other_threads = false;
	CLEW_EACH(member, &household->members) {
		if (!is_lively(family, *member)) {
			CLEW_PUSH(&idle, *member);
		} else if (look_at_member(family, *member, trace)) {
			has_run = true;
			has_other_threads |= (*member)->task.thread_count != count;
		}
		has_other_threads |= (*member)->is_gone;
	}
	uint64_t used_ns = count > FEW_THREADS ? clew_household_cpu_ns(household) : 0;
	bool needs_search =
		used_ns ? used_ns > household->explained_ns + count * UNEXPLAINED_NS_FOR_EACH_THREAD
			: has_other_threads || idle.count;
	if (needs_search)
		search_household(family, household, &idle, trace);
	// The first thread inherits the children of those that end, and may itself never run.
	if (count > 1 && (has_run || needs_search))
		add_children(family, household->members.items[0], trace);
	bury_if_orphan(household->members.items[0]);
	forget_the_gone(family, household, trace);
}

void clew_family_look(struct clew_family *family, struct clew_trace *trace)
{
	family->runnable.count = 0;
	family->look_ns = clew_now_ns();
	clew_list_children((uint32_t)getpid(), &family->children_fd, &family->ids);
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
