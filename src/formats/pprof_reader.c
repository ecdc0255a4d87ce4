#include <inttypes.h>

#include "base/reader.h"
#include "base/units.h"
#include "formats/id_map.h"
#include "formats/numbers.h"
#include "formats/pprof.h"
#include "io/lines.h"
#include "profile/stack_batch.h"
#include "support/text.h"
#include "symbols/demangle.h"

enum {
	PART_SIZE = 1 << 16,
	WIRE_TYPE_BITS = 3,
	LAST_FIELD = 15,
	/** A bit for each field of Profile that is a number. Field 13, the comments, may be either. */
	NUMBER_FIELDS = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 | 1 << 13 | 1 << 14 | 1 << 15,
	MESSAGE_FIELDS = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 11 | 1 << 13,
	FIELDS_TO_RECOGNISE = 3,
};

struct label {
	uint64_t key, text;
	int64_t number;
};

struct sample {
	uint32_t stack;	 /**< In the raw profile. */
	uint32_t labels; /**< The id of its struct label array, as a text. */
};

struct location {
	uint64_t mapping;
	size_t first_line, line_count;
	bool is_declared;
	size_t first_frame, frame_count; /**< Outermost first, once it is named. */
};

struct names {
	/** A function and its file, a file and its build id, or a type and its unit. */
	uint64_t name, detail;
	bool may_be_mangled;
};

/** Samples usually come before all that they refer to, so everything is named at the end. */
struct reader {
	struct clew_import *import;
	struct clew_profile *profile;
	struct clew_profile *raw; /**< Only for stacks, whose frames are indexes of locations. */
	struct clew_stack_batch batch;
	CLEW_VECTOR(struct sample) samples;
	CLEW_VECTOR(int64_t) values;
	size_t values_per_sample;
	CLEW_VECTOR(struct location) locations;
	CLEW_VECTOR(struct line {
		uint64_t function;
		uint32_t number;
	}) lines;
	CLEW_VECTOR(struct names) names, types;
	struct clew_id_map location_ids, function_ids, mapping_ids; /**< To indexes, plus one. */
	struct clew_strings label_sets;
	CLEW_VECTOR(struct label) labels;
	clew_u32_vector strings, frames;
	struct clew_table processes, threads;
	struct names period_type;
	int64_t period;
	uint64_t default_type;
	const char *fault;
};

/** Reads a field's header. Returns its number, and leaves @p r at the bytes whose count is @p size. */
static uint64_t read_field_header(struct clew_reader *r, bool *is_number, uint64_t *size)
{
	uint64_t tag = clew_read_uleb(r), value = clew_read_uleb(r), wire_type = tag % (1 << WIRE_TYPE_BITS);
	*is_number = wire_type == PROTOBUF_C_WIRE_TYPE_VARINT;
	*size = *is_number ? 0 : value;
	return *is_number || wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? tag >> WIRE_TYPE_BITS : 0;
}

/** The format has no signature, so the head must be fields of a Profile throughout. */
bool clew_pprof_recognise(struct clew_bytes head)
{
	size_t count = 0;
	for (struct clew_reader r = clew_reader_at(head, 0); clew_reader_left(&r);) {
		bool is_number;
		uint64_t size, field = read_field_header(&r, &is_number, &size);
		unsigned allowed = is_number ? NUMBER_FIELDS : MESSAGE_FIELDS | 1 << LAST_FIELD;
		if (!r.failed && (field > LAST_FIELD || !(allowed >> field & 1)))
			return false;
		count += clew_read_bytes(&r, size) != NULL;
	}
	return count >= FIELDS_TO_RECOGNISE;
}

static uint32_t location_index(struct reader *reader, uint64_t id)
{
	uint32_t number = clew_id_map_get(&reader->location_ids, id);
	if (!number) {
		CLEW_PUSH(&reader->locations, { 0 });
		clew_id_map_set(&reader->location_ids, id, number = (uint32_t)reader->locations.count);
	}
	return number - 1;
}

