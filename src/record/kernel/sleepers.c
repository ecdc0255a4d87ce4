/* The stacks of threads that were blocked before the recording began, or of which the kernel gives none. */
#include <dirent.h>

#include "io/descriptor.h"
#include "record/kernel/state.h"
#include "record/ptrace/task_state.h"
#include "trace/user_registers.h"

void clew_kernel_look_at(struct clew_kernel_sampler *self, struct clew_trace *trace,
			 struct clew_sample *sample)
{
	if (sample->arch) {
		sample->memory = clew_remote_memory_start(&self->remote, sample->tid,
							  sample->registers.values[sample->arch->sp]);
		clew_user_registers_find_goroutine(&(struct clew_user_registers){ .arch = sample->arch },
						   sample);
	}
	clew_trace_look_at(trace, sample, clew_now_ns);
}

/* /proc gives two registers. The walk breaks at a frame that needs another, unless an inner one saved it. */
static void look_through_proc(struct clew_kernel_sampler *self, struct clew_trace *trace,
			      const struct clew_sleeper *sleeper)
{
	struct clew_task_state state;
	if (sleeper->is_unknown) {
		if (!clew_read_task_state(sleeper->tid, &state) || strchr("RZX", state.state))
			return;
		clew_trace_find_asleep(trace, sleeper->pid, sleeper->tid);
	}
	struct clew_sample sample = {
		.pid = sleeper->pid, .tid = sleeper->tid, .time_ns = clew_now_ns(), .arch = sleeper->arch
	};
	struct clew_blocked_call call;
	if (sample.arch) {
		if (!clew_read_blocked_call(sleeper->tid, &call))
			return;
		clew_register_set(&sample.registers, sample.arch->sp, call.sp);
		clew_register_set(&sample.registers, sample.arch->pc, call.pc);
	}
	clew_kernel_look_at(self, trace, &sample);
}

void clew_kernel_look_at_sleepers(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	CLEW_AUTO(vector) clew_sleepers sleepers = { 0 };
	clew_trace_list_sleepers(trace, &sleepers);
	CLEW_EACH(sleeper, &sleepers)
		look_through_proc(self, trace, sleeper);
}

static int is_subfolder(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && *entry->d_name != '.';
}

static void adopt(const struct clew_kernel_sampler *self, struct clew_trace *trace, const char *number)
{
	uint32_t pid = (uint32_t)strtoul(number, NULL, 10);
	if (pid && pid != self->own_pid)
		clew_trace_adopt(trace, pid);
}

/** Adopts the members of a cgroup and of those below it, or the processes that /proc lists. */
static void adopt_below(const struct clew_kernel_sampler *self, struct clew_trace *trace, const char *folder)
{
	CLEW_AUTO(free) char *members_path = clew_format("%s/cgroup.procs", folder);
	CLEW_AUTO(vector) clew_buffer members = { 0 };
	bool is_cgroup = clew_read_small_file(members_path, &members);
	for (char *rest = members.items, *line; is_cgroup && (line = strsep(&rest, "\n"));)
		adopt(self, trace, line);
	CLEW_AUTO(free) struct dirent **entries = NULL;
	for (int left = scandir(folder, &entries, is_subfolder, NULL); left-- > 0; free(entries[left])) {
		CLEW_AUTO(free) char *below = clew_format("%s/%s", folder, entries[left]->d_name);
		if (is_cgroup)
			adopt_below(self, trace, below);
		else
			adopt(self, trace, entries[left]->d_name);
	}
}

void clew_kernel_find_sleepers(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	if (self->bpf) {
		if (!clew_bpf_find_sleepers(self->bpf))
			clew_trace_warn(trace, "threads that slept from start to end are missing: %s",
					strerror(errno));
		clew_kernel_read(self, trace);
		return;
	}
	CLEW_AUTO(free) char *cgroup = clew_format("/proc/self/fd/%d", self->named_cgroup);
	if (clew_request_has_strangers(self->request))
		adopt_below(self, trace, self->request->cgroup ? cgroup : "/proc");
	clew_kernel_look_at_sleepers(self, trace);
}
