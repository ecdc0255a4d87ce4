#include <math.h>

#include "formats/numbers.h"
#include "formats/pprof.h"
#include "profile/names.h"
#include "support/text.h"

enum {
	/** Modules lie this far apart, since pprof wants one address space. */
	MODULE_SPACING_BITS = 40,
	MOST_LABELS = 4,
};

/** All samples of one thread with one stack. */
struct sum {
	uint32_t thread, stack;
	double weight;
	int64_t count;
};

/** A frame with those that it was inlined into. Its index is its id. */
struct location {
	uint32_t outer, frame;
	bool is_written;
};

struct stack_state {
	uint32_t location;
	uint32_t caller; /**< The stack above all frames of the location. */
};

struct writer {
	const struct clew_profile *profile;
	struct clew_output *output;
	struct clew_strings texts;
	struct stack_state *stacks;
	CLEW_VECTOR(struct location) locations;
	struct clew_table location_ids, function_ids, mapping_ids;
	CLEW_VECTOR(uint64_t) path;
	clew_buffer text;
};

static void write_part(struct writer *writer, Pprof__Profile part)
{
	part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	clew_buffer *out = clew_output_buffer(writer->output);
	pprof__profile__pack(&part, (uint8_t *)CLEW_EXTEND(out, pprof__profile__get_packed_size(&part)));
	clew_output_drain(writer->output);
}

/** Texts are written as they are first used, so that a truncated file keeps its names. */
static uint64_t text_index(struct writer *writer, const char *text)
{
	size_t count = CLEW_MAX(writer->texts.all.count, 1);
	uint32_t index = clew_strings_add_text(&writer->texts, text);
	if (index < count)
		return index;
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	clew_put_printable(&printable, text, strlen(text));
	ProtobufCBinaryData bytes = { printable.count, (uint8_t *)printable.items };
	write_part(writer, (Pprof__Profile){ .n_string_table = 1, .string_table = &bytes });
	return index;
}

static uint64_t string_index(struct writer *writer, uint32_t string)
{
	return text_index(writer, clew_profile_text(writer->profile, string));
}

static uint64_t module_base(uint32_t module)
{
	return (uint64_t)module << MODULE_SPACING_BITS;
}

static uint64_t mapping_id(struct writer *writer, uint32_t id)
{
	if (!id || clew_table_get(&writer->mapping_ids, id))
		return id;
	clew_table_set(&writer->mapping_ids, id, id);
	const struct clew_module *module = &writer->profile->modules.items[id];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	mapping.id = id;
	mapping.memory_start = module_base(id);
	mapping.memory_limit = module_base(id) + CLEW_MAX(module->end - module->start, 1);
	mapping.file_offset = module->file_offset;
	mapping.filename = string_index(writer, module->path);
	mapping.build_id = string_index(writer, module->build_id);
	mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames =
		true;
	write_part(writer, (Pprof__Profile){ .n_mapping = 1, .mapping = &(Pprof__Mapping *){ &mapping } });
	return id;
}

static uint64_t function_id(struct writer *writer, const struct clew_frame *frame)
{
	uint64_t key = clew_pair(frame->function, frame->file);
	struct clew_slot *slot = clew_table_probe(&writer->function_ids, key);
	if (slot->value)
		return slot->value;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.id =
		clew_table_fill(&writer->function_ids, slot, key, (uint32_t)writer->function_ids.count + 1);
	writer->text.count = 0;
	clew_put_function_name(&writer->text, writer->profile, frame->function);
	// Without a system name, pprof leaves the name as it is.
	function.name = text_index(writer, clew_buffer_text(&writer->text));
	function.filename = string_index(writer, frame->file);
	write_part(writer,
		   (Pprof__Profile){ .n_function = 1, .function = &(Pprof__Function *){ &function } });
	return function.id;
}

static const struct clew_function *function_of(const struct writer *writer, uint32_t frame)
{
	return &writer->profile->functions.items[writer->profile->frames.items[frame].function];
}

static bool has_name(const struct clew_function *function)
{
	return function->name || function->size;
}

