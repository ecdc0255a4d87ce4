#include "formats/catalog.h"
#include "formats/pprof.h"

enum {
	MOST_LABELS = 5
};

struct writer {
	struct clew_output *output;
	struct clew_catalog catalog;
	uint32_t written_texts;
	CLEW_VECTOR(uint64_t) path;
};

static void pack(struct clew_output *output, Pprof__Profile part)
{
	part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	clew_buffer *out = clew_output_buffer(output);
	pprof__profile__pack(&part, (uint8_t *)CLEW_EXTEND(out, pprof__profile__get_packed_size(&part)));
	clew_output_drain(output);
}

/** Texts go before their first use, so that a truncated file keeps its names. */
static void write_part(struct writer *writer, Pprof__Profile part)
{
	while (writer->written_texts < writer->catalog.texts.all.count) {
		struct clew_string text = clew_strings_get(&writer->catalog.texts, writer->written_texts++);
		ProtobufCBinaryData bytes = { text.length, (uint8_t *)text.text };
		pack(writer->output, (Pprof__Profile){ .n_string_table = 1, .string_table = &bytes });
	}
	pack(writer->output, part);
}

static void write_mapping(struct writer *writer, size_t id)
{
	const struct clew_catalog_mapping *from = &writer->catalog.mappings.items[id];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	mapping.id = id;
	mapping.memory_start = from->start;
	mapping.memory_limit = from->limit;
	mapping.file_offset = from->file_offset;
	mapping.filename = from->path;
	mapping.build_id = from->build_id;
	mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames =
		true;
	write_part(writer, (Pprof__Profile){ .n_mapping = 1, .mapping = &(Pprof__Mapping *){ &mapping } });
}

/** Without a system name, pprof leaves the name as it is. */
static void write_function(struct writer *writer, size_t id)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.id = id;
	function.name = writer->catalog.functions.items[id].name;
	function.filename = writer->catalog.functions.items[id].file;
	write_part(writer,
		   (Pprof__Profile){ .n_function = 1, .function = &(Pprof__Function *){ &function } });
}

static void write_location(struct writer *writer, size_t id)
{
	const struct clew_catalog_location *from = &writer->catalog.locations.items[id];
	CLEW_AUTO(free) Pprof__Line *lines = CLEW_NEW_ARRAY(Pprof__Line, from->line_count);
	CLEW_AUTO(free) Pprof__Line **pointers = CLEW_NEW_ARRAY(Pprof__Line *, from->line_count);
	for (size_t i = 0; i < from->line_count; i++) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = writer->catalog.lines.items[from->first_line + i].function;
		lines[i].line = writer->catalog.lines.items[from->first_line + i].number;
	}
	Pprof__Location location = PPROF__LOCATION__INIT;
	location.id = id;
	location.mapping_id = from->mapping;
	location.address = from->address;
	location.n_line = from->line_count;
	location.line = pointers;
	write_part(writer,
		   (Pprof__Profile){ .n_location = 1, .location = &(Pprof__Location *){ &location } });
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, uint32_t string,
		      uint32_t number)
{
	if (!string && !number)
		return;
	Pprof__Label *label = sample->label[sample->n_label++];
	pprof__label__init(label);
	label->key = clew_catalog_text(&writer->catalog, key);
	label->str = clew_catalog_string(&writer->catalog, string);
	label->num = number;
}

static void write_sample(struct writer *writer, const struct clew_catalog_group *group, int64_t *values,
			 size_t value_count)
{
	const struct clew_catalog *catalog = &writer->catalog;
	writer->path.count = 0;
	for (uint32_t stack = group->stack; stack; stack = catalog->steps[stack].caller)
		CLEW_PUSH(&writer->path, catalog->steps[stack].location);
	Pprof__Label labels[MOST_LABELS], *pointers[MOST_LABELS];
	for (size_t i = 0; i < MOST_LABELS; i++)
		pointers[i] = &labels[i];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	sample.n_location_id = writer->path.count;
	sample.location_id = writer->path.items;
	sample.n_value = value_count;
	sample.value = values;
	sample.label = pointers;
	const struct clew_thread *thread = &catalog->profile->threads.items[group->thread];
	const struct clew_process *process = &catalog->profile->processes.items[thread->process];
	add_label(writer, &sample, CLEW_PPROF_PROCESS, process->name, 0);
	add_label(writer, &sample, CLEW_PPROF_PID, 0, process->pid);
	add_label(writer, &sample, CLEW_PPROF_CONTAINER, process->container, 0);
	add_label(writer, &sample, CLEW_PPROF_THREAD, thread->name, 0);
	add_label(writer, &sample, CLEW_PPROF_TID, 0, thread->tid);
	write_part(writer, (Pprof__Profile){ .n_sample = 1, .sample = &(Pprof__Sample *){ &sample } });
}

static Pprof__ValueType value_type(struct clew_catalog *catalog, const char *name, enum clew_unit unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	type.type = clew_catalog_text(catalog, name);
	type.unit = clew_catalog_text(catalog, clew_catalog_unit(unit));
	return type;
}

static void write_header(struct writer *writer, const struct clew_metric *metric, bool with_counts)
{
	const struct clew_profile *profile = writer->catalog.profile;
	Pprof__ValueType counts = value_type(&writer->catalog, "samples", CLEW_UNIT_COUNT);
	Pprof__ValueType weights =
		value_type(&writer->catalog, clew_profile_text(profile, metric->name), metric->unit);
	Pprof__ValueType *types[] = { &counts, &weights };
	write_part(writer,
		   (Pprof__Profile){
			   .n_sample_type = CLEW_COUNT(types) - !with_counts,
			   .sample_type = types + !with_counts,
			   .period_type = &weights,
			   .period = clew_catalog_value(metric->unit, metric->period, &(double){ 0 }),
			   .time_nanos = profile->provenance.start_unix_ns,
			   .duration_nanos = clew_catalog_value(
				   CLEW_UNIT_MILLISECONDS, profile->provenance.duration_ms, &(double){ 0 }),
		   });
}

static struct clew_error *write_pprof(const struct clew_export *export)
{
	const struct clew_metric *metric = export->metric;
	struct writer writer = { .output = export->output };
	struct clew_catalog *catalog = &writer.catalog;
	clew_catalog_build(catalog, export->profile, metric);
	bool with_counts = !metric->is_summed &&
			   strcmp(clew_profile_text(export->profile, metric->name), "samples") != 0;
	write_header(&writer, metric, with_counts);
	for (size_t id = 1; id < catalog->mappings.count; id++)
		write_mapping(&writer, id);
	for (size_t id = 1; id < catalog->functions.count; id++)
		write_function(&writer, id);
	for (size_t id = 1; id < catalog->locations.count; id++)
		write_location(&writer, id);
	double carry = 0;
	CLEW_EACH(group, &catalog->groups) {
		int64_t values[] = { group->count, clew_catalog_value(metric->unit, group->weight, &carry) };
		write_sample(&writer, group, values + !with_counts, CLEW_COUNT(values) - !with_counts);
	}
	clew_catalog_cleanup(catalog);
	CLEW_RELEASE(&writer.path);
	return NULL;
}

const struct clew_format clew_format_pprof = {
	"pprof", clew_pprof_recognise, clew_pprof_read,	  write_pprof,
	".pb",	 CLEW_OUTPUT_GZIP,     .is_binary = true,
};
