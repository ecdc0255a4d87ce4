#include "trace/waits.h"

#include <inttypes.h>
#include <stdio.h>

#include "trace/state.h"

enum {
	LONGEST_SUM_NS = 1000 * 1000,
	/* Less than this may still go to the thread's next CPU sample. */
	LEAST_UNSAMPLED_NS = 20 * 1000 * 1000,
	LONGEST_LABEL = 64,
};

static double milliseconds(uint64_t ns)
{
	return (double)ns / 1e6;
}

void clew_trace_follow_waits(struct clew_trace *trace, struct clew_wait_options options)
{
	trace->follows_waits = true;
	trace->waits = options;
	trace->blocked_label = clew_trace_label(trace, 0, "BLOCKED_TIME");
	trace->runnable_label = clew_trace_label(trace, 0, "RUNNABLE_TIME");
}

void clew_trace_doubt_switches(struct clew_trace *trace, uint64_t time_ns)
{
	trace->last_loss_ns = time_ns;
}

static bool is_waiting(const struct clew_thread_time *time)
{
	return time->phase == CLEW_PHASE_BLOCKED || time->phase == CLEW_PHASE_RUNNABLE;
}

static struct clew_thread_time *time_of(const struct clew_trace *trace, struct clew_task *task)
{
	if (CLEW_LIKELY(task->time))
		return task->time;
	task->time = CLEW_NEW(struct clew_thread_time);
	task->time->since_ns = CLEW_MAX(trace->waits.start_ns, trace->now_ns);
	task->time->slot = CLEW_NO_WAIT_SLOT;
	for (size_t slot = 0; slot < CLEW_COUNT(task->time->stacks); slot++)
		task->time->stacks[slot].verdict = CLEW_VERDICT_STACK_CUT;
	return task->time;
}

/** Returns NULL unless the thread's time is being accounted for. */
static struct clew_task *followed_task(struct clew_trace *trace, uint32_t pid, uint32_t tid)
{
	struct clew_task *task = trace->follows_waits && tid && pid != trace->waits.own_pid
					 ? clew_trace_task(trace, pid, tid)
					 : NULL;
	return task && time_of(trace, task)->phase != CLEW_PHASE_ENDED ? task : NULL;
}

static void append_last_notes(clew_u32_vector *to, const clew_u32_vector *from, size_t count)
{
	if (count)
		memcpy(CLEW_EXTEND(to, count), from->items + from->count - count, count * sizeof(uint32_t));
}

static void emit_sum(struct clew_trace *trace, struct clew_task *task, const struct clew_held_stack *stack,
		     struct clew_wait_sum *sum)
{
	if (!sum->total_ns)
		return;
	append_last_notes(&trace->batch.notes, &stack->notes, stack->notes.count);
	clew_trace_add(trace, task,
		       (struct clew_batch_sample){ .time_ns = sum->start_ns,
						   .weight = milliseconds(sum->total_ns),
						   .note_count = (uint32_t)stack->notes.count,
						   .label = sum->label,
						   .metric = trace->waits.metric,
						   .verdict = stack->verdict,
						   .is_traced = true });
	sum->total_ns = 0;
}

static void emit_sums(struct clew_trace *trace, struct clew_task *task, struct clew_held_stack *stack)
{
	emit_sum(trace, task, stack, &stack->blocked);
	emit_sum(trace, task, stack, &stack->runnable);
}

/** Accounts for the present wait up to @p end_ns. */
static void add_wait(struct clew_trace *trace, struct clew_task *task, uint64_t end_ns, uint32_t label)
{
	struct clew_thread_time *time = task->time;
	if (end_ns <= time->since_ns)
		return;
	struct clew_held_stack *stack = &time->stacks[time->slot];
	struct clew_wait_sum *sum = label == trace->runnable_label ? &stack->runnable : &stack->blocked;
	if (sum->label != label || end_ns - sum->start_ns > LONGEST_SUM_NS)
		emit_sum(trace, task, stack, sum);
	if (!sum->total_ns)
		*sum = (struct clew_wait_sum){ time->since_ns, 0, label };
	sum->total_ns += end_ns - time->since_ns;
	time->since_ns = end_ns;
	if (!time->is_repeat)
		emit_sum(trace, task, stack, sum);
}

/** Accounts for the present phase up to @p end_ns. */
static void advance(struct clew_trace *trace, struct clew_task *task, uint64_t end_ns)
{
	struct clew_thread_time *time = task->time;
	if (is_waiting(time))
		add_wait(trace, task, end_ns,
			 time->phase == CLEW_PHASE_BLOCKED ? trace->blocked_label : trace->runnable_label);
	else if (time->phase == CLEW_PHASE_RUNNING && end_ns > time->since_ns)
		time->unsampled_ns += end_ns - time->since_ns;
	time->since_ns = CLEW_MAX(time->since_ns, end_ns);
}

