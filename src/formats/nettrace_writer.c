#include "formats/nettrace_writer.h"

#include "formats/nettrace/aliases.h"
#include "formats/timeline.h"

enum {
	DEEPEST_STACK = 8190, /**< TraceEvent aborts on a deeper one. */
	/** Shown to TraceEvent for samples of no thread: it takes 0 for the idle process. */
	STAND_IN_ID = 1,
};

struct stack_state {
	uint32_t id : 31, is_split : 1;
	uint32_t mapped_process; /**< Plus one: it has the mappings of all frames from here to the root. */
};

struct process_state {
	uint32_t thread_index; /**< Of a thread to write its events on. 0 until it is written. */
	struct clew_process written;
};

struct thread_state {
	uint32_t index, written_name;
};

struct metric_state {
	uint32_t metadata;
	bool in_ticks; /**< Value is a duration, and the row has the time of its end. */
	double period;
};

struct clew_nettrace_writer {
	const struct clew_profile *profile;
	struct clew_encoder encoder;
	struct clew_aliases *aliases;
	CLEW_VECTOR(struct stack_state) stacks;
	CLEW_VECTOR(struct process_state) processes;
	CLEW_VECTOR(struct thread_state) threads;
	CLEW_VECTOR(struct metric_state) metrics;
	struct clew_table known_tids;
	clew_u32_vector addresses;
	uint64_t written_losses;
	size_t written_warnings;
};

struct clew_nettrace_writer *clew_nettrace_writer_create(const struct clew_profile *profile,
							 struct clew_output *output)
{
	struct clew_nettrace_writer *writer = CLEW_NEW(struct clew_nettrace_writer);
	writer->profile = profile;
	writer->encoder.output = output;
	writer->aliases = clew_aliases_create(profile, &writer->encoder);
	return writer;
}

void clew_nettrace_writer_destroy(struct clew_nettrace_writer *writer)
{
	if (!writer)
		return;
	clew_aliases_destroy(writer->aliases);
	clew_encoder_cleanup(&writer->encoder);
	CLEW_RELEASE(&writer->stacks);
	CLEW_RELEASE(&writer->processes);
	CLEW_RELEASE(&writer->threads);
	CLEW_RELEASE(&writer->metrics);
	CLEW_RELEASE(&writer->addresses);
	clew_table_cleanup(&writer->known_tids);
	free(writer);
}

static void put_string(struct clew_nettrace_writer *writer, uint32_t id)
{
	struct clew_string string = clew_strings_get(&writer->profile->strings, id);
	clew_encoder_text(&writer->encoder, string.text, string.length);
}

static void write_process(struct clew_nettrace_writer *writer, uint32_t id, unsigned system_event)
{
	struct clew_encoder *encoder = &writer->encoder;
	struct process_state *state = &writer->processes.items[id];
	state->written = writer->profile->processes.items[id];
	encoder->thread = state->thread_index;
	clew_encoder_number(encoder, id ? state->written.pid : STAND_IN_ID);
	put_string(writer, state->written.name);
	put_string(writer, 0);
	clew_encoder_system_event(encoder, system_event);
	if (!id)
		return;
	clew_encoder_number(encoder, id);
	clew_encoder_number(encoder, state->written.pid);
	put_string(writer, state->written.name);
	put_string(writer, state->written.arguments);
	put_string(writer, state->written.container);
	clew_encoder_own_event(encoder, OWN_PROCESS, 0);
}

static void write_thread_name(struct clew_nettrace_writer *writer, uint32_t id)
{
	const struct clew_thread *thread = &writer->profile->threads.items[id];
	struct thread_state *state = &writer->threads.items[id];
	state->written_name = thread->name;
	writer->encoder.thread = state->index;
	clew_encoder_number(&writer->encoder, thread->process);
	put_string(writer, thread->name);
	clew_encoder_own_event(&writer->encoder, OWN_THREAD, 0);
}

/**
 * After exec, TraceEvent leaves a thread id with the process in which it first saw it, until it sees that
 * id under another pid.
 */
