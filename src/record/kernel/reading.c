/* Merges the rings by time, and gives their records to the trace. */
#include <sys/epoll.h>

#include "record/kernel/state.h"
#include "trace/perf_records.h"

_Static_assert((int)CLEW_BPF_WAIT_SLOTS == (int)CLEW_WAIT_SLOTS,
	       "the program chooses among the trace's slots");

/** A sample, and where it came from. */
struct arrival {
	struct clew_sample *sample; /**< Its weight is the number of periods that it stands for. */
	uint32_t cpu, event_id;
	struct clew_bytes fields;
};

static struct clew_feed *feed_of(const struct clew_kernel_sampler *self, uint32_t event_id)
{
	uint32_t position = self->feeds.count == 1 ? 1 : clew_table_get(&self->feed_by_event, event_id);
	return position ? &self->feeds.items[position - 1] : NULL;
}

/** A thread born while the recorder attached can have both an inherited event and one of its own. */
static bool is_duplicate(const struct clew_kernel_sampler *self, struct clew_feed *feed,
			 const struct arrival *arrival)
{
	if (!self->may_sample_twice)
		return false;
	uint64_t key = clew_pair(arrival->sample->tid, arrival->cpu);
	uint32_t id = arrival->event_id | 1U << 31, first = clew_table_get(&feed->first_events, key);
	if (!first)
		clew_table_set(&feed->first_events, key, id);
	return first && first != id;
}

static void note_exit(struct clew_kernel_sampler *self, struct clew_bytes record)
{
	struct clew_reader r = clew_reader_at(record, sizeof(struct perf_event_header));
	uint32_t pid = clew_read_u32(&r);
	clew_read_u32(&r); // The parent.
	uint32_t tid = clew_read_u32(&r);
	if (pid == tid && !self->side.are_on_cgroup && !self->request->wants_whole_machine)
		CLEW_PUSH(&self->doubtful, pid);
	for (uint32_t cpu = 0; self->may_sample_twice && cpu < self->side_rings.count; cpu++) {
		CLEW_EACH(feed, &self->feeds)
			clew_table_remove(&feed->first_events, clew_pair(tid, cpu));
	}
}

static bool is_chosen(const struct clew_kernel_sampler *self, uint32_t cpu)
{
	CLEW_EACH(chosen, &self->request->cpus) {
		if (*chosen == cpu)
			return true;
	}
	return !self->request->cpus.count;
}

static void queue_side_records(struct clew_kernel_sampler *self)
{
	enum {
		USUAL_RECORD_SIZE = 512
	};
	for (uint32_t cpu = 0; cpu < self->side_rings.count; cpu++) {
		struct clew_perf_ring *ring = &self->side_rings.items[cpu];
		bool is_left_out = !is_chosen(self, cpu);
		clew_perf_ring_mark(ring);
		// The kernel's own record of a loss comes only when it next has something to write.
		bool was_full = ring->control && ring->mark - ring->position + USUAL_RECORD_SIZE > ring->size;
		uint64_t time_ns = 0;
		for (struct clew_bytes record; (record = clew_perf_ring_next(ring)).size;) {
			if (clew_load_u32(record.data) == PERF_RECORD_EXIT)
				note_exit(self, record);
			time_ns = clew_perf_record_time(&self->side.attr, record);
			clew_side_queue_add(&self->queue, time_ns, record, is_left_out);
		}
		static const struct perf_event_header overflow = { .type = CLEW_SIDE_OVERFLOW };
		self->overflows += was_full;
		if (was_full)
			clew_side_queue_add(
				&self->queue, time_ns,
				(struct clew_bytes){ (const uint8_t *)&overflow, sizeof(overflow) }, false);
	}
	clew_side_queue_sort(&self->queue);
}