static void write_location(struct writer *writer, uint32_t id)
{
	CLEW_AUTO(vector) CLEW_VECTOR(Pprof__Line) lines = { 0 };
	CLEW_AUTO(vector) CLEW_VECTOR(Pprof__Line *) pointers = { 0 };
	const struct location *locations = writer->locations.items;
	for (uint32_t at = id; at && has_name(function_of(writer, locations[at].frame));
	     at = locations[at].outer) {
		const struct clew_frame *frame = &writer->profile->frames.items[locations[at].frame];
		CLEW_PUSH(&lines, PPROF__LINE__INIT);
		CLEW_LAST(&lines).function_id = function_id(writer, frame);
		CLEW_LAST(&lines).line = frame->line;
	}
	CLEW_EACH(line, &lines)
		CLEW_PUSH(&pointers, line);
	uint32_t module_id = function_of(writer, locations[id].frame)->module;
	const struct clew_module *module = &writer->profile->modules.items[module_id];
	uint64_t address = writer->profile->frames.items[locations[id].frame].address;
	Pprof__Location location = PPROF__LOCATION__INIT;
	location.id = id;
	location.mapping_id = mapping_id(writer, module_id);
	if (address >= module->start && address < module->end)
		location.address = module_base(module_id) + address - module->start;
	location.n_line = pointers.count;
	location.line = pointers.items;
	write_part(writer,
		   (Pprof__Profile){ .n_location = 1, .location = &(Pprof__Location *){ &location } });
	writer->locations.items[id].is_written = true;
}

static bool joins_parent(const struct writer *writer, struct clew_stack stack)
{
	if (!stack.parent || !writer->profile->frames.items[stack.frame].inlined)
		return false;
	const struct clew_function *inner = function_of(writer, stack.frame);
	const struct clew_function *outer =
		function_of(writer, writer->profile->stacks.items[stack.parent].frame);
	return inner->module == outer->module && has_name(inner) && has_name(outer);
}

static void find_locations(struct writer *writer)
{
	CLEW_PUSH(&writer->locations, { 0 });
	for (size_t id = 1; id < writer->profile->stacks.count; id++) {
		struct clew_stack stack = writer->profile->stacks.items[id];
		struct stack_state outer = joins_parent(writer, stack)
						   ? writer->stacks[stack.parent]
						   : (struct stack_state){ 0, stack.parent };
		uint64_t key = clew_pair(outer.location, stack.frame);
		struct clew_slot *slot = clew_table_probe(&writer->location_ids, key);
		if (!slot->value) {
			clew_table_fill(&writer->location_ids, slot, key, (uint32_t)writer->locations.count);
			CLEW_PUSH(&writer->locations, { outer.location, stack.frame, false });
		}
		writer->stacks[id] = (struct stack_state){ slot->value, outer.caller };
	}
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, uint32_t string,
		      uint32_t number)
{
	if (!string && !number)
		return;
	Pprof__Label *label = sample->label[sample->n_label++];
	pprof__label__init(label);
	label->key = text_index(writer, key);
	label->str = string_index(writer, string);
	label->num = number;
}

static void write_sample(struct writer *writer, const struct sum *sum, int64_t *values, size_t value_count)
{
	writer->path.count = 0;
	for (uint32_t stack = sum->stack; stack; stack = writer->stacks[stack].caller) {
		uint32_t location = writer->stacks[stack].location;
		if (!writer->locations.items[location].is_written)
			write_location(writer, location);
		CLEW_PUSH(&writer->path, location);
	}
	Pprof__Label labels[MOST_LABELS], *pointers[MOST_LABELS];
	for (size_t i = 0; i < MOST_LABELS; i++)
		pointers[i] = &labels[i];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	sample.n_location_id = writer->path.count;
	sample.location_id = writer->path.items;
	sample.n_value = value_count;
	sample.value = values;
	sample.label = pointers;
	const struct clew_thread *thread = &writer->profile->threads.items[sum->thread];
	const struct clew_process *process = &writer->profile->processes.items[thread->process];
	add_label(writer, &sample, CLEW_PPROF_PROCESS, process->name, 0);
	add_label(writer, &sample, CLEW_PPROF_PID, 0, process->pid);
	add_label(writer, &sample, CLEW_PPROF_THREAD, thread->name, 0);
	add_label(writer, &sample, CLEW_PPROF_TID, 0, thread->tid);
	write_part(writer, (Pprof__Profile){ .n_sample = 1, .sample = &(Pprof__Sample *){ &sample } });
}

/** pprof's values are whole numbers, so time is in nanoseconds. */
static double scale_of(const struct clew_metric *metric)
{
	return metric->unit == CLEW_UNIT_MILLISECONDS ? CLEW_NS_PER_MS : 1;
}

