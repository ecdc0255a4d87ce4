/* perf.data, through the pipeline of a live recording. */
#include <math.h>
#include <pthread.h>
#include <sys/utsname.h>

#include "base/units.h"
#include "formats/formats.h"
#include "formats/guess.h"
#include "formats/perf_data/order.h"
#include "formats/perf_data/origin.h"
#include "formats/perf_metrics.h"
#include "support/text.h"

enum {
	LEAST_BATCH = 256, /**< Samples. */
	LARGEST_BATCH = 64 * LEAST_BATCH,
	RECORD_CALLCHAIN_DEFERRED = 22, /**< Newer than many kernels' headers. */
};

struct event_state {
	struct clew_perf_metric weights;
	uint16_t metric_index;
	double fixed_period; /**< For samples that hold none. */
};

struct reader {
	struct clew_import *import;
	struct clew_perf_header header;
	struct clew_perf_origin *origin;
	struct clew_trace *trace;
	struct clew_namer *namer; /**< From the first sample. */
	/* A second thread names one batch, and has the profile, while the next is unwound. */
	pthread_t naming;
	bool is_naming;
	struct clew_batch named_batch;
	size_t waiting_samples;

	uint16_t machine;
	CLEW_VECTOR(struct event_state) events;
	struct clew_table metric_names;
	CLEW_VECTOR(uint64_t) last_counts;
	struct clew_table counters; /**< To indexes of those, plus one. */
	uint64_t throttles, start_ns, end_ns;
	uint64_t lost_from_rings, lost_by_events; /**< Newer perf tells of each loss in both ways. */
};

static struct clew_error *find_machine(struct reader *reader)
{
	static const struct {
		const char *start;
		uint16_t machine;
	} machines[] = {
		{ "x86_64", CLEW_EM_X86_64 }, { "i686", CLEW_EM_386 },	      { "i586", CLEW_EM_386 },
		{ "i386", CLEW_EM_386 },      { "aarch64", CLEW_EM_AARCH64 }, { "arm64", CLEW_EM_AARCH64 },
		{ "arm", CLEW_EM_ARM },
	};
	struct utsname own = { 0 };
	uname(&own);
	const char *name = reader->header.architecture ? reader->header.architecture : own.machine;
	for (size_t i = 0; i < CLEW_COUNT(machines); i++) {
		reader->machine = machines[i].machine;
		if (clew_starts_with(name, machines[i].start))
			return NULL;
	}
	return clew_error_new(
		"it was recorded on %s, whose stacks stackclew cannot unwind; give it the output of 'perf script'",
		name);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool has_stack_copies(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_REGS_USER && attr->sample_type & PERF_SAMPLE_STACK_USER;
}

static void add_metric(struct reader *reader, size_t index)
{
	const struct clew_perf_data_event *event = &reader->header.events.items[index];
	const struct perf_event_attr *attr = &event->attr;
	struct event_state *state = CLEW_AT(&reader->events, index);
	bool is_clock =
		is_software(attr, PERF_COUNT_SW_CPU_CLOCK) || is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
	if (!attr->freq)
		state->fixed_period = (double)attr->sample_period;
	else if (is_clock && attr->sample_freq)
		state->fixed_period = floor(CLEW_NS_PER_SECOND / (double)attr->sample_freq);
	CLEW_AUTO(free) char *numbered = clew_format("event-%zu", index + 1);
	const char *name = *event->name ? event->name : is_clock ? "cpu-clock" : numbered;
	bool has_periods =
		state->fixed_period > 0 || attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
	struct clew_perf_event_kind kind = { name, is_clock && has_periods, state->fixed_period };
	state->weights = clew_perf_metric(reader->import, &reader->metric_names, kind);
	struct clew_profile *profile = reader->import->profile;
	while (profile->metrics.items[state->metric_index] != state->weights.metric)
		state->metric_index++;
	profile->provenance.excludes_kernel |= attr->exclude_kernel;
	profile->provenance.has_verdicts |= has_stack_copies(attr);
}

static struct clew_error *start_sampling(struct reader *reader, uint64_t time_ns)
{

