/* Undoes nettrace_writer.c and aliases.c. */
#include <inttypes.h>

#include "formats/nettrace/extents.h"
#include "formats/nettrace/raw_stacks.h"
#include "formats/nettrace/readers.h"
#include "formats/numbers.h"

/** What is done with the events of a type. Metrics follow the last. */
enum role {
	ROLE_UNKNOWN,
	ROLE_IGNORED,
	ROLE_SYMBOL,
	ROLE_OWN,
	ROLE_FIRST_METRIC,
};

struct sample_type {
	struct clew_metric *metric;
	bool in_ticks, has_fields;
	bool keeps_fields; /**< They are laid out as in the files that were read before. */
	double period;
};

struct region {
	uint32_t module;
	bool is_code;
	uint64_t bias; /**< From an alias to a link-time address. */
};

/** What a frame's function is made from, once all symbols are known. */
struct frame_notes {
	uint64_t address, function_start, function_size;
	uint32_t module_alias;
};

struct own_reader {
	struct clew_import *import;
	struct clew_profile *profile;
	struct clew_stream *stream;
	struct clew_raw_stacks raw;
	uint32_t first_frame;
	CLEW_VECTOR(struct frame_notes) notes; /**< From the first frame. */
	CLEW_VECTOR(struct sample_type) sample_types;
	CLEW_VECTOR(struct region) regions;
	clew_extents region_ranges, symbols;
	clew_u32_vector functions; /**< The last of each name. */
	struct clew_table processes, files;
};

static uint32_t read_string(struct own_reader *reader, struct clew_reader *r)
{
	struct clew_string text = clew_read_text16(r);
	return clew_strings_add(&reader->profile->strings, text.text, text.length);
}

static uint32_t read_id(struct clew_reader *r)
{
	return (uint32_t)clew_read_uleb(r);
}

static double read_number(struct clew_reader *r)
{
	double number = clew_read_double(r);
	r->failed |= !clew_is_sane(number);
	return r->failed ? 0 : number;
}

static void read_format(struct own_reader *reader, struct clew_reader *r)
{
	uint64_t version = clew_read_uleb(r);
	if (version > OWN_FORMAT_VERSION)
		reader->stream->error = clew_error_new("it is a recording of format %" PRIu64
						       ", and this stackclew reads %d; use a newer one",
						       version, OWN_FORMAT_VERSION);
}

/** Whether the text is "name:t name:t", with the types that a recording's events have. */
static bool is_field_list(const char *text)
{
	for (const char *colon; (colon = strchr(text, ':')); text = colon + strlen(":t")) {
		if (!colon[1] || !strchr("vzqsb", colon[1]))
			return false;
	}
	return !*text;
}

static void read_metric(struct own_reader *reader, struct clew_reader *r)
{
	uint32_t index = clew_table_get(&reader->stream->type_ids, clew_read_uleb(r));
	const char *name = clew_profile_text(reader->profile, read_string(reader, r));
	uint32_t unit = read_id(r), flags = read_id(r);
	double period = read_number(r);
	uint32_t fields = clew_reader_left(r) ? read_string(reader, r) : 0;
	r->failed |= !index || unit > CLEW_UNIT_BYTES ||
		     !is_field_list(clew_profile_text(reader->profile, fields));
	if (r->failed)
		return;
	struct clew_event_type *type = reader->stream->types.items[index - 1];
	struct clew_metric *metric = clew_import_metric(reader->import, name, unit);
	metric->period = period;
	if (!metric->count)
		metric->fields = fields;
	metric->is_span |= flags & METRIC_IS_SPAN;
	metric->is_summed |= flags & METRIC_IS_SUMMED;
	bool is_switch =
		strcmp(type->provider, UNIVERSAL_EVENTS) == 0 && strcmp(type->name, UNIVERSAL_SWITCH) == 0;
	type->role = ROLE_FIRST_METRIC + (uint32_t)reader->sample_types.count;
	CLEW_PUSH(&reader->sample_types, { metric, is_switch, flags & METRIC_HAS_FIELDS,
					   fields && fields == metric->fields, period });
}