static void keep_sample(struct reader *reader, const Pprof__Sample *sample)
{
	if (reader->samples.count && sample->n_value != reader->values_per_sample) {
		reader->fault = "samples differ in their number of values";
		return;
	}
	reader->values_per_sample = sample->n_value;
	for (size_t i = 0; i < sample->n_value; i++)
		CLEW_PUSH(&reader->values, sample->value[i]);
	uint32_t *locations = clew_stack_batch_add(&reader->batch, 0, sample->n_location_id);
	for (size_t i = 0; i < sample->n_location_id; i++)
		locations[i] = location_index(reader, sample->location_id[i]);
	reader->labels.count = 0;
	for (size_t i = 0; i < sample->n_label; i++)
		CLEW_PUSH(&reader->labels,
			  { sample->label[i]->key, sample->label[i]->str, sample->label[i]->num });
	CLEW_PUSH(&reader->samples,
		  { 0, clew_strings_add(&reader->label_sets, (const char *)reader->labels.items,
					reader->labels.count * sizeof(struct label)) });
}

static void keep_samples(struct reader *reader, Pprof__Sample *const *samples, size_t count)
{
	size_t first = reader->samples.count;
	for (size_t i = 0; i < count; i++)
		keep_sample(reader, samples[i]);
	clew_stack_batch_run(&reader->batch, reader->raw);
	CLEW_EACH(added, &reader->batch.stacks)
		reader->samples.items[first++].stack = added->stack;
	clew_stack_batch_clear(&reader->batch);
}

static void keep_location(struct reader *reader, const Pprof__Location *location)
{
	uint32_t index = location_index(reader, location->id);
	reader->locations.items[index] = (struct location){ location->mapping_id, reader->lines.count,
							    location->n_line, .is_declared = true };
	for (size_t i = 0; i < location->n_line; i++)
		CLEW_PUSH(&reader->lines,
			  { location->line[i]->function_id, clew_to_u32((double)location->line[i]->line) });
}

static void keep_names(struct reader *reader, struct clew_id_map *ids, uint64_t id, struct names names)
{
	CLEW_PUSH(&reader->names, names);
	clew_id_map_set(ids, id, (uint32_t)reader->names.count);
}

static void keep_part(struct reader *reader, const Pprof__Profile *part)
{
	for (size_t i = 0; i < part->n_sample_type; i++)
		CLEW_PUSH(&reader->types,
			  { part->sample_type[i]->type, .detail = part->sample_type[i]->unit });
	for (size_t i = 0; i < part->n_sample; i += CLEW_GOOD_STACK_BATCH)
		keep_samples(reader, part->sample + i, CLEW_MIN(part->n_sample - i, CLEW_GOOD_STACK_BATCH));
	for (size_t i = 0; i < part->n_location; i++)
		keep_location(reader, part->location[i]);
	for (size_t i = 0; i < part->n_mapping; i++) {
		const Pprof__Mapping *mapping = part->mapping[i];
		keep_names(reader, &reader->mapping_ids, mapping->id,
			   (struct names){ mapping->filename, .detail = mapping->build_id });
	}
	for (size_t i = 0; i < part->n_function; i++) {
		const Pprof__Function *function = part->function[i];
		keep_names(reader, &reader->function_ids, function->id,
			   (struct names){ function->name ? function->name : function->system_name,
					   function->filename,
					   !function->name || function->name == function->system_name });
	}
	for (size_t i = 0; i < part->n_string_table; i++)
		CLEW_PUSH(&reader->strings, clew_strings_add(&reader->profile->strings,
							     (const char *)part->string_table[i].data,
							     part->string_table[i].len));
	if (part->period_type)
		reader->period_type =
			(struct names){ part->period_type->type, .detail = part->period_type->unit };
	reader->period = part->period ? part->period : reader->period;
	reader->default_type = part->default_sample_type ? part->default_sample_type : reader->default_type;
	struct clew_provenance *provenance = &reader->profile->provenance;
	provenance->start_unix_ns = part->time_nanos ? part->time_nanos : provenance->start_unix_ns;
	provenance->duration_ms =
		CLEW_MAX(provenance->duration_ms, (double)part->duration_nanos / CLEW_NS_PER_MS);
}

/** The next whole fields of the file: about PART_SIZE bytes, or one larger field. */
static struct clew_bytes next_part(struct clew_input *input)
{
	for (size_t wanted = PART_SIZE;; wanted *= 2) {
		struct clew_bytes bytes = clew_input_peek(input, wanted);
		struct clew_reader r = clew_reader_at(bytes, 0);
		size_t whole = 0;
		for (bool is_number; whole < PART_SIZE; whole = r.pos) {
			uint64_t size;
			if (!read_field_header(&r, &is_number, &size) && !r.failed)
				return bytes; // For the library to refuse.
			if (!clew_read_bytes(&r, size))
				break;
		}
		if (whole || input->has_ended)
			return (struct clew_bytes){ bytes.data, whole };
	}
}