	for (size_t i = 0; i < reader->header.events.count && !reader->import->input->error; i++) {
		// That one only brings the records of mappings and threads.
		if (!is_software(&reader->header.events.items[i].attr, PERF_COUNT_SW_DUMMY))
			add_metric(reader, i);
	}
	reader->start_ns = time_ns;
	reader->namer = clew_namer_create(reader->import->profile, time_ns,
					  clew_perf_origin_kernel_names(reader->origin));
	return find_machine(reader);
}

static void *name_batch(void *context)
{
	struct reader *reader = context;
	clew_namer_add(reader->namer, &reader->named_batch);
	clew_batch_cleanup(&reader->named_batch);
	return NULL;
}

static void await_naming(struct reader *reader)
{
	if (reader->is_naming)
		pthread_join(reader->naming, NULL);
	reader->is_naming = false;
}

static void offer_batch(struct reader *reader)
{
	if (reader->waiting_samples >= LARGEST_BATCH)
		await_naming(reader);
	if (reader->is_naming && pthread_tryjoin_np(reader->naming, NULL))
		return;
	reader->waiting_samples = 0;
	reader->named_batch = clew_trace_take(reader->trace);
	reader->is_naming = pthread_create(&reader->naming, NULL, name_batch, reader) == 0;
	if (!reader->is_naming)
		name_batch(reader);
}

/** Without a copy of the stack there is the kernel's call chain, or else only the pc. */
static void use_given_frames(const struct reader *reader, const struct perf_event_attr *attr, bool in_kernel,
			     struct clew_perf_sample *parsed)
{
	struct clew_sample *sample = &parsed->sample;
	bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
	if (in_kernel && !sample->kernel_count) {
		sample->kernel_frames = &parsed->ip;
		sample->kernel_count = 1;
	}
	if (has_stack_copies(attr))
		return;
	if (!in_kernel && !sample->user_count) {
		sample->user_frames = &parsed->ip;
		sample->user_count = 1;
	}
	sample->is_unwound = sample->user_count || !has_chain || attr->exclude_callchain_user;
	sample->arch = sample->is_unwound ? clew_arch_find(reader->machine) : NULL;
}

static void add_sample(struct reader *reader, size_t event, uint64_t period, struct clew_sample *sample)
{
	const struct event_state *state = CLEW_AT(&reader->events, event);
	if (!state->weights.metric)
		return;
	sample->metric = state->metric_index;
	sample->weight = clew_perf_weight(&state->weights, period ? (double)period : state->fixed_period);
	clew_trace_sample(reader->trace, sample);
	reader->end_ns = CLEW_MAX(reader->end_ns, sample->time_ns);
	if (++reader->waiting_samples % LEAST_BATCH == 0)
		offer_batch(reader);
}

/** With ":S", a sample has the counts of its whole group. Each weighs its growth since the last. */
static void add_group_samples(struct reader *reader, const struct perf_event_attr *attr,
			      struct clew_perf_sample *parsed)
{
	for (size_t i = 0; i < parsed->counter_count; i++) {
		struct clew_perf_counter counter = clew_perf_counter(attr, parsed, i);
		// An inherited event has one id for all threads, and a count for each.
		uint64_t key[] = { counter.id, attr->inherit ? parsed->sample.tid : 0 },
			 hash = clew_hash(key, sizeof(key));
		struct clew_slot *slot = clew_table_probe(&reader->counters, hash);
		if (!slot->value)
			clew_table_fill(&reader->counters, slot, hash,
					(uint32_t)reader->last_counts.count + 1);
		uint64_t *last = CLEW_AT(&reader->last_counts, slot->value - 1);
		uint32_t event = clew_table_get(&reader->header.event_ids, counter.id);
		if (event && counter.value > *last)
			add_sample(reader, event - 1, counter.value - *last, &parsed->sample);
		*last = counter.value;
	}
}

static struct clew_error *read_sample(struct reader *reader, size_t event, struct clew_bytes record)
{
	const struct perf_event_attr *attr = &reader->header.events.items[event].attr;
	if (!reader->namer)
		CLEW_TRY(start_sampling(reader, clew_perf_record_time(attr, record)));
	struct clew_perf_sample parsed;
	if (!clew_perf_read_sample(attr, reader->machine, record, &parsed))
		return clew_error_new("a sample is shorter than its fields; the file is damaged");
	use_given_frames(reader, attr, clew_perf_is_from_kernel(record), &parsed);
	if (parsed.counter_count && attr->read_format & PERF_FORMAT_ID)
		add_group_samples(reader, attr, &parsed);
	else
		add_sample(reader, event, parsed.period, &parsed.sample);
	return NULL;
}

static void read_mapping(struct reader *reader, struct clew_bytes record)
{
	struct clew_mapping mapping;
	if (!clew_perf_read_mapping(record, &mapping))
		return;
	if (clew_perf_is_from_kernel(record)) {
		await_naming(reader);
		clew_perf_origin_map_kernel(reader->origin, &mapping);
	} else {
		clew_perf_origin_complete(reader->origin, &mapping);
		clew_trace_map(reader->trace, &mapping);
	}
}

/** perf makes up a fork for each thread that ran before it began. Its name and mappings follow. */
static void read_fork(struct reader *reader, struct clew_bytes record)
{
	struct clew_reader r = clew_reader_at(record, sizeof(struct perf_event_header));
	uint32_t pid = clew_read_u32(&r);
	clew_read_u32(&r); // The parent.
	if (!(((const struct perf_event_header *)(const void *)record.data)->misc &
	      PERF_RECORD_MISC_FORK_EXEC))
		clew_perf_apply_record(reader->trace, record);
	else if (clew_read_u32(&r) == pid)
		clew_trace_exec(reader->trace, pid, "");
}

static struct clew_error *read_record(void *context, size_t event, struct clew_bytes record)
{
	struct reader *reader = context;
	struct clew_reader r = clew_reader_at(record, sizeof(struct perf_event_header));
	switch (clew_load_u32(record.data)) {
	case PERF_RECORD_SAMPLE:
		return read_sample(reader, event, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mapping(reader, record);
		break;
	case PERF_RECORD_FORK:
		read_fork(reader, record);
		break;
	case PERF_RECORD_LOST:
		clew_read_u64(&r); // The event.
		reader->lost_from_rings += clew_read_u64(&r);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		reader->lost_by_events += clew_read_u64(&r);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		return clew_error_new(
			"its call chains are deferred; give stackclew the output of 'perf script'");
	case PERF_RECORD_THROTTLE:
		reader->throttles++;
		break;
	default:
		clew_perf_apply_record(reader->trace, record);
	}
	return NULL;
}

static void finish(struct reader *reader)
{
	struct clew_profile *profile = reader->import->profile;
	reader->named_batch = clew_trace_take(reader->trace);
	name_batch(reader);
	clew_namer_finish(reader->namer);
	CLEW_AUTO(vector) clew_metric_list guessed = { 0 };
	for (size_t i = 0; i < reader->events.count; i++) {
		const struct perf_event_attr *attr = &reader->header.events.items[i].attr;
		const struct clew_perf_metric *weights = &reader->events.items[i].weights;
		if (weights->metric && attr->sample_type & PERF_SAMPLE_CALLCHAIN && !has_stack_copies(attr))
			CLEW_PUSH(&guessed, weights->metric);
	}
	clew_guess_verdicts(profile, &guessed);
	profile->provenance.lost_samples = CLEW_MAX(reader->lost_from_rings, reader->lost_by_events);
	profile->provenance.duration_ms = (double)(reader->end_ns - reader->start_ns) / CLEW_NS_PER_MS;
	profile->provenance.throttles = reader->throttles;
	profile->provenance.cpu_count = reader->header.cpu_count;
}

static struct clew_error *read_all(struct reader *reader)
{
	CLEW_TRY(clew_perf_header_read(&reader->header, reader->import->input));
	CLEW_TRY(clew_perf_origin_create(&reader->header, reader->import, &reader->origin));
	reader->trace = clew_trace_create(
		(struct clew_trace_options){ .files = clew_perf_origin_files(reader->origin) });
	struct clew_error *error =
		clew_perf_each_record(&reader->header, reader->import, read_record, reader);
	struct clew_input *input = reader->import->input;
	if (!error && reader->header.file_end > input->offset)
		clew_input_discard(input, reader->header.file_end - input->offset);
	await_naming(reader);
	if (reader->header.is_cut)
		clew_import_warn_cut(reader->import);
	clew_perf_origin_warn(reader->origin);
	if (reader->namer)
		finish(reader);
	return error;
}

static struct clew_error *read_perf_data(struct clew_import *import)
{
	if (*clew_input_peek(import->input, 1).data != 'P')
		return clew_error_new(
			"it was recorded on a big-endian machine; give stackclew the output of 'perf script'");
	// The build ids and the names of events are at the end of a file, and are needed first.
	if (!clew_perf_is_piped(import->input))
		CLEW_TRY(clew_input_make_seekable(import->input));
	struct reader reader = { .import = import };
	struct clew_error *error = read_all(&reader);
	clew_namer_destroy(reader.namer);
	clew_trace_destroy(reader.trace);
	clew_perf_origin_destroy(reader.origin);
	clew_perf_header_cleanup(&reader.header);
	CLEW_RELEASE(&reader.events);
	CLEW_RELEASE(&reader.last_counts);
	clew_table_cleanup(&reader.counters);
	clew_table_cleanup(&reader.metric_names);
	return error;
}

const struct clew_format clew_format_perf_data = { "perf.data", clew_perf_data_recognise, read_perf_data,
						   .is_binary = true };
