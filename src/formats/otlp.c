/* The request that an OpenTelemetry collector takes at /v1development/profiles. */
#include <math.h>

#include "formats/catalog.h"
#include "formats/formats.h"
#include "formats/subset.h"
#include "otlp.pb-c.h"

enum {
	TRACE_ID_SIZE = 16,
	SPAN_ID_SIZE = 8,
	THREAD_ATTRIBUTES = 5,
};

/** Its key and text are ids of the catalog's texts. Without a text it is the number. */
struct attribute {
	uint32_t key, text, number;
};

struct builder {
	const struct clew_export *export;
	struct clew_catalog catalog;
	struct clew_arena arena;
	CLEW_VECTOR(struct attribute) attributes;
	struct clew_table attribute_ids;
	struct clew_subset stacks;
	double carry;
};

/** An array of pointers to new messages. */
static void *new_messages(struct builder *builder, const ProtobufCMessageDescriptor *type, size_t count)
{
	void **pointers = clew_arena_allocate(&builder->arena, count * sizeof(*pointers));
	for (size_t i = 0; i < count; i++)
		protobuf_c_message_init(
			type, pointers[i] = clew_arena_allocate(&builder->arena, type->sizeof_message));
	return pointers;
}

#define NEW_MESSAGE(builder, name) (*(void **)new_messages(builder, &otlp__##name##__descriptor, 1))
/** Gives a repeated field of @p message so many new elements. */
#define NEW_LIST(builder, message, field, name, count) \
	((message)->field =                            \
		 new_messages(builder, &otlp__##name##__descriptor, (message)->n_##field = (count)))
#define NEW_NUMBERS(builder, message, field, count)                                                   \
	((message)->field = clew_arena_allocate(&(builder)->arena, ((message)->n_##field = (count)) * \
									   sizeof(*(message)->field)))

static char *text_of(const struct builder *builder, uint32_t text)
{
	return (char *)clew_strings_get(&builder->catalog.texts, text).text;
}

static Otlp__AnyValue *new_value(struct builder *builder, uint32_t text, uint32_t number)
{
	Otlp__AnyValue *value = NEW_MESSAGE(builder, any_value);
	value->value_case = !number ? OTLP__ANY_VALUE__VALUE_STRING_VALUE : OTLP__ANY_VALUE__VALUE_INT_VALUE;
	if (!number)
		value->string_value = text_of(builder, text);
	else
		value->int_value = number;
	return value;
}

/** Adds its index to a list, unless it has no value. */
static void add_attribute(struct builder *builder, uint32_t *indexes, size_t *count, const char *key,
			  uint32_t text, uint32_t number)
{
	if (!text && !number)
		return;
	struct attribute attribute = { clew_catalog_text(&builder->catalog, key), text, number };
	indexes[(*count)++] = CLEW_INTERN(&builder->attribute_ids, &builder->attributes, &attribute);
}

static void describe_thread(struct builder *builder, Otlp__Sample *sample, uint32_t id)
{
	struct clew_catalog *catalog = &builder->catalog;
	const struct clew_thread *thread = &catalog->profile->threads.items[id];
	const struct clew_process *process = &catalog->profile->processes.items[thread->process];
	uint32_t *indexes = NEW_NUMBERS(builder, sample, attribute_indices, THREAD_ATTRIBUTES);
	size_t *count = &sample->n_attribute_indices;
	*count = 0;
	add_attribute(builder, indexes, count, "process.executable.name",
		      clew_catalog_string(catalog, process->name), 0);
	add_attribute(builder, indexes, count, "process.pid", 0, process->pid);
	add_attribute(builder, indexes, count, "container.id",
		      clew_catalog_string(catalog, process->container), 0);
	add_attribute(builder, indexes, count, "thread.name", clew_catalog_string(catalog, thread->name), 0);
	add_attribute(builder, indexes, count, "thread.id", 0, thread->tid);
}

static uint64_t to_ns(double ms)
{
	return (uint64_t)clew_catalog_value(CLEW_UNIT_MILLISECONDS, fmax(ms, 0), &(double){ 0 });
}

static void fill_sample(struct builder *builder, Otlp__Profile *profile, Otlp__Sample *sample,
			const struct clew_catalog_group *group)
{
	const struct clew_metric *metric = builder->export->metric;
	sample->stack_index = clew_subset_index(&builder->stacks, group->stack);
	describe_thread(builder, sample, group->thread);
	if (metric->is_summed || !profile->time_unix_nano) {
		*NEW_NUMBERS(builder, sample, values, 1) =
			clew_catalog_value(metric->unit, group->weight, &builder->carry);
		return;
	}
	NEW_NUMBERS(builder, sample, values, group->count);
	NEW_NUMBERS(builder, sample, timestamps_unix_nano, group->count);
	for (uint32_t i = 0, at = group->first; i < group->count;
	     i++, at = builder->catalog.next_samples[at]) {
		uint64_t elapsed = to_ns(metric->times[at]);
		sample->values[i] = clew_catalog_value(metric->unit, metric->weights[at], &builder->carry);
		sample->timestamps_unix_nano[i] = profile->time_unix_nano + elapsed;
		profile->duration_nano = CLEW_MAX(profile->duration_nano, elapsed + 1);
	}
}

static void fill_profile(struct builder *builder, Otlp__Profile *profile)
{
	struct clew_catalog *catalog = &builder->catalog;
	const struct clew_metric *metric = builder->export->metric;
	profile->sample_type = NEW_MESSAGE(builder, value_type);
	profile->sample_type->type_strindex = clew_catalog_string(catalog, metric->name);
	profile->sample_type->unit_strindex = clew_catalog_text(catalog, clew_catalog_unit(metric->unit));
	profile->period_type = profile->sample_type;
	profile->period = clew_catalog_value(metric->unit, metric->period, &(double){ 0 });
	profile->time_unix_nano = (uint64_t)catalog->profile->provenance.start_unix_ns;
	profile->duration_nano = to_ns(catalog->profile->provenance.duration_ms);
	NEW_LIST(builder, profile, samples, sample, catalog->groups.count);
	for (size_t i = 0; i < catalog->groups.count; i++)
		fill_sample(builder, profile, profile->samples[i], &catalog->groups.items[i]);
}

static void fill_resource(struct builder *builder, Otlp__ResourceProfiles *profiles)
{
	const struct clew_export *export = builder->export;
	Otlp__Resource *resource = profiles->resource = NEW_MESSAGE(builder, resource);
	NEW_LIST(builder, resource, attributes, key_value, export->label_count);
	for (size_t i = 0; i < export->label_count; i++) {
		resource->attributes[i]->key =
			text_of(builder, clew_catalog_text(&builder->catalog, export->labels[i].key));
		resource->attributes[i]->value =
			new_value(builder, clew_catalog_text(&builder->catalog, export->labels[i].value), 0);
	}
	Otlp__ScopeProfiles *scope = *NEW_LIST(builder, profiles, scope_profiles, scope_profiles, 1);
	scope->scope = NEW_MESSAGE(builder, scope);
	scope->scope->name = "stackclew";
	scope->scope->version = CLEW_VERSION;
	fill_profile(builder, *NEW_LIST(builder, scope, profiles, profile, 1));
}

static void fill_mappings(struct builder *builder, Otlp__Dictionary *dictionary)
{
	NEW_LIST(builder, dictionary, mapping_table, mapping, builder->catalog.mappings.count);
	for (size_t i = 1; i < dictionary->n_mapping_table; i++) {
		const struct clew_catalog_mapping *from = &builder->catalog.mappings.items[i];
		Otlp__Mapping *mapping = dictionary->mapping_table[i];
		mapping->memory_start = from->start;
		mapping->memory_limit = from->limit;
		mapping->file_offset = from->file_offset;
		mapping->filename_strindex = from->path;
		mapping->attribute_indices = clew_arena_allocate(&builder->arena, sizeof(uint32_t));
		add_attribute(builder, mapping->attribute_indices, &mapping->n_attribute_indices,
			      "process.executable.build_id.gnu", from->build_id, 0);
	}
}

static void fill_code(struct builder *builder, Otlp__Dictionary *dictionary)
{
	const struct clew_catalog *catalog = &builder->catalog;
	NEW_LIST(builder, dictionary, function_table, function, catalog->functions.count);
	for (size_t i = 1; i < catalog->functions.count; i++) {
		dictionary->function_table[i]->name_strindex = catalog->functions.items[i].name;
		dictionary->function_table[i]->filename_strindex = catalog->functions.items[i].file;
	}
	NEW_LIST(builder, dictionary, location_table, location, catalog->locations.count);
	for (size_t i = 1; i < catalog->locations.count; i++) {
		const struct clew_catalog_location *from = &catalog->locations.items[i];
		Otlp__Location *location = dictionary->location_table[i];
		location->mapping_index = from->mapping;
		location->address = from->address;
		NEW_LIST(builder, location, lines, line, from->line_count);
		for (size_t j = 0; j < from->line_count; j++) {
			location->lines[j]->function_index =
				catalog->lines.items[from->first_line + j].function;
			location->lines[j]->line = catalog->lines.items[from->first_line + j].number;
		}
	}
}

static void fill_stacks(struct builder *builder, Otlp__Dictionary *dictionary)
{
	const struct clew_catalog_step *steps = builder->catalog.steps;
	CLEW_AUTO(vector) clew_u32_vector path = { 0 };
	NEW_LIST(builder, dictionary, stack_table, stack, builder->stacks.members.count);
	for (size_t i = 1; i < dictionary->n_stack_table; i++) {
		path.count = 0;
		for (uint32_t stack = builder->stacks.members.items[i]; stack; stack = steps[stack].caller)
			CLEW_PUSH(&path, steps[stack].location);
		memcpy(NEW_NUMBERS(builder, dictionary->stack_table[i], location_indices, path.count),
		       path.items, path.count * sizeof(*path.items));
	}
}

/** The other tables add to these. */
static void fill_texts(struct builder *builder, Otlp__Dictionary *dictionary)
{
	NEW_LIST(builder, dictionary, attribute_table, attribute, builder->attributes.count);
	for (size_t i = 1; i < builder->attributes.count; i++) {
		const struct attribute *attribute = &builder->attributes.items[i];
		dictionary->attribute_table[i]->key_strindex = attribute->key;
		dictionary->attribute_table[i]->value =
			new_value(builder, attribute->text, attribute->number);
	}
	NEW_NUMBERS(builder, dictionary, string_table, builder->catalog.texts.all.count);
	for (uint32_t i = 0; i < dictionary->n_string_table; i++)
		dictionary->string_table[i] =
			(ProtobufCBinaryData){ strlen(text_of(builder, i)), (uint8_t *)text_of(builder, i) };
}

static void fill_dictionary(struct builder *builder, Otlp__Dictionary *dictionary)
{
	static uint8_t zeros[TRACE_ID_SIZE];
	Otlp__Link *link = *NEW_LIST(builder, dictionary, link_table, link, 1);
	link->trace_id = (ProtobufCBinaryData){ TRACE_ID_SIZE, zeros };
	link->span_id = (ProtobufCBinaryData){ SPAN_ID_SIZE, zeros };
	fill_mappings(builder, dictionary);
	fill_code(builder, dictionary);
	fill_stacks(builder, dictionary);
	fill_texts(builder, dictionary);
}

static struct clew_error *write_otlp(const struct clew_export *export)
{
	struct builder builder = { .export = export };
	clew_catalog_build(&builder.catalog, export->profile, export->metric);
	CLEW_AT(&builder.attributes, 0);
	clew_subset_index(&builder.stacks, 0);
	Otlp__Request *request = NEW_MESSAGE(&builder, request);
	fill_resource(&builder, *NEW_LIST(&builder, request, resource_profiles, resource_profiles, 1));
	fill_dictionary(&builder, request->dictionary = NEW_MESSAGE(&builder, dictionary));
	clew_buffer *out = clew_output_buffer(export->output);
	otlp__request__pack(request, (uint8_t *)CLEW_EXTEND(out, otlp__request__get_packed_size(request)));
	clew_catalog_cleanup(&builder.catalog);
	clew_arena_cleanup(&builder.arena);
	CLEW_RELEASE(&builder.attributes);
	clew_table_cleanup(&builder.attribute_ids);
	clew_subset_cleanup(&builder.stacks);
	return NULL;
}

const struct clew_format clew_format_otlp = { "otlp", .write = write_otlp, .extension = ".otlp",
					      .is_binary = true };