static int64_t to_i64(double number)
{
	return llround(fmax(fmin(number, 0x1p62), -0x1p62));
}

static void write_samples(struct writer *writer, const struct clew_metric *metric, bool with_counts)
{
	CLEW_AUTO(vector) CLEW_VECTOR(struct sum) sums = { 0 };
	CLEW_AUTO(table) struct clew_table indexes = { 0 };
	for (size_t i = 0; i < metric->count; i++) {
		uint64_t key = clew_pair(metric->threads[i], metric->stacks[i]);
		struct clew_slot *slot = clew_table_probe(&indexes, key);
		if (!slot->value) {
			CLEW_PUSH(&sums, { .thread = metric->threads[i], .stack = metric->stacks[i] });
			clew_table_fill(&indexes, slot, key, (uint32_t)sums.count);
		}
		sums.items[slot->value - 1].weight += metric->weights[i];
		sums.items[slot->value - 1].count++;
	}
	double carry = 0;
	CLEW_EACH(sum, &sums) {
		int64_t values[] = { sum->count, to_i64(clew_round_keeping_total(
							 sum->weight * scale_of(metric), &carry)) };
		write_sample(writer, sum, values + !with_counts, CLEW_COUNT(values) - !with_counts);
	}
}

static Pprof__ValueType value_type(struct writer *writer, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	type.type = text_index(writer, name);
	type.unit = text_index(writer, unit);
	return type;
}

static void write_header(struct writer *writer, const struct clew_metric *metric, bool with_counts)
{
	static const char *const units[] = { [CLEW_UNIT_COUNT] = "count",
					     [CLEW_UNIT_MILLISECONDS] = "nanoseconds",
					     [CLEW_UNIT_BYTES] = "bytes" };
	write_part(writer, (Pprof__Profile){ .n_string_table = 1,
					     .string_table = &(ProtobufCBinaryData){ 0, (uint8_t *)"" } });
	Pprof__ValueType counts = value_type(writer, "samples", "count");
	Pprof__ValueType weights =
		value_type(writer, clew_profile_text(writer->profile, metric->name), units[metric->unit]);
	Pprof__ValueType *types[] = { &counts, &weights };
	write_part(writer,
		   (Pprof__Profile){
			   .n_sample_type = CLEW_COUNT(types) - !with_counts,
			   .sample_type = types + !with_counts,
			   .period_type = &weights,
			   .period = to_i64(metric->period * scale_of(metric)),
			   .time_nanos = writer->profile->provenance.start_unix_ns,
			   .duration_nanos = to_i64(writer->profile->provenance.duration_ms * CLEW_NS_PER_MS),
		   });
}

/** pprof takes the first mapping for the program. */
static void write_program_mapping(struct writer *writer)
{
	const struct clew_profile *profile = writer->profile;
	const char *name = clew_profile_text(profile, CLEW_LAST(&profile->processes).name);
	for (uint32_t id = 1; id < profile->modules.count; id++) {
		if (strcmp(clew_base_name(clew_profile_text(profile, profile->modules.items[id].path)),
			   name) == 0)
			mapping_id(writer, id);
	}
}

static struct clew_error *write_pprof(const struct clew_export *export)
{
	const struct clew_metric *metric = export->metric;
	struct writer writer = { export->profile, export->output,
				 .stacks =
					 CLEW_NEW_ARRAY(struct stack_state, export->profile->stacks.count) };
	bool with_counts = !metric->is_summed &&
			   strcmp(clew_profile_text(export->profile, metric->name), "samples") != 0;
	write_header(&writer, metric, with_counts);
	write_program_mapping(&writer);
	find_locations(&writer);
	write_samples(&writer, metric, with_counts);
	free(writer.stacks);
	clew_strings_cleanup(&writer.texts);
	CLEW_RELEASE(&writer.locations);
	CLEW_RELEASE(&writer.path);
	CLEW_RELEASE(&writer.text);
	clew_table_cleanup(&writer.location_ids);
	clew_table_cleanup(&writer.function_ids);
	clew_table_cleanup(&writer.mapping_ids);
	return NULL;
}

const struct clew_format clew_format_pprof = {
	"pprof", clew_pprof_recognise, clew_pprof_read,	  write_pprof,
	".pb",	 CLEW_OUTPUT_GZIP,     .is_binary = true,
};