static void *allocate(void *arena, size_t size)
{
	return clew_arena_allocate(arena, size);
}

static void free_nothing(void *arena CLEW_UNUSED, void *memory CLEW_UNUSED)
{
}

static struct clew_error *read_parts(struct reader *reader)
{
	struct clew_input *input = reader->import->input;
	for (struct clew_bytes bytes; (bytes = next_part(input)).size; clew_input_skip(input, bytes.size)) {
		CLEW_AUTO(arena) struct clew_arena arena = { 0 };
		Pprof__Profile *part = pprof__profile__unpack(
			&(ProtobufCAllocator){ allocate, free_nothing, &arena }, bytes.size, bytes.data);
		if (part)
			keep_part(reader, part);
		if (!part || reader->fault)
			return clew_error_new("after offset %" PRIu64 ": %s; the file is damaged",
					      input->offset, part ? reader->fault : "a message is malformed");
	}
	if (clew_input_peek(input, 1).size || input->is_cut || !reader->strings.count)
		clew_import_warn_cut(reader->import);
	return NULL;
}

static uint32_t string_at(struct reader *reader, uint64_t index)
{
	if (index < reader->strings.count)
		return reader->strings.items[index];
	reader->fault = "a text is not in the string table";
	return 0;
}

static struct clew_string text_at(struct reader *reader, uint64_t index)
{
	return clew_strings_get(&reader->profile->strings, string_at(reader, index));
}

static struct names names_of(struct reader *reader, const struct clew_id_map *ids, uint64_t id)
{
	uint32_t index = clew_id_map_get(ids, id);
	if (!index && id)
		reader->fault = "a location has a function or mapping that is not declared";
	return index ? reader->names.items[index - 1] : (struct names){ 0 };
}

/** Writers may leave it to pprof to demangle C++ and Rust. */
static uint32_t function_name(struct reader *reader, struct names names)
{
	const char *name = text_at(reader, names.name).text;
	if (!names.may_be_mangled || !(clew_starts_with(name, "_Z") || clew_starts_with(name, "_R")))
		return string_at(reader, names.name);
	CLEW_AUTO(vector) clew_buffer readable = { 0 };
	clew_put_demangled(&readable, name);
	return clew_strings_add(&reader->profile->strings, readable.items, readable.count);
}

static void name_location(struct reader *reader, struct location *location)
{
	struct clew_profile *profile = reader->profile;
	if (!location->is_declared)
		reader->fault = "a sample has a location that is not declared";
	struct names mapping = names_of(reader, &reader->mapping_ids, location->mapping);
	struct clew_module module = { string_at(reader, mapping.name),
				      .build_id = string_at(reader, mapping.detail) };
	struct clew_function function = { .module = module.path ? clew_profile_module(profile, module) : 0 };
	location->first_frame = reader->frames.count;
	location->frame_count = CLEW_MAX(location->line_count, 1);
	for (size_t i = location->frame_count; i--;) {
		struct line line = location->line_count ? reader->lines.items[location->first_line + i]
							: (struct line){ 0 };
		struct names names = names_of(reader, &reader->function_ids, line.function);
		function.name = function_name(reader, names);
		struct clew_frame frame = { clew_profile_function(profile, function),
					    string_at(reader, names.detail), line.number,
					    .inlined = i + 1 < location->frame_count };
		CLEW_PUSH(&reader->frames, clew_profile_frame(profile, frame));
	}
}

static uint32_t *name_stacks(struct reader *reader)
{
	uint32_t *stacks = CLEW_NEW_ARRAY(uint32_t, reader->raw->stacks.count);
	for (size_t id = 1; id < reader->raw->stacks.count; id++) {
		struct clew_stack raw = reader->raw->stacks.items[id];
		struct location *location = &reader->locations.items[raw.frame];
		if (!location->frame_count)
			name_location(reader, location);
		stacks[id] = stacks[raw.parent];
		for (size_t i = 0; i < location->frame_count; i++)
			stacks[id] = clew_profile_stack(reader->profile, stacks[id],
							reader->frames.items[location->first_frame + i]);
	}
	return stacks;
}