static void retire_earlier_thread(struct clew_nettrace_writer *writer, uint32_t tid)
{
	if (clew_table_get(&writer->known_tids, tid)) {
		writer->encoder.thread = clew_encoder_thread(&writer->encoder, 0, tid, "");
		clew_encoder_own_event(&writer->encoder, OWN_RETIRED_THREAD, 0);
	}
	clew_table_set(&writer->known_tids, tid, true);
}

static void write_thread(struct clew_nettrace_writer *writer, uint32_t id)
{
	const struct clew_profile *profile = writer->profile;
	const struct clew_thread *thread = &profile->threads.items[id];
	uint32_t pid = thread->process ? profile->processes.items[thread->process].pid : STAND_IN_ID;
	uint32_t tid = id ? thread->tid : STAND_IN_ID;
	retire_earlier_thread(writer, tid);
	uint32_t index =
		clew_encoder_thread(&writer->encoder, pid, tid, clew_profile_text(profile, thread->name));
	writer->threads.items[id].index = index;
	struct process_state *process = CLEW_AT(&writer->processes, thread->process);
	if (!process->thread_index) {
		process->thread_index = index;
		write_process(writer, thread->process, SYSTEM_PROCESS_CREATE);
	}
	if (id)
		write_thread_name(writer, id);
}

static void write_new_names(struct clew_nettrace_writer *writer)
{
	for (uint32_t id = 1; id < writer->processes.count; id++) {
		const struct process_state *state = &writer->processes.items[id];
		const struct clew_process *process = &writer->profile->processes.items[id];
		if (state->thread_index && memcmp(&state->written, process, sizeof(*process)) != 0)
			write_process(writer, id, SYSTEM_EXISTING_PROCESS);
	}
	for (uint32_t id = 1; id < writer->threads.count; id++) {
		const struct thread_state *state = &writer->threads.items[id];
		if (state->index && state->written_name != writer->profile->threads.items[id].name)
			write_thread_name(writer, id);
	}
}

static void map_stack(struct clew_nettrace_writer *writer, uint32_t stack, uint32_t process)
{
	const struct clew_stack *stacks = writer->profile->stacks.items;
	for (; stack && writer->stacks.items[stack].mapped_process != process + 1;
	     stack = stacks[stack].parent) {
		writer->stacks.items[stack].mapped_process = process + 1;
		clew_aliases_map(writer->aliases,
				 clew_aliases_get(writer->aliases, stacks[stack].frame).region, process);
	}
}

/** Writes a stack that is too deep as several, each with a mark where the next one goes on. */
static uint32_t write_stack(struct clew_nettrace_writer *writer, uint32_t leaf)
{
	const struct clew_stack *stacks = writer->profile->stacks.items;
	if (!leaf || writer->stacks.items[leaf].id)
		return writer->stacks.items[leaf].id;
	uint32_t *addresses = writer->addresses.items, count = 0, outer = leaf;
	for (; outer && count < DEEPEST_STACK - 1; outer = stacks[outer].parent)
		addresses[count++] = clew_aliases_get(writer->aliases, stacks[outer].frame).address;
	if (outer)
		addresses[count++] = clew_aliases_get(writer->aliases, 0).address;
	uint32_t id = clew_encoder_stack(&writer->encoder, addresses, count);
	writer->stacks.items[leaf].id = id & INT32_MAX;
	writer->stacks.items[leaf].is_split = outer != 0;
	if (outer) {
		uint32_t outer_id = write_stack(writer, outer);
		clew_encoder_number(&writer->encoder, id);
		clew_encoder_number(&writer->encoder, outer_id);
		clew_encoder_own_event(&writer->encoder, OWN_OUTER_STACK, 0);
	}
	return id;
}

