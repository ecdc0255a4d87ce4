/* A process can leave the cgroup that events are on, as under systemd-run, su or a container's runtime. */
#include <errno.h>

#include "record/kernel/state.h"
#include "trace/procfs.h"

enum {
	ROLL_CALL_INTERVAL_NS = 100 * 1000 * 1000
};

static bool has_left(const struct clew_kernel_sampler *self, uint32_t pid)
{
	CLEW_AUTO(free) char *folder = clew_cgroup_folder_of(pid);
	size_t length = strlen(self->cgroup_folder);
	bool is_inside = folder && strncmp(folder, self->cgroup_folder, length) == 0 && strchr("/", folder[length]);
	return !is_inside && clew_process_is_running(pid);
}

static void list_children(uint32_t pid, clew_u32_vector *ret)
{
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_list_threads(pid, &tids);
	CLEW_EACH(tid, &tids) {
		CLEW_AUTO(free) char *name = clew_format("task/%u/children", *tid);
		if (!clew_read_proc_file(pid, name, &text))
			continue;
		for (char *rest = text.items, *child; (child = strsep(&rest, " ")) && *child;)
			CLEW_PUSH(ret, (uint32_t)atoi(child));
	}
}

/** With the children that it has had since it left. */
static void follow(struct clew_kernel_sampler *self, struct clew_trace *trace, uint32_t pid)
{
	if (clew_table_get(&self->strays, pid) || !has_left(self, pid))
		return;
	clew_table_set(&self->strays, pid, true);
	CLEW_AUTO(error) struct clew_error *error = clew_kernel_open_stray(self, pid);
	if (error && error->os_code != ESRCH)
		clew_trace_warn(trace, "process %u has left its cgroup, and is not sampled: %s", pid, error->message);
	if (self->side.are_on_cgroup)
		clew_trace_adopt_again(trace, pid);
	CLEW_AUTO(vector) clew_u32_vector children = { 0 };
	list_children(pid, &children);
	CLEW_EACH(child, &children)
		follow(self, trace, *child);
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

static void forget_ended(struct clew_table *strays, const clew_u32_vector *living)
{
	CLEW_AUTO(table) struct clew_table earlier = *strays;
	*strays = (struct clew_table){ 0 };
	CLEW_EACH(pid, living) {
		if (clew_table_get(&earlier, *pid))
			clew_table_set(strays, *pid, true);
	}
}

void clew_kernel_follow_strays(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	uint64_t now_ns = clew_now_ns();
	if (!self->cgroup_folder || self->request->cgroup || now_ns < self->next_roll_call_ns)
		return;
	self->next_roll_call_ns = now_ns + ROLL_CALL_INTERVAL_NS;
	CLEW_AUTO(vector) clew_u32_vector pids = { 0 };
	CLEW_AUTO(table) struct clew_table present = { 0 };
	clew_cgroup_list(self->cgroup_folder, false, &pids);
	CLEW_EACH(pid, &pids)
		clew_table_set(&present, *pid, true);
	clew_trace_list_processes(trace, &pids);
	forget_ended(&self->strays, &pids);
	CLEW_EACH(pid, &pids) {
		if (clew_table_get(&present, *pid))
			continue;
		// Its end may never be told, and its id may become a stranger's.
		if (!clew_process_is_running(*pid))
			clew_trace_lose(trace, *pid);
		else if (!is_heir(self, *pid))
			follow(self, trace, *pid);
	}
}