static void read_process(struct own_reader *reader, struct clew_reader *r)
{
	uint32_t id = read_id(r);
	struct clew_process process = { .pid = read_id(r) };
	process.name = read_string(reader, r);
	process.arguments = read_string(reader, r);
	process.container = clew_reader_left(r) ? read_string(reader, r) : 0;
	uint32_t known = clew_table_get(&reader->processes, id);
	if (known)
		reader->profile->processes.items[known] = process;
	else
		clew_table_set(&reader->processes, id, clew_profile_add_process(reader->profile, process));
}

static void read_thread(struct own_reader *reader, struct clew_reader *r)
{
	struct clew_stream_thread *row = &reader->stream->threads.items[reader->stream->event.thread];
	struct clew_thread thread = { clew_table_get(&reader->processes, read_id(r)), row->tid, 0 };
	thread.name = read_string(reader, r);
	if (row->role)
		reader->profile->threads.items[row->role] = thread;
	else
		row->role = clew_profile_add_thread(reader->profile, thread);
}

static void read_region(struct own_reader *reader, struct clew_reader *r)
{
	struct clew_extent range = { .start = clew_read_uleb(r), .value = (uint32_t)reader->regions.count };
	uint64_t size = clew_read_uleb(r);
	range.last = range.start + size - 1;
	struct region region = { .is_code = clew_read_uleb(r) };
	bool has_module = clew_read_uleb(r);
	struct clew_module module = { .path = read_string(reader, r) };
	module.build_id = read_string(reader, r);
	module.debug_link = read_string(reader, r);
	module.kind = read_id(r);
	module.start = clew_read_uleb(r);
	module.end = clew_read_uleb(r);
	module.file_offset = clew_read_uleb(r);
	r->failed |= module.kind > CLEW_MODULE_GENERATED;
	region.module = has_module ? clew_profile_module(reader->profile, module) : 0;
	region.bias = module.end - size - range.start;
	CLEW_PUSH(&reader->regions, region);
	CLEW_PUSH(&reader->region_ranges, range);
}

static void read_verdict(struct own_reader *reader, struct clew_reader *r)
{
	uint64_t address = clew_read_uleb(r);
	uint32_t frame = read_id(r);
	r->failed |= !clew_frame_is_broken(frame);
	if (!r->failed)
		clew_table_set(&reader->raw.frames, address, frame);
}

static void read_source_file(struct own_reader *reader, struct clew_reader *r)
{
	uint32_t id = read_id(r), path = read_string(reader, r);
	if (path)
		clew_table_set(&reader->files, id, path);
}

static void read_frame_records(struct own_reader *reader, struct clew_reader *payload)
{
	struct clew_reader records = clew_read_part(payload, clew_read_u16(payload)), *r = &records;
	for (uint64_t alias = 0, address = 0; clew_reader_left(r);) {
		uint32_t id = clew_raw_frame(&reader->raw, alias += clew_read_zigzag(r));
		unsigned items = clew_read_u8(r);
		r->failed |= id < reader->first_frame;
		if (r->failed)
			break;
		struct clew_frame *frame = &reader->profile->frames.items[id];
		struct frame_notes *notes = CLEW_AT(&reader->notes, id - reader->first_frame);
		frame->inlined = (items & FRAME_INLINED) != 0;
		if (items & FRAME_ADDRESS)
			notes->address = address += clew_read_zigzag(r);
		if (items & FRAME_LINE) {
			frame->file = clew_table_get(&reader->files, read_id(r));
			frame->line = read_id(r);
		}
		if (items & FRAME_FUNCTION_RANGE) {
			notes->function_start = notes->address - clew_read_zigzag(r);
			notes->function_size = clew_read_uleb(r);
		}
		if (items & FRAME_MODULE)
			notes->module_alias = read_id(r);
	}
	payload->failed |= r->failed;
}

