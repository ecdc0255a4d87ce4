#include "record/kernel_sampler.h"

#include <sys/epoll.h>

#include "io/descriptor.h"
#include "record/bpf_sampler.h"
#include "record/cgroup.h"
#include "record/perf_events.h"
#include "record/refusal.h"
#include "record/side_queue.h"
#include "trace/perf_records.h"
#include "trace/procfs.h"

enum {
	LARGEST_STACK_COPY = 65528,
	SIDE_RING_SIZE = 512 << 10,
	SAMPLE_RING_SIZE = 4 << 20,
	SMALLEST_SAMPLE_RING = 128 << 10,
	ALL_SAMPLE_RINGS = 32 << 20,
};

struct next_sample {
	uint64_t time_ns;
	struct clew_bytes record; /**< No bytes once the ring's round is over. */
};

struct kernel_sampler {
	struct clew_sampler sampler;
	double weight;
	struct clew_bpf *bpf;
	struct clew_cgroup *cgroup;
	struct clew_kallsyms *kernel_list;
	/* A full ring drops any record, so those that later samples depend on have rings of their own. */
	struct clew_perf_events samples, side;
	CLEW_VECTOR(struct next_sample) next_samples; /**< By CPU. */
	struct clew_side_queue queue;
	bool may_sample_twice;
	struct clew_table first_events; /**< By thread and CPU. */
	uint64_t reported_losses, throttles;
};

/** A thread born while the recorder attached can have both an inherited event and one of its own. */
static bool is_duplicate(struct kernel_sampler *self, uint32_t tid, size_t cpu, uint64_t event_id)
{
	if (!self->may_sample_twice)
		return false;
	uint64_t key = clew_pair(tid, (uint32_t)cpu);
	uint32_t id = (uint32_t)event_id | 1U << 31, first = clew_table_get(&self->first_events, key);
	if (!first)
		clew_table_set(&self->first_events, key, id);
	return first && first != id;
}

static void forget_first_events(struct kernel_sampler *self, struct clew_bytes exit_record)
{
	struct clew_reader r =
		clew_reader_at(exit_record, sizeof(struct perf_event_header) + 2 * sizeof(uint32_t));
	uint32_t tid = clew_read_u32(&r);
	for (uint32_t cpu = 0; self->may_sample_twice && cpu < self->side.rings.count; cpu++)
		clew_table_remove(&self->first_events, clew_pair(tid, cpu));
}

static void queue_side_records(struct kernel_sampler *self)
{
	CLEW_EACH(ring, &self->side.rings) {
		clew_perf_ring_mark(ring);
		for (struct clew_bytes record; (record = clew_perf_ring_next(ring)).size;) {
			if (clew_load_u32(record.data) == PERF_RECORD_EXIT)
				forget_first_events(self, record);
			clew_side_queue_add(&self->queue, clew_perf_record_time(&self->side.attr, record),
					    record);
		}
	}
	clew_side_queue_sort(&self->queue);
}

static void pass_on(struct kernel_sampler *self, const struct clew_sample *sample, size_t cpu,
		    uint64_t event_id, struct clew_trace *trace)
{
	if (is_duplicate(self, sample->tid, cpu, event_id))
		return;
	clew_side_queue_apply(&self->queue, sample->time_ns, trace);
	clew_trace_sample(trace, sample);
}

/** Reads up to a ring's next sample, noting what the kernel says of those that it did not take. */
static struct next_sample read_up_to_sample(struct kernel_sampler *self, struct clew_perf_ring *ring)
{
	for (struct clew_bytes record; (record = clew_perf_ring_next(ring)).size;) {
		uint32_t type = clew_load_u32(record.data);
		if (type == PERF_RECORD_SAMPLE)
			return (struct next_sample){ clew_perf_record_time(&self->samples.attr, record),
						     record };
		self->throttles += type == PERF_RECORD_THROTTLE;
		if (type == PERF_RECORD_LOST) {
			struct clew_reader r =
				clew_reader_at(record, sizeof(struct perf_event_header) + sizeof(uint64_t));
			self->reported_losses += clew_read_u64(&r);
		}
	}
	return (struct next_sample){ UINT64_MAX, { 0 } };
}

static void merge_perf_rings(struct kernel_sampler *self, struct clew_trace *trace)
{
	struct clew_perf_ring *rings = self->samples.rings.items;
	for (size_t cpu = 0; cpu < self->samples.rings.count; cpu++)
		*CLEW_AT(&self->next_samples, cpu) = read_up_to_sample(self, &rings[cpu]);
	while (self->next_samples.count) {
		struct next_sample *earliest = self->next_samples.items;
		CLEW_EACH(next, &self->next_samples)
			earliest = next->time_ns < earliest->time_ns ? next : earliest;
		if (!earliest->record.size)
			return;
		size_t cpu = (size_t)(earliest - self->next_samples.items);
		struct clew_perf_sample read;
		if (clew_perf_read_sample(&self->samples.attr, CLEW_OWN_MACHINE, earliest->record, &read)) {
			read.sample.weight = self->weight;
			pass_on(self, &read.sample, cpu, read.id, trace);
		}
		*earliest = read_up_to_sample(self, &rings[cpu]);
	}
}