static uint32_t thread_of(struct reader *reader, struct clew_string label_set)
{
	struct clew_process process = { 0 };
	struct clew_thread thread = { 0 };
	for (size_t at = 0; at < label_set.length; at += sizeof(struct label)) {
		struct label label;
		memcpy(&label, label_set.text + at, sizeof(label));
		struct clew_string key = text_at(reader, label.key);
		if (clew_string_is(key, CLEW_PPROF_PROCESS))
			process.name = string_at(reader, label.text);
		else if (clew_string_is(key, CLEW_PPROF_PID))
			process.pid = (uint32_t)label.number;
		else if (clew_string_is(key, CLEW_PPROF_CONTAINER))
			process.container = string_at(reader, label.text);
		else if (clew_string_is(key, CLEW_PPROF_THREAD))
			thread.name = string_at(reader, label.text);
		else if (clew_string_is(key, CLEW_PPROF_TID))
			thread.tid = (uint32_t)label.number;
	}
	if (!thread.tid && !process.pid)
		return 0;
	thread.process = process.pid ? clew_intern_process(reader->profile, &reader->processes, process) : 0;
	return clew_intern_thread(reader->profile, &reader->threads, thread);
}

static void add_metric(struct reader *reader, size_t column, const uint32_t *stacks,
		       const clew_u32_vector *threads)
{
	struct names type = reader->types.items[column];
	struct clew_named_unit unit = clew_unit_named(text_at(reader, type.detail));
	struct clew_string name = text_at(reader, type.name);
	CLEW_AUTO(free) char *numbered = clew_format("value-%zu", column + 1);
	struct clew_metric *metric =
		clew_import_metric(reader->import, name.length ? name.text : numbered, unit.unit);
	metric->is_summed = true;
	if (type.name == reader->period_type.name && type.detail == reader->period_type.detail &&
	    reader->period > 0)
		metric->period = clew_in_own_unit(unit, (double)reader->period);
	for (size_t i = 0; i < reader->samples.count; i++) {
		int64_t value = reader->values.items[i * reader->values_per_sample + column];
		const struct sample *sample = &reader->samples.items[i];
		if (value)
			clew_metric_add(metric, 0, clew_in_own_unit(unit, (double)value),
					stacks[sample->stack], threads->items[sample->labels]);
	}
}

static struct clew_error *read_profile(struct reader *reader)
{
	CLEW_TRY(read_parts(reader));
	if (reader->samples.count && reader->values_per_sample != reader->types.count)
		return clew_error_new("its samples have %zu values for %zu sample types; the file is damaged",
				      reader->values_per_sample, reader->types.count);
	CLEW_AUTO(free) uint32_t *stacks = name_stacks(reader);
	CLEW_AUTO(vector) clew_u32_vector threads = { 0 };
	for (uint32_t id = 0; id < CLEW_MAX(reader->label_sets.all.count, 1); id++)
		CLEW_PUSH(&threads, thread_of(reader, clew_strings_get(&reader->label_sets, id)));

	// Our default is the first metric; pprof's is the one that it names, or else the last.
	size_t first = 0;
	while (first + 1 < reader->types.count &&
	       (!reader->default_type || reader->types.items[first].name != reader->default_type))
		first++;
	for (size_t i = 0; i < reader->types.count; i++)
		add_metric(reader, (first + i) % reader->types.count, stacks, &threads);
	return reader->fault && !reader->import->is_cut
		       ? clew_error_new("%s; the file is damaged or truncated", reader->fault)
		       : NULL;
}

struct clew_error *clew_pprof_read(struct clew_import *import)
{
	CLEW_AUTO(profile) struct clew_profile *raw = clew_profile_create();
	struct reader reader = { import, import->profile, .raw = raw };
	struct clew_error *error = read_profile(&reader);
	clew_stack_batch_cleanup(&reader.batch);
	CLEW_RELEASE(&reader.samples);
	CLEW_RELEASE(&reader.values);
	CLEW_RELEASE(&reader.locations);
	CLEW_RELEASE(&reader.lines);
	CLEW_RELEASE(&reader.names);
	CLEW_RELEASE(&reader.types);
	CLEW_RELEASE(&reader.labels);
	CLEW_RELEASE(&reader.strings);
	CLEW_RELEASE(&reader.frames);
	clew_id_map_cleanup(&reader.location_ids);
	clew_id_map_cleanup(&reader.function_ids);
	clew_id_map_cleanup(&reader.mapping_ids);
	clew_table_cleanup(&reader.processes);
	clew_table_cleanup(&reader.threads);
	clew_strings_cleanup(&reader.label_sets);
	return error;
}