static void read_outer_stack(struct own_reader *reader, struct clew_reader *r)
{
	size_t inner = clew_stream_stack(reader->stream, read_id(r));
	uint32_t outer = clew_raw_stack(&reader->raw, reader->stream, read_id(r));
	r->failed |= inner == CLEW_NO_STREAM_STACK || reader->stream->stack_roles.items[inner];
	if (!r->failed)
		clew_raw_intern(&reader->raw, reader->stream, inner, outer, 1);
}

static void read_provenance(struct own_reader *reader, struct clew_reader *r)
{
	struct clew_provenance *provenance = &reader->profile->provenance;
	provenance->sampler = read_string(reader, r);
	uint32_t flags = read_id(r);
	provenance->has_verdicts = flags & PROVENANCE_HAS_VERDICTS;
	provenance->guessed_verdicts = flags & PROVENANCE_GUESSED_VERDICTS;
	provenance->excludes_kernel = flags & PROVENANCE_EXCLUDES_KERNEL;
	provenance->lost_samples = clew_read_uleb(r);
	provenance->throttles = clew_read_uleb(r);
	provenance->charged_cpu_ms = read_number(r);
	provenance->start_unix_ns = (int64_t)clew_read_zigzag(r);
	provenance->duration_ms = read_number(r);
	provenance->cpu_count = read_id(r);
}

static void read_warning(struct own_reader *reader, struct clew_reader *r)
{
	clew_profile_warn(reader->profile, "%s", clew_profile_text(reader->profile, read_string(reader, r)));
}

static void (*const own_readers[])(struct own_reader *, struct clew_reader *) = {
	[OWN_FORMAT] = read_format,	      [OWN_METRIC] = read_metric,
	[OWN_PROCESS] = read_process,	      [OWN_THREAD] = read_thread,
	[OWN_REGION] = read_region,	      [OWN_VERDICT] = read_verdict,
	[OWN_SOURCE_FILE] = read_source_file, [OWN_FRAMES] = read_frame_records,
	[OWN_OUTER_STACK] = read_outer_stack, [OWN_PROVENANCE] = read_provenance,
	[OWN_WARNING] = read_warning,
};

static void read_symbol(struct own_reader *reader, struct clew_reader *r)
{
	clew_read_uleb(r); // Its id, and its mapping's.
	clew_read_uleb(r);
	struct clew_extent symbol = { .start = clew_read_uleb(r) };
	symbol.last = clew_read_uleb(r);
	struct clew_string name = clew_read_text16(r);
	name.length -= clew_symbol_is_padded(name) && name.text[name.length - 1] == ' ';
	symbol.value = clew_strings_add(&reader->profile->strings, name.text, name.length);
	CLEW_PUSH(&reader->symbols, symbol);
}

static void keep_payload(struct clew_metric *metric, struct clew_reader *r)
{
	size_t size = clew_reader_left(r);
	if (metric->payload_ends.count != metric->count || size > UINT32_MAX - metric->payloads.count)
		return;
	clew_put(&metric->payloads, clew_read_bytes(r, size), size);
	CLEW_PUSH(&metric->payload_ends, (uint32_t)metric->payloads.count);
}

static void read_sample(struct own_reader *reader, const struct sample_type *type, struct clew_reader *r)
{
	struct clew_stream *stream = reader->stream;
	uint64_t value = clew_read_leb128(r, false);
	double weight;
	if (type->has_fields)
		weight = clew_sample_weight(value, type->metric->unit == CLEW_UNIT_MILLISECONDS, 0);
	else
		weight = clew_reader_left(r) ? read_number(r)
					     : clew_sample_weight(value, type->in_ticks, type->period);
	if (type->keeps_fields)
		keep_payload(type->metric, r);
	clew_raw_add_sample(&reader->raw, stream, type->metric,
			    clew_stream_time(stream, stream->event.ticks - (type->in_ticks ? value : 0)),
			    weight, stream->threads.items[stream->event.thread].role);
}