static void drain(struct clew_sampler *sampler, struct clew_trace *trace)
{
	struct kernel_sampler *self = (struct kernel_sampler *)sampler;
	struct epoll_event wakeups[16];
	epoll_wait(sampler->ready_fd, wakeups, CLEW_COUNT(wakeups), 0);

	// The samples are marked first, so that each one's mappings are among the side records read next.
	uint64_t marked_ns = clew_now_ns();
	if (self->bpf)
		clew_bpf_mark(self->bpf);
	CLEW_EACH(ring, &self->samples.rings)
		clew_perf_ring_mark(ring);
	queue_side_records(self);

	merge_perf_rings(self, trace);
	for (struct clew_bpf_sampled read; self->bpf && clew_bpf_next(self->bpf, &read);) {
		read.sample.weight *= self->weight;
		pass_on(self, &read.sample, read.cpu, read.event_id, trace);
	}
	if (!self->bpf || clew_bpf_is_drained(self->bpf))
		clew_side_queue_apply(&self->queue, marked_ns, trace);
}

static void stop(struct clew_sampler *sampler)
{
	clew_perf_events_control(&((struct kernel_sampler *)sampler)->samples, PERF_EVENT_IOC_DISABLE);
}

static struct clew_sampler_totals totals(struct clew_sampler *sampler)
{
	struct kernel_sampler *self = (struct kernel_sampler *)sampler;
	struct clew_perf_counts counts = clew_perf_events_read(&self->samples);
	return (struct clew_sampler_totals){
		// A record of losses is written only once there is room again, and older kernels have nothing
		// else.
		.lost_samples = self->bpf ? clew_bpf_lost_samples(self->bpf)
					  : CLEW_MAX(counts.lost, self->reported_losses),
		.throttles = self->throttles,
		.charged_cpu_ms = (double)counts.running_ns / 1e6,
	};
}

static void destroy(struct clew_sampler *sampler)
{
	struct kernel_sampler *self = (struct kernel_sampler *)sampler;
	clew_perf_events_cleanup(&self->samples);
	clew_perf_events_cleanup(&self->side);
	clew_cgroup_destroy(self->cgroup);
	clew_bpf_destroy(self->bpf);
	clew_kallsyms_destroy(self->kernel_list);
	clew_side_queue_cleanup(&self->queue);
	clew_table_cleanup(&self->first_events);
	CLEW_RELEASE(&self->next_samples);
	CLEW_RELEASE(&sampler->metrics);
	clew_fd_cleanup(&sampler->ready_fd);
	free(self);
}

static void describe_events(struct kernel_sampler *self, const struct clew_record_request *request)
{
	self->side.bpf_program = -1;
	self->side.attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = SIDE_RING_SIZE / 16,
	};
	struct perf_event_attr *attr = &self->samples.attr;
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_CPU_CLOCK,
					  .sample_period = 1000000000 / request->frequency };
	if (request->counts_cycles)
		*attr = (struct perf_event_attr){ .type = PERF_TYPE_HARDWARE,
						  .config = PERF_COUNT_HW_CPU_CYCLES,
						  .freq = 1,
						  .sample_freq = request->frequency };
	attr->exclude_hv = 1;
	self->samples.bpf_program = self->bpf ? clew_bpf_program(self->bpf) : -1;
	if (self->bpf)
		return;
	attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN |
			    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = clew_perf_register_mask(CLEW_OWN_MACHINE);
	attr->sample_stack_user = LARGEST_STACK_COPY;
	attr->watermark = 1;
	attr->wakeup_watermark = SMALLEST_SAMPLE_RING * 2;
	attr->exclude_callchain_user = 1;
}

static bool open_events(struct kernel_sampler *self, struct clew_perf_target target)
{
	if (!clew_perf_events_open(&self->side, target))
		return false;
	if (clew_perf_events_open(&self->samples, target))
		return true;
	if ((errno != EACCES && errno != EPERM) || self->samples.all.count)
		return false;
	self->sampler.excludes_kernel = true;
	self->samples.attr.exclude_kernel = self->samples.attr.exclude_callchain_kernel = 1;
	self->samples.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	return clew_perf_events_open(&self->samples, target);
}

static struct clew_error *watch_child(struct kernel_sampler *self, const struct clew_record_request *request,
				      uint32_t child)
{
	if (self->bpf && !request->avoids_cgroup)
		self->cgroup = clew_cgroup_create((pid_t)child);
	if (self->cgroup && open_events(self, (struct clew_perf_target){ self->cgroup->fd, true }))
		return NULL;
	// The perf controller may belong to a version 1 hierarchy.
	clew_perf_events_cleanup(&self->side);
	clew_perf_events_cleanup(&self->samples);
	clew_cgroup_destroy(CLEW_TAKE(self->cgroup));
	self->side.attr.enable_on_exec = self->samples.attr.enable_on_exec = 1;
	return open_events(self, (struct clew_perf_target){ (int)child, false })
		       ? NULL
		       : clew_explain_refusal(errno, request, 0);
}