/** The thread is seen on a CPU. If the news of its return was dropped, so is the wait. */
static void run_until(struct clew_trace *trace, struct clew_task *task, uint64_t time_ns)
{
	struct clew_thread_time *time = task->time;
	if (time->phase != CLEW_PHASE_UNKNOWN && time->phase != CLEW_PHASE_RUNNING)
		time->since_ns = CLEW_MAX(time->since_ns, time_ns);
	time->phase = CLEW_PHASE_RUNNING;
	advance(trace, task, time_ns);
}

static void hold(struct clew_trace *trace, struct clew_task *task, const struct clew_sample *sample,
		 unsigned slot)
{
	struct clew_held_stack *stack = &task->time->stacks[slot];
	emit_sums(trace, task, stack);
	stack->notes.count = 0;
	stack->verdict = (uint8_t)clew_trace_unwind(trace, task, sample, &stack->notes);
	task->time->slot = slot;
}

void clew_trace_hold_stack(struct clew_trace *trace, const struct clew_sample *sample, unsigned slot)
{
	struct clew_task *task = followed_task(trace, sample->pid, sample->tid);
	if (task)
		hold(trace, task, sample, slot);
}

void clew_trace_switch_out(struct clew_trace *trace, const struct clew_switch_out *event)
{
	struct clew_task *task = followed_task(trace, event->pid, event->tid);
	if (!task)
		return;
	struct clew_thread_time *time = task->time;
	run_until(trace, task, event->time_ns);
	time->phase = event->is_left_out   ? CLEW_PHASE_LEFT_OUT
		      : event->is_runnable ? CLEW_PHASE_RUNNABLE
					   : CLEW_PHASE_BLOCKED;
	time->is_repeat = event->is_repeat;
	if (event->has_slot)
		time->slot = CLEW_MIN(event->slot, (unsigned)CLEW_NO_WAIT_SLOT);
}

static uint32_t waker_label(struct clew_trace *trace, struct clew_thread_time *time,
			    const struct clew_switch_in *event)
{
	if (!event->waker_name)
		return clew_trace_label(trace, trace->blocked_label, "WOKEN_BY an interrupt");
	uint64_t key = clew_hash(event->waker_name, strlen(event->waker_name)) + event->waker_tid;
	if (key != time->waker_key) {
		char text[LONGEST_LABEL];
		snprintf(text, sizeof(text), "WOKEN_BY %s (%" PRIu32 ")", event->waker_name,
			 event->waker_tid);
		time->waker_key = key;
		time->waker_label = clew_trace_label(trace, trace->blocked_label, text);
	}
	return time->waker_label;
}

void clew_trace_switch_in(struct clew_trace *trace, const struct clew_switch_in *event)
{
	struct clew_task *task = followed_task(trace, event->pid, event->tid);
	if (!task)
		return;
	struct clew_thread_time *time = task->time;
	if (event->time_ns < time->looked_ns)
		time->slot = CLEW_NO_WAIT_SLOT;
	if (time->phase == CLEW_PHASE_UNKNOWN && !trace->waits.has_chosen_cpus)
		time->phase = event->woken_ns ? CLEW_PHASE_BLOCKED : CLEW_PHASE_RUNNABLE;
	if (time->phase == CLEW_PHASE_BLOCKED && event->woken_ns) {
		add_wait(trace, task, CLEW_MIN(event->woken_ns, event->time_ns),
			 waker_label(trace, time, event));
		time->phase = CLEW_PHASE_RUNNABLE;
	}
	if (time->phase != CLEW_PHASE_RUNNING)
		advance(trace, task, event->time_ns);
	time->since_ns = CLEW_MAX(time->since_ns, event->time_ns);
	time->phase = CLEW_PHASE_RUNNING;
	time->slot = CLEW_NO_WAIT_SLOT;
	time->looked_ns = 0;
}

void clew_trace_find_asleep(struct clew_trace *trace, uint32_t pid, uint32_t tid)
{
	struct clew_task *task = followed_task(trace, pid, tid);
	if (task && task->time->phase == CLEW_PHASE_UNKNOWN && !trace->waits.has_chosen_cpus)
		task->time->phase = CLEW_PHASE_BLOCKED;
}

static bool lacks_stack(const struct clew_thread_time *time)
{
	return time->phase == CLEW_PHASE_BLOCKED && time->slot == CLEW_NO_WAIT_SLOT;
}

void clew_trace_look_at(struct clew_trace *trace, const struct clew_sample *sample, uint64_t (*clock)(void))
{
	struct clew_task *task = followed_task(trace, sample->pid, sample->tid);
	if (!task || !lacks_stack(task->time))
		return;
	hold(trace, task, sample, 0);
	task->time->looked_ns = clock();
}

static const struct clew_arch *arch_of(const struct clew_address_space *space)
{
	CLEW_EACH(region, &space->regions) {
		if (region->binary && region->binary->arch)
			return region->binary->arch;
	}
	return NULL;
}

void clew_trace_list_sleepers(struct clew_trace *trace, clew_sleepers *ret)
{
	ret->count = 0;
	CLEW_EACH(task, &trace->tasks.all) {
		struct clew_thread_time *time = time_of(trace, task);
		bool is_unknown = time->phase == CLEW_PHASE_UNKNOWN;
		if (task->group->space.pid == trace->waits.own_pid || !task->tid || time->looked_ns ||
		    !(is_unknown || lacks_stack(time)))
			continue;
		time->looked_ns = trace->waits.start_ns;
		CLEW_PUSH(ret,
			  { task->group->space.pid, task->tid, arch_of(&task->group->space), is_unknown });
	}
}