static void declare_metric(struct clew_nettrace_writer *writer, size_t index)
{
	const struct clew_metric *metric = writer->profile->metrics.items[index];
	struct metric_state *state = &writer->metrics.items[index];
	const char *name = clew_profile_text(writer->profile, metric->name), *colon = strchr(name, ':');
	CLEW_AUTO(free)
	char *fields = clew_format("Value:v %s", clew_profile_text(writer->profile, metric->fields));
	CLEW_AUTO(free) char *system = colon ? clew_format("%.*s", (int)(colon - name), name) : NULL;
	struct clew_event_schema schema = { colon ? system : OWN_SAMPLE_PROVIDER, (unsigned)index + 1,
					    colon ? colon + 1 : name, fields };
	for (const struct clew_universal_metric *known = clew_universal_metrics;
	     known->metric && !metric->fields; known++) {
		bool is_switch = strcmp(known->event, UNIVERSAL_SWITCH) == 0;
		if (strcmp(name, known->metric) != 0 || (is_switch && metric->unit != known->unit))
			continue;
		schema.provider = UNIVERSAL_EVENTS;
		schema.name = known->event;
		state->in_ticks = is_switch;
	}
	state->metadata = clew_encoder_metadata(&writer->encoder, &schema);
}

static void write_metric(struct clew_nettrace_writer *writer, size_t index)
{
	struct clew_encoder *encoder = &writer->encoder;
	const struct clew_metric *metric = writer->profile->metrics.items[index];
	struct metric_state *state = CLEW_AT(&writer->metrics, index);
	if (state->metadata && state->period == metric->period)
		return;
	state->period = metric->period;
	if (!state->metadata)
		declare_metric(writer, index);
	clew_encoder_number(encoder, state->metadata);
	put_string(writer, metric->name);
	clew_encoder_number(encoder, metric->unit);
	clew_encoder_number(encoder, (metric->is_span ? METRIC_IS_SPAN : 0U) |
					     (metric->is_summed ? METRIC_IS_SUMMED : 0U) |
					     (metric->fields ? METRIC_HAS_FIELDS : 0U));
	clew_encoder_double(encoder, metric->period);
	put_string(writer, metric->fields);
	clew_encoder_own_event(encoder, OWN_METRIC, 0);
}

static uint64_t row_ticks(const struct clew_nettrace_writer *writer, uint32_t index, size_t sample)
{
	const struct clew_metric *metric = writer->profile->metrics.items[index];
	uint64_t first = writer->encoder.first_tick;
	double ticks = metric->times[sample] * OWN_TICKS_PER_MS;
	ticks = CLEW_MAX(CLEW_MIN(ticks, 0x1p62), 1 - (double)first);
	uint64_t start = first + (uint64_t)(int64_t)(ticks + (ticks < 0 ? -0.5 : 0.5));
	return start +
	       (writer->metrics.items[index].in_ticks ? clew_sample_value(metric->weights[sample], true) : 0);
}

static void put_weight(struct clew_encoder *encoder, const struct metric_state *state, double weight)
{
	uint64_t value = clew_sample_value(weight, state->in_ticks);
	clew_encoder_number(encoder, value);
	if (clew_sample_weight(value, state->in_ticks, state->period) != weight)
		clew_encoder_double(encoder, weight);
}

static void put_weight_and_fields(struct clew_encoder *encoder, const struct clew_metric *metric,
				  size_t sample)
{
	double weight = metric->weights[sample];
	clew_encoder_number(
		encoder, weight > 0 ? clew_sample_value(weight, metric->unit == CLEW_UNIT_MILLISECONDS) : 0);
	if (sample >= metric->payload_ends.count)
		return;
	uint32_t start = sample ? metric->payload_ends.items[sample - 1] : 0,
		 size = metric->payload_ends.items[sample] - start;
	if (size)
		clew_put(&encoder->payload, metric->payloads.items + start,
			 CLEW_MIN(size, CLEW_ENCODER_LONGEST_TEXT));
}

static void write_sample(struct clew_nettrace_writer *writer, const struct clew_moment *moment)
{
	struct clew_encoder *encoder = &writer->encoder;
	const struct clew_metric *metric = writer->profile->metrics.items[moment->group];
	const struct metric_state *state = &writer->metrics.items[moment->group];
	uint32_t thread = metric->threads[moment->sample], stack = metric->stacks[moment->sample];
	uint32_t process = writer->profile->threads.items[thread].process;
	encoder->ticks = moment->key;
	if (!writer->threads.items[thread].index)
		write_thread(writer, thread);
	encoder->thread = writer->threads.items[thread].index;
	map_stack(writer, stack, process);
	uint32_t stack_id = write_stack(writer, stack);
	if (writer->stacks.items[stack].is_split)
		clew_aliases_map(writer->aliases, clew_aliases_get(writer->aliases, 0).region, process);

	if (metric->fields)
		put_weight_and_fields(encoder, metric, moment->sample);
	else
		put_weight(encoder, state, metric->weights[moment->sample]);
	clew_encoder_event(encoder, state->metadata, stack_id);
}