/** Threads keep starting meanwhile, so it lists them until a pass finds no new one. */
static struct clew_error *watch_process(struct kernel_sampler *self,
					const struct clew_record_request *request, uint32_t pid)
{
	enum {
		MOST_PASSES = 4
	}; // Those born later than that inherit their events.
	CLEW_AUTO(table) struct clew_table seen = { 0 };
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	size_t opened_before = self->samples.all.count;
	for (size_t pass = 0, seen_before = SIZE_MAX; pass < MOST_PASSES && seen_before != seen.count;
	     pass++) {
		seen_before = seen.count;
		clew_list_threads(pid, &tids);
		CLEW_EACH(tid, &tids) {
			if (clew_table_get(&seen, *tid))
				continue;
			clew_table_set(&seen, *tid, true);
			self->may_sample_twice |= pass > 0 || opened_before;
			if (!open_events(self, (struct clew_perf_target){ (int)*tid, false }) &&
			    errno != ESRCH)
				return clew_explain_refusal(errno, request, pid);
		}
	}
	return self->samples.all.count > opened_before ? NULL : clew_explain_refusal(ESRCH, request, pid);
}

/** An ordinary user may lock only so much memory, so the rings shrink until they fit. */
static struct clew_error *map_rings(struct kernel_sampler *self)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = SAMPLE_RING_SIZE;
	while (size > SIDE_RING_SIZE && size * (size_t)sysconf(_SC_NPROCESSORS_ONLN) > ALL_SAMPLE_RINGS)
		size /= 2;
	for (;; size /= 2) {
		// With BPF, the sample rings get only the news that sampling was throttled.
		size_t sample_size = self->bpf ? page_size : size;
		if (clew_perf_events_route(&self->side,
					   CLEW_MAX(size / (SAMPLE_RING_SIZE / SIDE_RING_SIZE), page_size)) &&
		    clew_perf_events_route(&self->samples, sample_size))
			return NULL;
		if ((errno != EPERM && errno != ENOMEM) || size == SMALLEST_SAMPLE_RING)
			return clew_error_new(
				"too little locked memory for the kernel's rings (%s); raise 'ulimit -l', or run with sudo",
				strerror(errno));
		clew_perf_events_unroute(&self->side);
		clew_perf_events_unroute(&self->samples);
	}
}

/* Edge-triggered, because the ring of a thread that has exited is ready for ever. */
static void wake_on(struct kernel_sampler *self, int fd)
{
	epoll_ctl(self->sampler.ready_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static void wake_on_rings(struct kernel_sampler *self, const struct clew_perf_events *events)
{
	CLEW_EACH(ring, &events->rings) {
		if (ring->control)
			wake_on(self, ring->fd);
	}
}

static struct clew_error *start(struct kernel_sampler *self, const struct clew_record_request *request,
				uint32_t child)
{
	CLEW_AUTO(error)
	struct clew_error *no_bpf = request->sampler == CLEW_SAMPLER_PERF ? NULL : clew_bpf_load(&self->bpf);
	if (no_bpf && request->sampler == CLEW_SAMPLER_BPF)
		return clew_error_new("%s; it needs sudo, and Linux 5.17 or later with BTF", no_bpf->message);
	self->sampler.name = self->bpf ? "bpf" : "perf";
	describe_events(self, request);
	if (child)
		CLEW_TRY(watch_child(self, request, child));
	CLEW_EACH(pid, &request->pids)
		CLEW_TRY(watch_process(self, request, *pid));
	CLEW_TRY(map_rings(self));

	wake_on_rings(self, &self->side);
	if (self->bpf) {
		wake_on(self, clew_bpf_ring(self->bpf));
		self->sampler.kernel_names = clew_bpf_kernel_names(self->bpf);
	} else {
		wake_on_rings(self, &self->samples);
		clew_error_destroy(
			clew_kallsyms_open(NULL, &self->kernel_list)); // Kernel frames can do without names.
		self->sampler.kernel_names = clew_kernel_names_from_list(self->kernel_list);
	}
	if (!self->samples.attr.enable_on_exec) {
		clew_perf_events_control(&self->side, PERF_EVENT_IOC_ENABLE);
		clew_perf_events_control(&self->samples, PERF_EVENT_IOC_ENABLE);
	}
	return NULL;
}

struct clew_error *clew_kernel_sampler_start(const struct clew_record_request *request, uint32_t child,
					     struct clew_sampler **ret)
{
	struct kernel_sampler *self = CLEW_NEW(struct kernel_sampler);
	self->sampler = (struct clew_sampler){ .ready_fd = epoll_create1(EPOLL_CLOEXEC),
					       .drain = drain,
					       .stop = stop,
					       .totals = totals,
					       .destroy = destroy };
	CLEW_PUSH(&self->sampler.metrics, clew_cpu_metric(request->frequency));
	self->weight = 1000.0 / request->frequency;
	struct clew_error *error = start(self, request, child);
	if (error)
		destroy(&self->sampler);
	else
		*ret = &self->sampler;
	return error;
}
