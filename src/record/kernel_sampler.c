#include "record/kernel_sampler.h"

#include <inttypes.h>
#include <sys/epoll.h>

#include "io/descriptor.h"
#include "record/kernel/state.h"

/* A wait is written when it ends. A long one is written in parts, so that a killed recorder has it too. */
#define SETTLING_INTERVAL_NS UINT64_C(1000000000)
#define LONG_WAIT_NS UINT64_C(5000000000)

static void warn_of_limits(const struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	if (self->request->wants_off_cpu && !self->bpf)
		clew_trace_warn(
			trace,
			"without BPF, the time from a wake-up to the CPU counts as blocked, and wakers are unknown%s; %s",
			self->sampler.excludes_kernel
				? ". All waits are timed, but only long ones have a stack, and the others show as BROKEN"
				: "",
			geteuid() ? "sudo gives all of these" : "'stackclew doctor' says what BPF needs");
	if (self->probes_miss_children)
		clew_trace_warn(
			trace, "probes fire only in the %s, not in later children; --cgroup covers those",
			self->bpf ? "processes that were named" : "threads that were there at the start");
}

static void begin(struct clew_sampler *sampler, struct clew_trace *trace, uint64_t start_ns)
{
	struct clew_kernel_sampler *self = (struct clew_kernel_sampler *)sampler;
	const struct clew_record_request *request = self->request;
	warn_of_limits(self, trace);
	self->start_ns = start_ns;
	self->next_roll_call_ns = start_ns + CLEW_ROLL_CALL_INTERVAL_NS;
	if (clew_request_has_strangers(request))
		clew_trace_adopt_strangers(trace);
	if (!request->wants_off_cpu)
		return;
	self->waits.start_ns = start_ns;
	self->waits.own_pid = self->own_pid;
	self->waits.has_chosen_cpus = request->cpus.count;
	self->waits.weighs_cpu = !request->omits_cpu && !request->cpus.count;
	self->waits.excludes_kernel = sampler->excludes_kernel;
	clew_trace_follow_waits(trace, self->waits);
	if (clew_request_attaches(request))
		clew_kernel_find_sleepers(self, trace);
}

static void account_for_losses(struct clew_kernel_sampler *self, struct clew_trace *trace)
{
	CLEW_EACH(feed, &self->feeds) {
		bool has_fixed_weight = feed->trigger && !feed->trigger->tracepoint;
		uint64_t lost =
			has_fixed_weight && !self->bpf ? clew_perf_events_read(&feed->events).lost : 0;
		if (lost)
			clew_trace_add_lost(trace, feed->metric, (double)lost * feed->weight);
	}
	if (self->bpf && clew_bpf_losses(self->bpf).has_cut_stacks)
		clew_trace_warn(
			trace,
			"some stacks were cut, because the ring was full; raise --per-cpu-buffer-size-mb");
	if (!self->request->wants_off_cpu)
		return;
	uint64_t lost =
		self->bpf ? clew_bpf_losses(self->bpf).switches : clew_perf_events_read(&self->side).lost;
	if (lost)
		clew_trace_warn(
			trace,
			"%" PRIu64
			" context switches were lost, so some waits are missing; raise --per-cpu-buffer-size-mb",
			lost);
}

static void drain(struct clew_sampler *sampler, struct clew_trace *trace)
{
	struct clew_kernel_sampler *self = (struct clew_kernel_sampler *)sampler;
	clew_kernel_read(self, trace);
	if (self->stop_ns)
		account_for_losses(self, trace);
	else
		clew_kernel_follow_strays(self, trace);
	if (!self->request->wants_off_cpu)
		return;
	if (!self->bpf)
		clew_kernel_look_at_sleepers(self, trace);
	uint64_t now_ns = clew_now_ns();
	if (self->stop_ns || now_ns >= self->next_settling_ns) {
		clew_trace_settle(trace, self->stop_ns ? 0 : LONG_WAIT_NS);
		self->next_settling_ns = now_ns + SETTLING_INTERVAL_NS;
	}
}

static void control_feeds(struct clew_kernel_sampler *self, unsigned long request)
{
	CLEW_EACH(feed, &self->feeds) {
		if (!clew_feed_is_hook(self, feed))
			clew_perf_events_control(&feed->events, request);
	}
}

void clew_kernel_enable(struct clew_kernel_sampler *self)
{
	clew_perf_events_control(&self->side, PERF_EVENT_IOC_ENABLE);
	control_feeds(self, PERF_EVENT_IOC_ENABLE);
}

static void stop(struct clew_sampler *sampler)
{
	struct clew_kernel_sampler *self = (struct clew_kernel_sampler *)sampler;
	self->stop_ns = clew_now_ns();
	if (self->bpf)
		clew_bpf_stop(self->bpf);
	control_feeds(self, PERF_EVENT_IOC_DISABLE);
}

