#include "record/ptrace_sampler.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "record/ptrace/family.h"
#include "record/ptrace/hold.h"
#include "record/ptrace/news.h"
#include "record/ptrace/refusal.h"
#include "record/ptrace/remote_memory.h"
#include "record/ptrace/weight.h"
#include "trace/procfs.h"

enum {
	FIRST_FREQUENCY = 500,
	HIGHEST_FREQUENCY = 1000,
	/** The period is this many times the CPU time of a look, with its samples. */
	PERIOD_FOR_EACH_COST = 35,
	/** With no CPU to spare, a look also keeps one of the threads from running. */
	CROWDED_PERIOD_FOR_EACH_COST = 60,
	/** Each pair of busy threads can bear that cost, up to so many: the recorder has only one CPU. */
	MOST_BEARERS = 4,
	/** The period changes by at most this fraction at a look: a first meeting with a library is slow. */
	PERIOD_STEPS = 8,
	/** Of a look, on a busy machine. */
	LONGEST_DELAY_NS = 4 * CLEW_NS_PER_MS,
};

struct ptrace_sampler {
	struct clew_sampler sampler;
	struct clew_family family;
	struct clew_trace *trace;
	struct clew_hold hold;
	struct clew_remote_memory remote;
	uint64_t period_ns, next_look_ns;
	bool has_fixed_period;
	size_t cpu_count;
	uint64_t own_cpu_ns; /**< At the last look. */
	double earlier_children_ms;
};

/** For a thread that runs in the middle of exec or exit, where it cannot be stopped. */
static void take_stackless_sample(struct clew_family_member *member, struct clew_trace *trace)
{
	struct clew_sample sample = { .pid = member->tracee.pid,
				      .tid = member->tracee.tid,
				      .time_ns = clew_now_ns(),
				      .weight = clew_weigh_unstopped(member) };
	if (sample.weight <= 0 || clew_reason_to_let_go(member->household->kind))
		return;
	clew_pass_on_name(member, trace);
	clew_trace_sample(trace, &sample);
}

static void take_sample(void *context, struct clew_tracee *tracee)
{
	struct ptrace_sampler *self = context;
	struct clew_family_member *member = (struct clew_family_member *)tracee;
	struct clew_trace *trace = self->trace;
	struct clew_sample sample = { .pid = tracee->pid, .tid = tracee->tid, .time_ns = clew_now_ns() };
	if ((tracee->has_called_exec && !clew_read_task_state(tracee->pid, &member->task)) ||
	    !clew_member_may_be_traced(member, trace))
		return;
	sample.weight = clew_weigh_stopped(member, self->period_ns);
	if (sample.weight <= 0)
		return;
	clew_pass_on_program(member, trace);
	clew_pass_on_name(member, trace);
	clew_user_registers_fill(&tracee->registers, &sample);
	sample.memory = clew_remote_memory_start(&self->remote, tracee->tid,
						 sample.registers.values[sample.arch->sp]);
	sample.is_in_exec = !sample.memory->window.bytes.size; // Another thread's exec or exit has killed it.
	if (member->household->kind == CLEW_PROGRAM_GO)
		clew_user_registers_find_goroutine(&tracee->registers, &sample);
	if (!clew_verdict_is_whole(clew_trace_sample(trace, &sample)))
		member->household->may_have_new_code = true;
}

static void end_sample(void *context, struct clew_tracee *tracee)
{
	const struct ptrace_sampler *self = context;
	struct clew_family_member *member = (struct clew_family_member *)tracee;
	if (!tracee->has_stopped)
		take_stackless_sample(member, self->trace);
	if (tracee->is_privileged)
		member->household->kind = CLEW_PROGRAM_PRIVILEGED; // Or its next start might be caught too.
	if (tracee->lost_privileges)
		clew_trace_warn(
			self->trace,
			"%s started in the middle of a sample, and so without any privileges that its file gives",
			member->task.name);
}

