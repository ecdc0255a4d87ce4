/* The stacks of threads that were blocked before the recording began, or of which the kernel gives none. */
#include <errno.h>

#include "record/kernel/state.h"
#include "record/ptrace/task_state.h"
#include "trace/procfs.h"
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

static void adopt_strangers(const struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	CLEW_AUTO(vector) clew_u32_vector pids = { 0 };
	if (self->request->cgroup)
		clew_cgroup_list(self->cgroup_folder, true, &pids);
	else
		clew_list_numbered("/proc", &pids);
	CLEW_EACH(pid, &pids) {
		if (*pid != self->own_pid)
			clew_trace_adopt(trace, *pid);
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
	if (clew_request_has_strangers(self->request))
		adopt_strangers(self, trace);
	clew_kernel_look_at_sleepers(self, trace);
}