static void write_provenance(struct clew_nettrace_writer *writer)
{
	struct clew_encoder *encoder = &writer->encoder;
	const struct clew_provenance *provenance = &writer->profile->provenance;
	put_string(writer, provenance->sampler);
	clew_encoder_number(encoder,
			    (provenance->has_verdicts ? PROVENANCE_HAS_VERDICTS : 0U) |
				    (provenance->guessed_verdicts ? PROVENANCE_GUESSED_VERDICTS : 0U) |
				    (provenance->excludes_kernel ? PROVENANCE_EXCLUDES_KERNEL : 0U));
	clew_encoder_number(encoder, provenance->lost_samples);
	clew_encoder_number(encoder, provenance->throttles);
	clew_encoder_double(encoder, provenance->charged_cpu_ms);
	clew_put_zigzag(&encoder->payload, (uint64_t)provenance->start_unix_ns);
	clew_encoder_double(encoder, provenance->duration_ms);
	clew_encoder_number(encoder, provenance->cpu_count);
	clew_encoder_own_event(encoder, OWN_PROVENANCE, 0);
	while (writer->written_warnings < provenance->warnings.count) {
		put_string(writer, provenance->warnings.items[writer->written_warnings++]);
		clew_encoder_own_event(encoder, OWN_WARNING, 0);
	}
}

static void start_trace(struct clew_nettrace_writer *writer)
{
	clew_encoder_start(&writer->encoder, &writer->profile->provenance);
	clew_encoder_number(&writer->encoder, OWN_FORMAT_VERSION);
	clew_encoder_own_event(&writer->encoder, OWN_FORMAT, 0);
	CLEW_RESERVE(&writer->addresses, DEEPEST_STACK);
}

struct clew_error *clew_nettrace_writer_flush(struct clew_nettrace_writer *writer)
{
	const struct clew_profile *profile = writer->profile;
	struct clew_encoder *encoder = &writer->encoder;
	if (!encoder->thread_count)
		start_trace(writer);
	encoder->lost += (uint32_t)(profile->provenance.lost_samples - writer->written_losses);
	writer->written_losses = profile->provenance.lost_samples;
	CLEW_AT(&writer->stacks, profile->stacks.count - 1);
	CLEW_AT(&writer->threads, profile->threads.count - 1);

	CLEW_AUTO(vector) clew_timeline timeline = { 0 };
	for (uint32_t i = 0; i < profile->metrics.count; i++) {
		write_metric(writer, i);
		const struct clew_metric *metric = profile->metrics.items[i];
		for (uint32_t sample = 0; sample < metric->count; sample++)
			CLEW_PUSH(&timeline, { row_ticks(writer, i, sample), i, sample });
	}
	clew_timeline_sort(&timeline);
	CLEW_EACH(moment, &timeline)
		write_sample(writer, moment);

	CLEW_TRY(clew_aliases_flush(writer->aliases));
	write_new_names(writer);
	write_provenance(writer);
	clew_encoder_flush(encoder);
	return clew_output_flush(encoder->output);
}

void clew_nettrace_writer_forget_stacks(struct clew_nettrace_writer *writer)
{
	if (writer->encoder.thread_count)
		clew_encoder_forget_stacks(&writer->encoder);
	writer->stacks.count = 0;
}

struct clew_error *clew_nettrace_writer_finish(struct clew_nettrace_writer *writer)
{
	CLEW_TRY(clew_nettrace_writer_flush(writer));
	clew_aliases_finish(writer->aliases);
	clew_encoder_end(&writer->encoder);
	return clew_output_flush(writer->encoder.output);
}