static enum role role_of(const struct clew_event_type *type)
{
	if (strcmp(type->provider, OWN_PROVIDER) == 0 && type->id < CLEW_COUNT(own_readers) &&
	    own_readers[type->id])
		return ROLE_OWN;
	return strcmp(type->provider, UNIVERSAL_SYSTEM) == 0 && type->id == SYSTEM_SYMBOL ? ROLE_SYMBOL
											  : ROLE_IGNORED;
}

static void read_event(struct own_reader *reader, struct clew_event *event)
{
	struct clew_event_type *type = event->type;
	if (type->role == ROLE_UNKNOWN)
		type->role = role_of(type);
	if (type->role >= ROLE_FIRST_METRIC)
		read_sample(reader, &reader->sample_types.items[type->role - ROLE_FIRST_METRIC],
			    &event->payload);
	else if (type->role == ROLE_OWN)
		own_readers[type->id](reader, &event->payload);
	else if (type->role == ROLE_SYMBOL)
		read_symbol(reader, &event->payload);
	if (event->payload.failed)
		clew_stream_fail(reader->stream, "an event's fields are malformed");
}

static struct region region_at(const struct own_reader *reader, uint64_t alias)
{
	const struct clew_extent *range = clew_extents_find(&reader->region_ranges, 0, alias, 0);
	return range ? reader->regions.items[range->value] : (struct region){ 0 };
}

/** A function without a name has its start as its symbol. */
static bool is_named_by_start(const struct clew_profile *profile, const struct clew_function *function)
{
	const char *name = clew_profile_text(profile, function->name);
	char *end;
	return function->size && name[0] == '0' && name[1] == 'x' &&
	       strtoull(name, &end, 16) == function->start && !*end;
}

/** Most frames are in the function that last had their name. */
static uint32_t intern_function(struct own_reader *reader, struct clew_function function)
{
	uint32_t *last = CLEW_AT(&reader->functions, function.name);
	if (memcmp(&reader->profile->functions.items[*last], &function, sizeof(function)) == 0)
		return *last;
	if (is_named_by_start(reader->profile, &function))
		function.name = 0;
	return *last = clew_profile_function(reader->profile, function);
}

static void name_frame(struct own_reader *reader, struct clew_frame *frame, const struct frame_notes *notes)
{
	uint64_t alias = frame->address;
	struct region region = region_at(reader, alias);
	const struct clew_extent *symbol = clew_extents_find(&reader->symbols, 0, alias, 0);
	frame->address = region.is_code ? alias + region.bias : notes->address;
	struct clew_function function = {
		.module = notes->module_alias ? region_at(reader, notes->module_alias).module : region.module,
		.name = symbol ? symbol->value : 0,
		.start = symbol && region.is_code ? symbol->start + region.bias : notes->function_start,
		.size = symbol && region.is_code ? symbol->last - symbol->start + 1 : notes->function_size,
	};
	if (function.module || function.name || function.size)
		frame->function = intern_function(reader, function);
}

void clew_read_own_trace(struct clew_import *import, struct clew_stream *stream)
{
	struct clew_profile *profile = import->profile;
	struct own_reader reader = { import,
				     profile,
				     stream,
				     { .profile = profile },
				     .first_frame = (uint32_t)profile->frames.count };
	do
		read_event(&reader, &stream->event);
	while (clew_raw_next_event(&reader.raw, stream));

	clew_extents_sort(&reader.region_ranges);
	clew_extents_sort(&reader.symbols);
	for (size_t id = reader.first_frame; id < profile->frames.count; id++)
		name_frame(&reader, &profile->frames.items[id],
			   CLEW_AT(&reader.notes, id - reader.first_frame));

	clew_raw_stacks_cleanup(&reader.raw);
	CLEW_RELEASE(&reader.notes);
	CLEW_RELEASE(&reader.sample_types);
	CLEW_RELEASE(&reader.regions);
	CLEW_RELEASE(&reader.region_ranges);
	CLEW_RELEASE(&reader.symbols);
	CLEW_RELEASE(&reader.functions);
	clew_table_cleanup(&reader.processes);
	clew_table_cleanup(&reader.files);
}
