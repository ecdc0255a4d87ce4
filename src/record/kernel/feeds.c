/* From a request to the attributes of its perf events. */
#include "io/descriptor.h"
#include "record/kernel/state.h"
#include "trace/perf_records.h"

enum {
	LARGEST_STACK_COPY = 65528,
	SEMAPHORE_SHIFT = 32,
};

static void describe_side_events(struct clew_kernel_sampler *self)
{
	bool tells_switches = self->request->wants_off_cpu && !self->bpf;
	self->side.bpf_program = -1;
	self->side.attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME | (tells_switches ? PERF_SAMPLE_TID : 0),
		.inherit = 1,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.context_switch = tells_switches,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = tells_switches ? CLEW_SIDE_RING_SIZE / 16 : 1,
	};
}

static uint16_t add_metric(struct clew_kernel_sampler *self, struct clew_sampler_metric metric)
{
	CLEW_PUSH(&self->sampler.metrics, metric);
	return (uint16_t)(self->sampler.metrics.count - 1);
}

static void add_feed(struct clew_kernel_sampler *self, struct clew_feed feed, struct perf_event_attr attr)
{
	// The kernel reads a probe's path again for each heir, in the heir's memory, and fails the fork.
	attr.inherit = feed.kind != CLEW_FEED_PROBE;
	bool is_shared = feed.kind == CLEW_FEED_CPU && self->cgroup_folder;
	enum clew_bpf_program program = feed.kind == CLEW_FEED_TRACEPOINT ? CLEW_BPF_ON_TRACEPOINT
					: is_shared			  ? CLEW_BPF_ON_SHARED_SAMPLE
					: feed.kind == CLEW_FEED_PROBE	  ? CLEW_BPF_ON_PROBE
									  : CLEW_BPF_ON_SAMPLE;
	feed.events.bpf_program = self->bpf ? clew_bpf_program(self->bpf, program) : -1;
	if (!self->bpf) {
		attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
				   (feed.kind == CLEW_FEED_TRACEPOINT ? PERF_SAMPLE_RAW : 0);
		attr.sample_regs_user = clew_perf_register_mask(CLEW_OWN_MACHINE);
		attr.sample_stack_user = LARGEST_STACK_COPY;
		attr.watermark = 1; // At half of the ring.
		attr.exclude_callchain_user = 1;
	}
	feed.events.attr = attr;
	CLEW_PUSH(&self->feeds, feed);
}

static struct perf_event_attr every(uint64_t period, uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .type = type, .config = config, .sample_period = period };
}

static void add_cpu_feed(struct clew_kernel_sampler *self)
{
	unsigned frequency = self->request->frequency;
	struct clew_sampler_metric metric = clew_cpu_metric(frequency);
	struct perf_event_attr attr =
		every(1000000000 / frequency, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.exclude_idle = 1;
	if (self->request->counts_cycles)
		attr = (struct perf_event_attr){ .type = PERF_TYPE_HARDWARE,
						 .config = PERF_COUNT_HW_CPU_CYCLES,
						 .freq = 1,
						 .sample_freq = frequency };
	self->waits.cpu_metric = add_metric(self, metric);
	add_feed(self,
		 (struct clew_feed){ CLEW_FEED_CPU, .metric = self->waits.cpu_metric,
				     .weight = metric.period },
		 attr);
}

static void add_waits(struct clew_kernel_sampler *self)
{
	self->waits.metric = add_metric(
		self, (struct clew_sampler_metric){ "off-cpu", CLEW_UNIT_MILLISECONDS, .is_span = true });
	if (!self->bpf)
		add_feed(self, (struct clew_feed){ .kind = CLEW_FEED_WAIT_STACKS },
			 every(1, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES));
}

static struct clew_error *add_probe_feeds(struct clew_kernel_sampler *self, struct clew_feed feed)
{
	long type = clew_read_number_file("/sys/bus/event_source/devices/uprobe/type", -1);
	if (type < 0)
		return clew_error_new("event '%s': this kernel has no uprobes", feed.trigger->name);
	feed.kind = CLEW_FEED_PROBE;
	CLEW_EACH(site, &feed.trigger->sites) {
		struct perf_event_attr attr = every(1, (uint32_t)type, site->semaphore << SEMAPHORE_SHIFT);
		attr.uprobe_path = (uintptr_t)feed.trigger->path;
		attr.probe_offset = site->code;
		add_feed(self, feed, attr);
	}
	return NULL;
}

static struct clew_error *add_trigger(struct clew_kernel_sampler *self, const struct clew_trigger *trigger)
{
	struct clew_feed feed = { .trigger = trigger,
				  .weight = trigger->counter ? (double)trigger->period : 1 };
	if (trigger->unit == CLEW_UNIT_MILLISECONDS)
		feed.weight /= 1e6;
	feed.metric = add_metric(
		self, (struct clew_sampler_metric){
			      trigger->name, trigger->unit, .period = trigger->period > 1 ? feed.weight : 0,
			      .fields = trigger->tracepoint ? trigger->tracepoint->schema.items : NULL });
	if (trigger->path)
		return add_probe_feeds(self, feed);
	feed.kind = trigger->counter ? CLEW_FEED_COUNTER : CLEW_FEED_TRACEPOINT;
	add_feed(self, feed,
		 trigger->counter ? every(trigger->period, trigger->counter->type, trigger->counter->config)
				  : every(1, PERF_TYPE_TRACEPOINT, trigger->tracepoint->id));
	return NULL;
}

struct clew_error *clew_kernel_describe_feeds(struct clew_kernel_sampler *self)
{
	describe_side_events(self);
	if (!self->request->omits_cpu)
		add_cpu_feed(self);
	if (self->request->wants_off_cpu)
		add_waits(self);
	CLEW_EACH(trigger, &self->request->triggers)
		CLEW_TRY(add_trigger(self, trigger));
	return NULL;
}