static void add_fields(struct clew_kernel_sampler *self, const struct clew_trigger *trigger,
		       const struct arrival *arrival)
{
	struct clew_sample *sample = arrival->sample;
	sample->is_traced = true;
	if (trigger->weight) {
		// A negative number of bytes is an error's code.
		int64_t value = (int64_t)clew_tracepoint_number(trigger->weight, arrival->fields);
		sample->weight *= (double)CLEW_MAX(value, 0);
	}
	if (trigger->tracepoint->fields.count) {
		clew_tracepoint_encode(trigger->tracepoint, arrival->fields, &self->payload);
		sample->payload = &self->payload;
	}
}

static void pass_on(struct clew_kernel_sampler *self, const struct arrival *arrival, struct clew_trace *trace)
{
	struct clew_sample *sample = arrival->sample;
	struct clew_feed *feed = feed_of(self, arrival->event_id);
	if (!feed || !is_chosen(self, arrival->cpu) || is_duplicate(self, feed, arrival))
		return;
	// The recorder's CPU time is part of the machine's, but its events are mostly the echo of others.
	if (feed->kind == CLEW_FEED_CPU ? !sample->tid : sample->pid == self->own_pid)
		return;
	clew_side_queue_apply(&self->queue, sample->time_ns, trace);
	sample->metric = feed->metric;
	sample->weight *= feed->weight;
	if (feed->kind == CLEW_FEED_TRACEPOINT)
		add_fields(self, feed->trigger, arrival);
	if (feed->kind == CLEW_FEED_WAIT_STACKS)
		clew_trace_hold_stack(trace, sample, 0);
	else
		clew_trace_sample(trace, sample);
}

/** Reads up to a ring's next sample, noting what the kernel says of those that it did not take. */
static struct clew_next_sample read_up_to_sample(struct clew_kernel_sampler *self,
						 struct clew_perf_ring *ring)
{
	for (struct clew_bytes record; (record = clew_perf_ring_next(ring)).size;) {
		uint32_t type = clew_load_u32(record.data);
		if (type == PERF_RECORD_SAMPLE)
			return (struct clew_next_sample){
				clew_perf_record_time(&self->feeds.items->events.attr, record), record
			};
		self->throttles += type == PERF_RECORD_THROTTLE;
		if (type == PERF_RECORD_LOST) {
			struct clew_reader r =
				clew_reader_at(record, sizeof(struct perf_event_header) + sizeof(uint64_t));
			self->reported_losses += clew_read_u64(&r);
		}
	}
	return (struct clew_next_sample){ UINT64_MAX, { 0 } };
}

static void read_perf_sample(struct clew_kernel_sampler *self, uint32_t cpu, struct clew_bytes record,
			     struct clew_trace *trace)
{
	// The samples of all feeds start with a thread, a time and an id.
	struct clew_reader r =
		clew_reader_at(record, sizeof(struct perf_event_header) + 2 * sizeof(uint64_t));
	uint32_t event_id = clew_read_u32(&r);
	const struct clew_feed *feed = feed_of(self, event_id);
	struct clew_perf_sample read;
	if (feed && clew_perf_read_sample(&feed->events.attr, CLEW_OWN_MACHINE, record, &read)) {
		read.sample.weight = 1;
		pass_on(self, &(struct arrival){ &read.sample, cpu, event_id, read.raw }, trace);
	}
}

static void merge_perf_rings(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	struct clew_perf_ring *rings = self->sample_rings.items;
	for (size_t cpu = 0; cpu < self->sample_rings.count; cpu++)
		*CLEW_AT(&self->next_samples, cpu) = read_up_to_sample(self, &rings[cpu]);
	while (self->next_samples.count) {
		struct clew_next_sample *earliest = self->next_samples.items;
		CLEW_EACH(next, &self->next_samples)
			earliest = next->time_ns < earliest->time_ns ? next : earliest;
		if (!earliest->record.size)
			return;
		uint32_t cpu = (uint32_t)(earliest - self->next_samples.items);
		read_perf_sample(self, cpu, earliest->record, trace);
		*earliest = read_up_to_sample(self, &rings[cpu]);
	}
}