/** A held thread that calls exec takes its leader's id. */
static bool has_other_tracer(uint32_t tid)
{
	uint32_t tracer = clew_proc_status(tid, "TracerPid", 0);
	return tracer && tracer != (uint32_t)gettid();
}

static void start_sample(struct ptrace_sampler *self, struct clew_family_member *member,
			 struct clew_trace *trace)
{
	if (!member->task.image)
		take_stackless_sample(member, trace);
	if (!clew_member_may_be_traced(member, trace))
		return;
	clew_pass_on_mappings(member, trace);
	uint32_t tid = member->tracee.tid;
	if (clew_hold_add(&self->hold, &member->tracee)) {
		// It may have called exec since the look. A later one shows in its stop.
		clew_reread_task_state(tid, &member->state_fd, &member->task);
		clew_hold_await_last(&self->hold, member->task.cpu);
	} else if (has_other_tracer(tid)) {
		clew_trace_warn(trace, "%s was not sampled while a debugger traced it", member->task.name);
	}
}

/** By the cost of the last look and its samples. */
static void adapt_period(struct ptrace_sampler *self)
{
	uint64_t own_cpu_ns = clew_clock_ns(CLOCK_THREAD_CPUTIME_ID),
		 step_ns = self->period_ns / PERIOD_STEPS;
	size_t bearers = CLEW_MAX(CLEW_MIN(self->family.runnable.count / 2, MOST_BEARERS), 1);
	unsigned factor = self->family.runnable.count < self->cpu_count ? PERIOD_FOR_EACH_COST
									: CROWDED_PERIOD_FOR_EACH_COST;
	uint64_t wanted_ns = (own_cpu_ns - self->own_cpu_ns) * factor / bearers;
	self->own_cpu_ns = own_cpu_ns;
	wanted_ns = CLEW_MAX(wanted_ns, CLEW_NS_PER_SECOND / HIGHEST_FREQUENCY);
	self->period_ns = CLEW_MIN(CLEW_MAX(wanted_ns, self->period_ns - step_ns), self->period_ns + step_ns);
}

/** At uneven times, so that they do not keep step with a program's own rhythm. */
static void schedule_look(struct ptrace_sampler *self)
{
	self->next_look_ns =
		self->family.look_ns + self->period_ns * 3 / 4 + (uint64_t)random() % (self->period_ns / 2);
	uint64_t now_ns = clew_now_ns(), wait_ns = CLEW_MAX(self->next_look_ns, now_ns + 1) - now_ns;
	struct timespec wait = { (time_t)(wait_ns / CLEW_NS_PER_SECOND),
				 (long)(wait_ns % CLEW_NS_PER_SECOND) };
	timerfd_settime(self->sampler.ready_fd, 0, &(struct itimerspec){ .it_value = wait }, NULL);
}

static void sample_runnable_threads(struct ptrace_sampler *self, struct clew_trace *trace)
{
	// A look can be very late, as after Ctrl-Z, and then the program did not run either.
	uint64_t interval_ns =
		CLEW_MIN(clew_now_ns(), self->next_look_ns + LONGEST_DELAY_NS) - self->family.look_ns;
	if (!self->has_fixed_period)
		adapt_period(self);
	clew_family_look(&self->family, trace);
	schedule_look(self);
	clew_hold_check(&self->hold);
	CLEW_EACH(runnable, &self->family.runnable) {
		struct clew_family_member *member = *runnable;
		if (member->tracee.state != CLEW_TRACEE_FREE)
			continue;
		member->unwatched_ns = member->is_newborn ? interval_ns : 0;
		start_sample(self, member, trace);
	}
	clew_hold_attend(&self->hold);
}

static void begin(struct clew_sampler *sampler, struct clew_trace *trace, uint64_t start_ns)
{
	struct ptrace_sampler *self = (struct ptrace_sampler *)sampler;
	self->trace = trace;
	self->family.look_ns = start_ns;
	schedule_look(self);
}