static struct clew_sampler_totals totals(struct clew_sampler *sampler)
{
	struct clew_kernel_sampler *self = (struct clew_kernel_sampler *)sampler;
	struct clew_sampler_totals sums = { .throttles = self->throttles };
	CLEW_EACH(feed, &self->feeds) {
		struct clew_perf_counts counts = clew_perf_events_read(&feed->events);
		sums.lost_samples += counts.lost;
		// An event of a whole CPU runs while that is idle, too.
		if (feed->kind != CLEW_FEED_CPU || self->request->wants_whole_machine)
			continue;
		bool counts_others = feed->events.are_on_cgroup && !self->side.are_on_cgroup;
		sums.charged_cpu_ms =
			(double)(counts_others ? clew_perf_events_read(&self->side) : counts).running_ns /
			1e6;
	}
	// A record of losses is written only once there is room again, and older kernels have nothing else.
	sums.lost_samples = self->bpf ? clew_bpf_losses(self->bpf).samples
				      : CLEW_MAX(sums.lost_samples, self->reported_losses);
	return sums;
}

static void destroy(struct clew_sampler *sampler)
{
	struct clew_kernel_sampler *self = (struct clew_kernel_sampler *)sampler;
	clew_perf_rings_cleanup(&self->sample_rings);
	clew_perf_rings_cleanup(&self->side_rings);
	CLEW_EACH(feed, &self->feeds) {
		clew_perf_events_cleanup(&feed->events);
		clew_table_cleanup(&feed->first_events);
	}
	clew_perf_events_cleanup(&self->side);
	clew_cgroup_destroy(self->own_cgroup);
	free(self->cgroup_folder);
	clew_table_cleanup(&self->strays);
	CLEW_RELEASE(&self->doubtful);
	clew_bpf_destroy(self->bpf);
	clew_kallsyms_destroy(self->kernel_list);
	clew_side_queue_cleanup(&self->queue);
	clew_remote_memory_cleanup(&self->remote);
	clew_table_cleanup(&self->feed_by_event);
	CLEW_RELEASE(&self->feeds);
	CLEW_RELEASE(&self->next_samples);
	CLEW_RELEASE(&self->payload);
	CLEW_RELEASE(&sampler->metrics);
	clew_fd_cleanup(&sampler->ready_fd);
	free(self);
}

static struct clew_bpf_needs needs_of(const struct clew_record_request *request, bool filters_samples)
{
	struct clew_bpf_needs needs = { .ring_size = request->ring_size };
	needs.programs[filters_samples ? CLEW_BPF_ON_SHARED_SAMPLE : CLEW_BPF_ON_SAMPLE] =
		!request->omits_cpu;
	CLEW_EACH(trigger, &request->triggers)
		needs.programs[trigger->counter	     ? CLEW_BPF_ON_SAMPLE
			       : trigger->tracepoint ? CLEW_BPF_ON_TRACEPOINT
						     : CLEW_BPF_ON_PROBE] = true;
	needs.programs[CLEW_BPF_ON_SWITCH] = needs.programs[CLEW_BPF_ON_WAKING] = request->wants_off_cpu;
	needs.programs[CLEW_BPF_FIND_SLEEPERS] = request->wants_off_cpu && clew_request_attaches(request);
	needs.filters_tasks = filters_samples || request->wants_off_cpu ||
			      needs.programs[CLEW_BPF_ON_TRACEPOINT] || needs.programs[CLEW_BPF_ON_PROBE];
	needs.programs[CLEW_BPF_ON_FORK] = needs.filters_tasks && !clew_request_has_strangers(request);
	return needs;
}

static struct clew_error *start(struct clew_kernel_sampler *self, uint32_t child)
{
	const struct clew_record_request *request = self->request;
	CLEW_AUTO(error)
	struct clew_error *no_bpf =
		request->sampler == CLEW_SAMPLER_PERF
			? NULL
			: clew_bpf_load(needs_of(request, clew_kernel_choose_shared_cgroup(self)),
					&self->bpf);
	if (no_bpf && request->sampler == CLEW_SAMPLER_BPF)
		return clew_error_new("%s; it needs sudo, and Linux 5.17 or later with BTF", no_bpf->message);
	self->sampler.name = self->bpf ? "bpf" : "perf";
	CLEW_TRY(clew_kernel_describe_feeds(self));
	CLEW_TRY(clew_kernel_open(self, child));
	if (self->bpf) {
		self->sampler.kernel_names = clew_bpf_kernel_names(self->bpf);
	} else {
		clew_error_destroy(
			clew_kallsyms_open(NULL, &self->kernel_list)); // Kernel frames can do without names.
		self->sampler.kernel_names = clew_kernel_names_from_list(self->kernel_list);
	}
	if (!self->side.attr.enable_on_exec)
		clew_kernel_enable(self);
	if (self->bpf)
		clew_bpf_start(self->bpf);
	return NULL;
}

struct clew_error *clew_kernel_sampler_start(const struct clew_record_request *request, uint32_t child,
					     struct clew_sampler **ret)
{
	struct clew_kernel_sampler *self = CLEW_NEW(struct clew_kernel_sampler);
	self->sampler = (struct clew_sampler){ .ready_fd = epoll_create1(EPOLL_CLOEXEC),
					       .begin = begin,
					       .drain = drain,
					       .stop = stop,
					       .totals = totals,
					       .destroy = destroy };
	self->request = request;
	self->own_pid = (uint32_t)getpid();
	struct clew_error *error = start(self, child);
	if (error)
		destroy(&self->sampler);
	else
		*ret = &self->sampler;
	return error;
}