static void pass_on_switch(struct clew_kernel_sampler *self, const struct clew_bpf_switch *news,
			   struct clew_trace *trace)
{
	clew_side_queue_apply(&self->queue, news->time_ns, trace);
	if (news->is_last)
		clew_trace_exit(trace, news->leaving_tid, news->time_ns);
	else
		clew_trace_switch_out(
			trace, &(struct clew_switch_out){ news->leaving_pid, news->leaving_tid, news->time_ns,
							  .is_runnable = news->is_runnable,
							  .is_left_out = !is_chosen(self, news->cpu),
							  .is_repeat = news->is_repeat, .has_slot = true,
							  .slot = news->slot });
	const struct clew_bpf_wakeup *wakeup = &news->wakeup;
	clew_trace_switch_in(trace,
			     &(struct clew_switch_in){ news->entering_pid, news->entering_tid, news->time_ns,
						       wakeup->time_ns, wakeup->tid,
						       wakeup->is_by_interrupt ? NULL : wakeup->name });
}

static void read_bpf_ring(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	for (struct clew_bpf_record read; clew_bpf_next(self->bpf, &read);) {
		if (read.context_switch) {
			pass_on_switch(self, read.context_switch, trace);
		} else if (read.flags & CLEW_BPF_IS_WAIT) {
			clew_side_queue_apply(&self->queue, read.sample.time_ns, trace);
			clew_trace_hold_stack(trace, &read.sample, read.event_id);
		} else if (read.flags & CLEW_BPF_IS_SLEEPER) {
			clew_trace_find_asleep(trace, read.sample.pid, read.sample.tid);
			clew_kernel_look_at(self, trace, &read.sample);
		} else {
			pass_on(self, &(struct arrival){ &read.sample, read.cpu, read.event_id, read.fields },
				trace);
		}
	}
}

/*
 * Waking is most of a quiet recording's cost. So the first mapping or fork wakes the recorder, which then
 * comes back by the clock for as long as they go on.
 */
static void set_pace(struct clew_kernel_sampler *self, bool is_quiet)
{
	if (self->request->wants_off_cpu || is_quiet == self->is_quiet)
		return;
	self->is_quiet = is_quiet;
	CLEW_EACH(ring, &self->side_rings) {
		if (ring->control)
			epoll_ctl(self->sampler.ready_fd, EPOLL_CTL_MOD, ring->fd,
				  &(struct epoll_event){ .events = (is_quiet ? EPOLLIN : 0) | EPOLLET });
	}
	self->sampler.may_doze = is_quiet && self->bpf;
}

static void note_lost_switches(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	uint64_t losses = self->bpf ? clew_bpf_losses(self->bpf).switches : self->overflows;
	if (losses != self->known_switch_losses)
		clew_trace_doubt_switches(trace, clew_now_ns());
	self->known_switch_losses = losses;
}

void clew_kernel_read(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	struct epoll_event wakeups[16];
	epoll_wait(self->sampler.ready_fd, wakeups, CLEW_COUNT(wakeups), 0);

	// The samples are marked first, so that each one's mappings are among the side records read next.
	uint64_t marked_ns = self->stop_ns ? self->stop_ns : clew_now_ns();
	if (self->bpf)
		clew_bpf_mark(self->bpf);
	CLEW_EACH(ring, &self->sample_rings)
		clew_perf_ring_mark(ring);
	uint64_t added_before = self->queue.added;
	queue_side_records(self);
	set_pace(self, self->queue.added == added_before);
	note_lost_switches(self, trace);

	merge_perf_rings(self, trace);
	if (self->bpf)
		read_bpf_ring(self, trace);
	if (self->stop_ns || !self->bpf || clew_bpf_is_drained(self->bpf)) {
		clew_side_queue_apply(&self->queue, marked_ns, trace);
		clew_trace_advance(trace, marked_ns);
	}
}