static void drain(struct clew_sampler *sampler, struct clew_trace *trace)
{
	struct ptrace_sampler *self = (struct ptrace_sampler *)sampler;
	clew_hold_attend(&self->hold);
	if (clew_now_ns() >= self->next_look_ns)
		sample_runnable_threads(self, trace);
	sampler->is_holding = self->hold.tracees.count;
}

static void stop(struct clew_sampler *sampler)
{
	struct ptrace_sampler *self = (struct ptrace_sampler *)sampler;
	self->next_look_ns = UINT64_MAX;
	clew_hold_settle(&self->hold);
	self->hold.stopped = self->hold.freed = NULL;
	prctl(PR_SET_CHILD_SUBREAPER, false);
}

static double ended_children_ms(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_CHILDREN, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

/** The looks miss the end of each thread, and the kernel's sum misses those that still run. */
static struct clew_sampler_totals totals(struct clew_sampler *sampler)
{
	const struct ptrace_sampler *self = (struct ptrace_sampler *)sampler;
	double seen_ms = (double)self->family.cpu_ns / 1e6,
	       ended_ms = ended_children_ms() - self->earlier_children_ms;
	return (struct clew_sampler_totals){ .charged_cpu_ms = CLEW_MAX(seen_ms, ended_ms) };
}

static void destroy(struct clew_sampler *sampler)
{
	struct ptrace_sampler *self = (struct ptrace_sampler *)sampler;
	clew_hold_finish(&self->hold);
	clew_family_cleanup(&self->family);
	clew_remote_memory_cleanup(&self->remote);
	clew_hold_cleanup(&self->hold);
	CLEW_RELEASE(&sampler->metrics);
	clew_fd_cleanup(&sampler->ready_fd);
	free(self);
}

static struct clew_error *check_that_it_can_work(uint32_t child)
{
	struct clew_tracee tracee = { child, child, .is_awaited = true };
	CLEW_AUTO(hold) struct clew_hold hold = { 0 };
	if (!clew_hold_add(&hold, &tracee))
		return clew_explain_ptrace_refusal(errno, child);
	clew_hold_finish(&hold);
	CLEW_AUTO(fd) int children = clew_task_open(child, "children");
	struct clew_schedule counts;
	if (children < 0 || !clew_read_schedule(child, NULL, &counts) || !counts.turns)
		return clew_error_new("this kernel's /proc has no %s",
				      children < 0 ? "lists of children" : "scheduler statistics");
	return NULL;
}

static size_t count_usable_cpus(void)
{
	cpu_set_t usable;
	return sched_getaffinity(0, sizeof(usable), &usable) == 0 ? (size_t)CPU_COUNT(&usable) : CPU_SETSIZE;
}

struct clew_error *clew_ptrace_sampler_start(const struct clew_record_request *request, uint32_t child,
					     struct clew_sampler **ret)
{
	clew_become_tracer();
	CLEW_TRY(check_that_it_can_work(child));
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timer < 0)
		return clew_error_os(errno, "making a timer");
	unsigned frequency = request->has_chosen_frequency ? request->frequency : FIRST_FREQUENCY;
	struct ptrace_sampler *self = CLEW_NEW(struct ptrace_sampler);
	*self = (struct ptrace_sampler){
		.sampler = { .name = "ptrace",
			     .ready_fd = timer,
			     .remarks =
				     "sampled through ptrace; sudo or perf events add kernel frames, off-CPU time and a higher rate at less cost",
			     .begin = begin,
			     .drain = drain,
			     .stop = stop,
			     .totals = totals,
			     .destroy = destroy },
		.hold = { take_sample, end_sample, .context = self },
		.family = clew_family_of(child),
		.period_ns = CLEW_NS_PER_SECOND / frequency,
		.has_fixed_period = request->has_chosen_frequency,
		.cpu_count = count_usable_cpus(),
		.earlier_children_ms = ended_children_ms(),
	};
	CLEW_PUSH(&self->sampler.metrics, clew_cpu_metric(frequency));
	// An orphan that went to init could neither be found nor, under Yama, be traced.
	prctl(PR_SET_CHILD_SUBREAPER, true);
	*ret = &self->sampler;
	return NULL;
}
