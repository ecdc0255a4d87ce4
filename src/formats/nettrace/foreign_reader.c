/* Keeps samples as raw addresses, and names them at the end, when all mappings and symbols are known. */
#include "formats/guess.h"
#include "formats/nettrace/code_map.h"
#include "formats/nettrace/raw_stacks.h"
#include "formats/nettrace/readers.h"

enum value_kind {
	VALUE_NONE, /**< Each sample weighs 1. */
	VALUE_WEIGHT,
	VALUE_WAIT, /**< In ticks. */
};

/** What is done with the events of a type. A metric is in the raw profile. */
struct handler {
	clew_code_event_reader *read_code_event;
	struct clew_metric *metric;
	enum value_kind value_kind;
};

struct foreign_reader {
	struct clew_import *import;
	struct clew_stream *stream;
	struct clew_code_map *code;
	struct clew_raw_stacks raw; /**< In a profile of its own, whose threads are the stream's. */
	CLEW_VECTOR(struct handler) handlers;
	struct clew_table frames, stacks; /**< By epoch and raw id. */
	struct clew_table threads;	  /**< By process and tid. */
	clew_u32_vector path;
	bool has_native_samples;
	clew_metric_list guessed;
};

static struct handler universal_handler(const struct foreign_reader *reader, const char *name)
{
	struct clew_import raw = { reader->raw.profile, reader->import->input, .path = reader->import->path };
	const struct clew_universal_metric *known = clew_universal_metrics;
	while (known->event && strcmp(known->event, name) != 0)
		known++;
	struct clew_metric *metric =
		clew_import_metric(&raw, known->event ? known->metric : name, known->unit);
	metric->is_span = strcmp(name, UNIVERSAL_SWITCH) == 0;
	return (struct handler){ .metric = metric, metric->is_span ? VALUE_WAIT : VALUE_WEIGHT };
}

static struct handler handler_of(struct foreign_reader *reader, const struct clew_event_type *type)
{
	if (strcmp(type->provider, UNIVERSAL_EVENTS) == 0) {
		reader->has_native_samples = true;
		return universal_handler(reader, type->name);
	}
	if (strcmp(type->provider, DOTNET_SAMPLER) == 0 && type->id == DOTNET_SAMPLE)
		return (struct handler){ .metric = clew_profile_metric(reader->raw.profile, "cpu",
								       CLEW_UNIT_COUNT) };
	return (struct handler){ .read_code_event = clew_code_map_reader(type) };
}

static void read_event(struct foreign_reader *reader, struct clew_event *event)
{
	struct clew_stream *stream = reader->stream;
	if (!event->type->role) {
		CLEW_PUSH(&reader->handlers, handler_of(reader, event->type));
		event->type->role = (uint32_t)reader->handlers.count;
	}
	const struct handler *handler = &reader->handlers.items[event->type->role - 1];
	double time = clew_stream_time(stream, event->ticks);
	if (handler->read_code_event) {
		handler->read_code_event(reader->code, stream->threads.items[event->thread].pid, time,
					 &event->payload);
	} else if (handler->metric) {
		double value =
			handler->value_kind == VALUE_NONE ? 1 : (double)clew_read_uleb(&event->payload);
		clew_raw_add_sample(&reader->raw, stream, handler->metric, time,
				    handler->value_kind == VALUE_WAIT ? value / stream->ticks_per_ms : value,
				    event->thread);
	}
	if (event->payload.failed)
		clew_stream_fail(stream, "an event's fields are malformed");
}

static uint32_t named_frame(struct foreign_reader *reader, uint32_t epoch, uint32_t raw_frame)
{
	uint64_t key = clew_pair(epoch, raw_frame);
	struct clew_slot *slot = clew_table_probe(&reader->frames, key);
	if (slot->value)
		return slot->value;
	uint64_t address = reader->raw.profile->frames.items[raw_frame].address;
	return clew_table_fill(&reader->frames, slot, key, clew_code_map_frame(reader->code, epoch, address));
}

static uint32_t named_stack(struct foreign_reader *reader, uint32_t epoch, uint32_t raw_stack)
{
	const struct clew_stack *raw_stacks = reader->raw.profile->stacks.items;
	uint32_t stack = 0;
	for (; raw_stack && !(stack = clew_table_get(&reader->stacks, clew_pair(epoch, raw_stack)));
	     raw_stack = raw_stacks[raw_stack].parent)
		CLEW_PUSH(&reader->path, raw_stack);
	while (reader->path.count) {
		raw_stack = reader->path.items[--reader->path.count];
		stack = clew_profile_stack(reader->import->profile, stack,
					   named_frame(reader, epoch, raw_stacks[raw_stack].frame));
		clew_table_set(&reader->stacks, clew_pair(epoch, raw_stack), stack);
	}
	return stack;
}

static uint32_t named_thread(struct foreign_reader *reader, uint32_t process,
			     const struct clew_stream_thread *row)
{
	struct clew_profile *profile = reader->import->profile;
	struct clew_thread thread = { process, row->tid, clew_profile_string(profile, row->name) };
	return clew_intern_thread(profile, &reader->threads, thread);
}

static void add_samples(struct foreign_reader *reader, const struct clew_metric *raw)
{
	const char *name = clew_profile_text(reader->raw.profile, raw->name);
	struct clew_metric *metric = clew_import_metric(reader->import, name, raw->unit);
	metric->is_span |= raw->is_span;
	// The format stamps a wait with its end, but record-trace with its start.
	bool is_stamped_at_end = raw->is_span && !clew_code_map_is_from_record_trace(reader->code);
	for (size_t i = 0; i < raw->count; i++) {
		const struct clew_stream_thread *row = &reader->stream->threads.items[raw->threads[i]];
		double time = raw->times[i] - (is_stamped_at_end ? raw->weights[i] : 0);
		struct clew_epoch epoch = clew_code_map_epoch(reader->code, row->pid, time);
		clew_metric_add(metric, time, raw->weights[i], named_stack(reader, epoch.id, raw->stacks[i]),
				named_thread(reader, epoch.process, row));
	}
	if (reader->has_native_samples)
		CLEW_PUSH(&reader->guessed, metric);
}

void clew_read_foreign_trace(struct clew_import *import, struct clew_stream *stream)
{
	CLEW_AUTO(profile) struct clew_profile *raw = clew_profile_create();
	CLEW_AUTO(code_map) struct clew_code_map *code = clew_code_map_create(import->profile);
	struct foreign_reader reader = { import, stream, code, .raw.profile = raw };
	do
		read_event(&reader, &stream->event);
	while (clew_raw_next_event(&reader.raw, stream));

	CLEW_EACH(thread, &stream->threads)
		clew_code_map_add_pid(code, thread->pid);
	clew_code_map_seal(code);
	const struct clew_metric *cpu = clew_profile_find_metric(raw, "cpu");
	if (cpu)
		add_samples(&reader, cpu); // First, so that it is the default.
	CLEW_EACH(metric, &raw->metrics) {
		if (*metric != cpu)
			add_samples(&reader, *metric);
	}
	clew_guess_verdicts(import->profile, &reader.guessed);
	import->profile->provenance.lost_samples = stream->lost_events;

	clew_raw_stacks_cleanup(&reader.raw);
	CLEW_RELEASE(&reader.handlers);
	CLEW_RELEASE(&reader.guessed);
	CLEW_RELEASE(&reader.path);
	clew_table_cleanup(&reader.frames);
	clew_table_cleanup(&reader.stacks);
	clew_table_cleanup(&reader.threads);
}
