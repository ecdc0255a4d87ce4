/*
 * Processes that events no longer reach. One can leave the cgroup that they are on, as under systemd-run, su
 * or a container's runtime. And the kernel ends a process's own events when it runs a set-user-ID program.
 */
#include <errno.h>
#include <unistd.h>

#include "record/kernel/state.h"
#include "record/ptrace/task_state.h"
#include "support/text.h"
#include "trace/procfs.h"

static bool has_left(const struct clew_kernel_sampler *self, uint32_t pid)
{
	CLEW_AUTO(free) char *folder = clew_cgroup_folder_of(pid);
	bool is_inside = folder && clew_path_below(folder, self->cgroup_folder);
	return !is_inside && clew_process_is_running(pid);
}

/** By the time that the recorder looks, the id of one that has ended may be a stranger's. */
static bool is_same_process(const struct clew_kernel_sampler *self, const struct clew_trace *trace,
			    uint32_t pid)
{
	uint64_t seen_ns = CLEW_MAX(clew_trace_last_seen(trace, pid), self->start_ns);
	return clew_process_is_running(pid) &&
	       clew_process_start_ns(pid) <= seen_ns + (uint64_t)clew_clock_offset_ns(CLOCK_BOOTTIME);
}

/** Returns false if it is not sampled. */
static bool reopen(struct clew_kernel_sampler *self, struct clew_trace *trace, uint32_t pid, bool of_cgroup)
{
	CLEW_AUTO(error) struct clew_error *error = clew_kernel_open_stray(self, pid, of_cgroup);
	if (error && error->os_code != ESRCH)
		clew_trace_warn(trace, "%s, and was not sampled from then on: %s",
				of_cgroup ? "a process left its cgroup"
					  : "a process ran a privileged program",
				error->os_code == EACCES && geteuid() ? "sudo follows it" : error->message);
	if (!error && self->side.are_on_cgroup == of_cgroup)
		clew_trace_adopt_again(trace, pid);
	return !error;
}

/** With the children that it has had since. */
static void follow(struct clew_kernel_sampler *self, struct clew_trace *trace, uint32_t pid, bool of_cgroup)
{
	if (of_cgroup ? clew_table_get(&self->strays, pid) || !has_left(self, pid)
		      : clew_trace_is_alive(trace, pid))
		return;
	if (of_cgroup)
		clew_table_set(&self->strays, pid, true);
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 }, children = { 0 };
	if (reopen(self, trace, pid, of_cgroup))
		clew_list_threads(pid, &tids);
	CLEW_EACH(tid, &tids) {
		clew_list_children(*tid, NULL, &children);
		CLEW_EACH(child, &children)
			follow(self, trace, *child, of_cgroup);
	}
}

/** It has inherited a stray's events. */
static bool is_heir(const struct clew_kernel_sampler *self, uint32_t pid)
{
	for (; self->strays.count && pid > 1; pid = clew_proc_status(pid, "PPid", 0)) {
		if (clew_table_get(&self->strays, pid))
			return true;
	}
	return false;
}

static void forget_ended(struct clew_table *strays, const struct clew_trace *trace)
{
	CLEW_AUTO(table) struct clew_table earlier = *strays;
	CLEW_AUTO(vector) clew_u32_vector living = { 0 };
	*strays = (struct clew_table){ 0 };
	clew_trace_list_processes(trace, UINT64_MAX, &living);
	CLEW_EACH(pid, &living) {
		if (clew_table_get(&earlier, *pid))
			clew_table_set(strays, *pid, true);
	}
}

static void call_roll(struct clew_kernel_sampler *self, struct clew_trace *trace, uint64_t now_ns)
{
	enum {
		JUST_NOW_NS = 20 * 1000 * 1000
	};
	if (self->strays.count)
		forget_ended(&self->strays, trace);
	CLEW_AUTO(vector) clew_u32_vector pids = { 0 }, members = { 0 };
	CLEW_AUTO(table) struct clew_table present = { 0 };
	clew_trace_list_processes(trace, now_ns - JUST_NOW_NS, &pids);
	if (pids.count)
		clew_cgroup_list(self->cgroup_folder, false, &members);
	CLEW_EACH(pid, &members)
		clew_table_set(&present, *pid, true);
	CLEW_EACH(pid, &pids) {
		if (clew_table_get(&present, *pid))
			continue;
		if (!is_same_process(self, trace, *pid))
			clew_trace_lose(trace, *pid);
		else if (!is_heir(self, *pid))
			follow(self, trace, *pid, true);
	}
}

void clew_kernel_follow_strays(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	uint64_t now_ns = clew_now_ns();
	if (now_ns < self->next_roll_call_ns)
		return;
	self->next_roll_call_ns = now_ns + CLEW_ROLL_CALL_INTERVAL_NS;
	if (self->cgroup_folder && !self->request->cgroup)
		call_roll(self, trace, now_ns);
	CLEW_EACH(pid, &self->doubtful) {
		if (clew_has_memory(*pid) && is_same_process(self, trace, *pid))
			follow(self, trace, *pid, false);
	}
	self->doubtful.count = 0;
}