/** A sample of a thread that was last seen to leave its CPU. */
static void infer_return(struct clew_trace *trace, struct clew_task *task, uint64_t time_ns,
			 uint64_t period_ns)
{
	// A counter's interrupt can come between the news of the switch and the switch itself.
	if (time_ns <= task->time->since_ns + period_ns)
		return;
	if (task->time->since_ns > trace->last_loss_ns)
		clew_trace_switch_in(trace, &(struct clew_switch_in){ task->group->space.pid, task->tid,
								      .time_ns = time_ns - period_ns / 2 });
	run_until(trace, task, time_ns);
}

void clew_waits_reach_sample(struct clew_trace *trace, struct clew_task *task,
			     const struct clew_sample *sample)
{
	struct clew_thread_time *time = time_of(trace, task);
	if (time->phase == CLEW_PHASE_ENDED || task->group->space.pid == trace->waits.own_pid)
		return;
	if (is_waiting(time))
		infer_return(trace, task, sample->time_ns, (uint64_t)(sample->weight * 1e6));
	else
		run_until(trace, task, sample->time_ns);
}

void clew_waits_weigh(struct clew_trace *trace, struct clew_task *task, struct clew_batch_sample *sample)
{
	struct clew_thread_time *time = task->time;
	if (time->phase == CLEW_PHASE_ENDED || task->group->space.pid == trace->waits.own_pid)
		return;
	uint64_t taken_ns = time->unsampled_ns;
	if (trace->waits.excludes_kernel) {
		taken_ns = CLEW_MIN(taken_ns, (uint64_t)(sample->weight * 1e6));
	} else {
		struct clew_held_stack *last = &time->stacks[CLEW_LAST_CPU_SLOT];
		last->notes.count = 0;
		last->verdict = sample->verdict;
		append_last_notes(&last->notes, &trace->batch.notes, sample->note_count);
	}
	time->unsampled_ns -= taken_ns;
	sample->weight = milliseconds(taken_ns);
}

static void emit_unsampled(struct clew_trace *trace, struct clew_task *task)
{
	struct clew_thread_time *time = task->time;
	if (!trace->waits.weighs_cpu || !time->unsampled_ns)
		return;
	const struct clew_held_stack *last = &time->stacks[CLEW_LAST_CPU_SLOT];
	struct clew_batch_sample rest = { .time_ns = time->since_ns - time->unsampled_ns,
					  .weight = milliseconds(time->unsampled_ns),
					  .note_count = (uint32_t)last->notes.count,
					  .metric = trace->waits.cpu_metric };
	if (rest.note_count)
		rest.verdict = last->verdict;
	else
		rest.label = clew_trace_label(trace, 0, "UNSAMPLED_CPU_TIME");
	append_last_notes(&trace->batch.notes, &last->notes, rest.note_count);
	clew_trace_add(trace, task, rest);
	time->unsampled_ns = 0;
}

static void settle(struct clew_trace *trace, struct clew_task *task, uint64_t time_ns, uint64_t least_ns)
{
	struct clew_thread_time *time = task->time;
	if (time->since_ns + least_ns <= time_ns)
		advance(trace, task, time_ns);
	for (size_t slot = 0; slot < CLEW_COUNT(time->stacks); slot++)
		emit_sums(trace, task, &time->stacks[slot]);
	if (!least_ns || (trace->waits.excludes_kernel && time->unsampled_ns >= LEAST_UNSAMPLED_NS))
		emit_unsampled(trace, task);
}

void clew_trace_settle(struct clew_trace *trace, uint64_t least_ns)
{
	CLEW_EACH(task, &trace->tasks.all) {
		if (task->time && task->time->phase != CLEW_PHASE_UNKNOWN)
			settle(trace, task, trace->now_ns, least_ns);
	}
}

void clew_waits_begin_task(struct clew_trace *trace, struct clew_task *task, bool is_running)
{
	if (task->group->space.pid == trace->waits.own_pid)
		return;
	struct clew_thread_time *time = time_of(trace, task);
	time->phase = is_running		     ? CLEW_PHASE_RUNNING
		      : trace->waits.has_chosen_cpus ? CLEW_PHASE_LEFT_OUT
						     : CLEW_PHASE_RUNNABLE;
	// A new thread waits for its first turn before it has run any code.
	if (!is_running) {
		time->slot = 0;
		time->stacks[0].verdict = CLEW_VERDICT_NO_USER_STACK;
	}
}

void clew_waits_end_task(struct clew_trace *trace, struct clew_task *task, uint64_t time_ns)
{
	struct clew_thread_time *time = time_of(trace, task);
	if (time->phase != CLEW_PHASE_UNKNOWN && time->phase != CLEW_PHASE_ENDED)
		settle(trace, task, time_ns, 0);
	time->phase = CLEW_PHASE_ENDED;
}
