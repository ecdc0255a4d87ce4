/*
 * The Firefox Profiler's processed format, which unlike its Gecko format has weights. The profiler
 * upgrades any earlier version of it. Each thread has tables of its own, stored as columns.
 */
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "formats/formats.h"
#include "formats/json_writer.h"
#include "formats/subset.h"
#include "formats/timeline.h"
#include "profile/names.h"
#include "support/text.h"

enum {
	GECKO_VERSION = 24,
	PROCESSED_VERSION = 46,
	RESOURCE_LIBRARY = 1,
	NONE = -1,
};

enum category {
	CATEGORY_OTHER,
	CATEGORY_NATIVE,
	CATEGORY_KERNEL,
	CATEGORY_GENERATED,
	CATEGORY_BROKEN,
};

static const struct {
	const char *name, *color;
} categories[] = {
	[CATEGORY_OTHER] = { "Other", "grey" },	       [CATEGORY_NATIVE] = { "User", "yellow" },
	[CATEGORY_KERNEL] = { "Kernel", "orange" },    [CATEGORY_GENERATED] = { "JIT", "green" },
	[CATEGORY_BROKEN] = { "Broken stack", "red" },
};

struct writer {
	const struct clew_export *export;
	const struct clew_profile *profile;
	struct clew_json *json;
	struct clew_subset stacks, frames, functions, modules; /**< Of the present thread. */
	struct clew_strings texts;
	clew_u32_vector path;
	clew_buffer text;
};

/** Writes member @p key: for each item of the vector, the result of @p statement. */
#define COLUMN(writer, key, item, vector, statement)                 \
	do {                                                         \
		clew_json_member_array((writer)->json, key);         \
		CLEW_EACH(item, vector) {                            \
			statement;                                   \
			clew_output_drain((writer)->export->output); \
		}                                                    \
		clew_json_close_array((writer)->json);               \
	} while (0)

#define NUMBERS(writer, key, item, vector, number) \
	COLUMN(writer, key, item, vector, clew_json_number((writer)->json, number))

/** Columns that have the same JSON @p value in each row. The keys end with NULL. */
static void constant_columns(struct writer *writer, const char *const *keys, size_t count, const char *value)
{
	for (size_t length = strlen(value); *keys; keys++) {
		clew_json_member_array(writer->json, *keys);
		for (size_t i = 0; i < count; i++) {
			clew_json_raw(writer->json, value, length);
			clew_output_drain(writer->export->output);
		}
		clew_json_close_array(writer->json);
	}
}

#define CONSTANTS(writer, count, value, ...) \
	constant_columns(writer, (const char *[]){ __VA_ARGS__, NULL }, count, value)

static void open_table(struct writer *writer, const char *key, size_t length)
{
	clew_json_member_object(writer->json, key);
	clew_json_member_number(writer->json, "length", (double)length);
}

static void number_or_null(struct writer *writer, bool is_known, double number)
{
	if (is_known)
		clew_json_number(writer->json, number);
	else
		clew_json_null(writer->json);
}

static uint32_t text_index(struct writer *writer, const char *text)
{
	return clew_strings_add_text(&writer->texts, text);
}

static const struct clew_frame *frame_at(const struct writer *writer, uint32_t id)
{
	return &writer->profile->frames.items[id];
}

static uint32_t module_of(const struct writer *writer, uint32_t function)
{
	return writer->profile->functions.items[function].module;
}

static const char *path_of(const struct writer *writer, uint32_t module)
{
	return clew_profile_text(writer->profile, writer->profile->modules.items[module].path);
}

static enum category category_of(const struct writer *writer, uint32_t frame)
{
	static const enum category by_kind[] = { [CLEW_MODULE_NATIVE] = CATEGORY_NATIVE,
						 [CLEW_MODULE_KERNEL] = CATEGORY_KERNEL,
						 [CLEW_MODULE_GENERATED] = CATEGORY_GENERATED };
	uint32_t module = module_of(writer, frame_at(writer, frame)->function);
	if (clew_frame_is_broken(frame))
		return CATEGORY_BROKEN;
	return module ? by_kind[writer->profile->modules.items[module].kind] : CATEGORY_OTHER;
}

/** A stack must stand after its parent in the table. */
static uint32_t stack_index(struct writer *writer, uint32_t leaf)
{
	for (uint32_t stack = leaf; stack && !clew_subset_has(&writer->stacks, stack);
	     stack = writer->profile->stacks.items[stack].parent)
		CLEW_PUSH(&writer->path, stack);
	while (writer->path.count)
		clew_subset_index(&writer->stacks, writer->path.items[--writer->path.count]);
	return leaf ? clew_subset_index(&writer->stacks, leaf) : 0;
}

static bool is_cpu_time(const struct writer *writer)
{
	const struct clew_metric *metric = writer->export->metric;
	return metric == clew_profile_find_metric(writer->profile, "cpu") &&
	       metric->unit == CLEW_UNIT_MILLISECONDS && !metric->is_summed;
}

static void write_samples(struct writer *writer, struct clew_run run)
{
	static const char *const weight_types[] = { [CLEW_UNIT_COUNT] = "samples",
						    [CLEW_UNIT_MILLISECONDS] = "tracing-ms",
						    [CLEW_UNIT_BYTES] = "bytes" };
	const struct clew_metric *metric = writer->export->metric;
	open_table(writer, "samples", run.count);
	clew_json_member_text(writer->json, "weightType", weight_types[metric->unit]);
	COLUMN(writer, "stack", moment, &run,
	       number_or_null(writer, metric->stacks[moment->sample],
			      stack_index(writer, metric->stacks[moment->sample])));
	// The timeline cannot be empty, so samples without times are laid out in turn.
	NUMBERS(writer, "time", moment, &run,
		metric->is_summed ? (double)(moment - run.items) : metric->times[moment->sample]);
	NUMBERS(writer, "weight", moment, &run, metric->weights[moment->sample]);
	if (is_cpu_time(writer))
		NUMBERS(writer, "threadCPUDelta", moment, &run,
			round(metric->weights[moment->sample] * CLEW_US_PER_MS));
	clew_json_close_object(writer->json);
}

static void write_stacks(struct writer *writer)
{
	const clew_u32_vector *ids = &writer->stacks.members;
	const struct clew_stack *stacks = writer->profile->stacks.items;
	open_table(writer, "stackTable", ids->count);
	COLUMN(writer, "prefix", id, ids,
	       number_or_null(writer, stacks[*id].parent, stack_index(writer, stacks[*id].parent)));
	NUMBERS(writer, "frame", id, ids, clew_subset_index(&writer->frames, stacks[*id].frame));
	NUMBERS(writer, "category", id, ids, category_of(writer, stacks[*id].frame));
	CONSTANTS(writer, ids->count, "0", "subcategory");
	clew_json_close_object(writer->json);
}

static void write_frames(struct writer *writer)
{
	const clew_u32_vector *ids = &writer->frames.members;
	open_table(writer, "frameTable", ids->count);
	NUMBERS(writer, "func", id, ids,
		clew_subset_index(&writer->functions, frame_at(writer, *id)->function));
	NUMBERS(writer, "inlineDepth", id, ids, frame_at(writer, *id)->inlined);
	NUMBERS(writer, "category", id, ids, category_of(writer, *id));
	COLUMN(writer, "line", id, ids,
	       number_or_null(writer, frame_at(writer, *id)->line, frame_at(writer, *id)->line));
	CONSTANTS(writer, ids->count, "-1", "address");
	CONSTANTS(writer, ids->count, "0", "subcategory");
	CONSTANTS(writer, ids->count, "null", "nativeSymbol", "innerWindowID", "implementation", "column");
	clew_json_close_object(writer->json);
}

static uint32_t function_name_index(struct writer *writer, uint32_t function)
{
	writer->text.count = 0;
	clew_put_function_name(&writer->text, writer->profile, function);
	return text_index(writer, clew_buffer_text(&writer->text));
}

static void write_functions(struct writer *writer)
{
	const clew_u32_vector *ids = &writer->functions.members;
	CLEW_AUTO(vector) clew_u32_vector files = { 0 };
	CLEW_EACH(id, &writer->frames.members) {
		uint32_t *file = CLEW_AT(
			&files, clew_subset_index(&writer->functions, frame_at(writer, *id)->function));
		*file = *file ? *file : frame_at(writer, *id)->file;
	}
	open_table(writer, "funcTable", ids->count);
	NUMBERS(writer, "name", id, ids, function_name_index(writer, *id));
	NUMBERS(writer, "resource", id, ids,
		module_of(writer, *id) ? (double)clew_subset_index(&writer->modules, module_of(writer, *id))
				       : NONE);
	COLUMN(writer, "fileName", file, &files,
	       number_or_null(writer, *file, text_index(writer, clew_profile_text(writer->profile, *file))));
	CONSTANTS(writer, ids->count, "false", "isJS", "relevantForJS");
	CONSTANTS(writer, ids->count, "null", "lineNumber", "columnNumber");
	clew_json_close_object(writer->json);
}

static void write_resources(struct writer *writer)
{
	const clew_u32_vector *ids = &writer->modules.members;
	open_table(writer, "resourceTable", ids->count);
	NUMBERS(writer, "lib", id, ids, *id - 1);
	NUMBERS(writer, "name", id, ids, text_index(writer, clew_base_name(path_of(writer, *id))));
	NUMBERS(writer, "type", id, ids, RESOURCE_LIBRARY);
	CONSTANTS(writer, ids->count, "null", "host");
	clew_json_close_object(writer->json);
}

static void write_empty_tables(struct writer *writer)
{
	open_table(writer, "markers", 0);
	CONSTANTS(writer, 0, "", "category", "data", "endTime", "name", "phase", "startTime");
	clew_json_close_object(writer->json);
	open_table(writer, "nativeSymbols", 0);
	CONSTANTS(writer, 0, "", "address", "functionSize", "libIndex", "name");
	clew_json_close_object(writer->json);
	CONSTANTS(writer, 0, "", "pausedRanges");
}

static void write_identity(struct writer *writer, uint32_t id)
{
	const struct clew_profile *profile = writer->profile;
	const struct clew_thread *thread = &profile->threads.items[id];
	const struct clew_process *process = &profile->processes.items[thread->process];
	struct clew_json *json = writer->json;
	CLEW_AUTO(free) char *pid = clew_format("%" PRIu32, process->pid);
	uint32_t name = thread->name	? thread->name
			: process->name ? process->name
					: writer->export->metric->name;
	clew_json_member_text(json, "name", clew_profile_text(profile, name));
	clew_json_member_text(json, "processName",
			      clew_profile_text(profile, process->name ? process->name : name));
	clew_json_member_text(json, "processType", "default");
	clew_json_member_text(json, "pid", pid);
	clew_json_member_number(json, "tid", thread->tid);
	clew_json_member_bool(json, "isMainThread", thread->tid == process->pid);
	clew_json_member_number(json, "processStartupTime", 0);
	clew_json_member_number(json, "registerTime", 0);
	clew_json_text(json, "processShutdownTime");
	clew_json_null(json);
	clew_json_text(json, "unregisterTime");
	clew_json_null(json);
}

/** Each table adds the rows that it refers to, so they are written in this order. */
static void write_thread(struct writer *writer, struct clew_run run)
{
	clew_json_open_object(writer->json);
	write_identity(writer, run.items->group);
	write_samples(writer, run);
	write_stacks(writer);
	write_frames(writer);
	write_functions(writer);
	write_resources(writer);
	write_empty_tables(writer);
	COLUMN(writer, "stringArray", text, &writer->texts.all, clew_json_text(writer->json, text->text));
	clew_json_close_object(writer->json);
	clew_subset_clear(&writer->stacks);
	clew_subset_clear(&writer->frames);
	clew_subset_clear(&writer->functions);
	clew_subset_clear(&writer->modules);
	clew_strings_cleanup(&writer->texts);
	writer->texts = (struct clew_strings){ 0 };
}

static void write_meta(struct writer *writer)
{
	struct clew_json *json = writer->json;
	const struct clew_metric *metric = writer->export->metric;
	bool has_interval = metric->unit == CLEW_UNIT_MILLISECONDS && metric->period > 0;
	clew_json_member_object(json, "meta");
	clew_json_member_text(json, "product", "stackclew");
	clew_json_member_number(json, "version", GECKO_VERSION);
	clew_json_member_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	clew_json_member_number(json, "interval", has_interval ? metric->period : 1);
	clew_json_member_number(json, "startTime",
				(double)writer->profile->provenance.start_unix_ns / CLEW_NS_PER_MS);
	clew_json_member_number(json, "processType", 0);
	clew_json_member_bool(json, "symbolicated", true);
	clew_json_member_bool(json, "usesOnlyOneStackType", true);
	clew_json_member_bool(json, "sourceCodeIsNotOnSearchfox", true);
	CONSTANTS(writer, 0, "", "markerSchema");
	clew_json_member_object(json, "sampleUnits");
	clew_json_member_text(json, "time", "ms");
	clew_json_member_text(json, "eventDelay", "ms");
	clew_json_member_text(json, "threadCPUDelta", "µs");
	clew_json_close_object(json);
	clew_json_member_array(json, "categories");
	for (size_t i = 0; i < CLEW_COUNT(categories); i++) {
		clew_json_open_object(json);
		clew_json_member_text(json, "name", categories[i].name);
		clew_json_member_text(json, "color", categories[i].color);
		CONSTANTS(writer, 1, "\"Other\"", "subcategories");
		clew_json_close_object(json);
	}
	clew_json_close_array(json);
	clew_json_close_object(json);
}

static void write_libraries(struct writer *writer)
{
	struct clew_json *json = writer->json;
	clew_json_member_array(json, "libs");
	for (uint32_t id = 1; id < writer->profile->modules.count; id++) {
		const char *path = path_of(writer, id);
		clew_json_open_object(json);
		clew_json_member_text(json, "name", clew_base_name(path));
		clew_json_member_text(json, "path", path);
		clew_json_member_text(json, "debugName", clew_base_name(path));
		clew_json_member_text(json, "debugPath", path);
		clew_json_member_text(
			json, "codeId",
			clew_profile_text(writer->profile, writer->profile->modules.items[id].build_id));
		clew_json_member_text(json, "breakpadId", "");
		clew_json_member_text(json, "arch", "");
		clew_json_close_object(json);
	}
	clew_json_close_array(json);
}

static struct clew_error *write_firefox(const struct clew_export *export)
{
	CLEW_AUTO(json) struct clew_json *json = clew_json_create(clew_output_buffer(export->output));
	struct writer writer = { export, export->profile, .json = json };
	clew_json_open_object(json);
	write_meta(&writer);
	write_libraries(&writer);
	clew_json_member_array(json, "threads");
	CLEW_AUTO(vector) clew_timeline timeline = clew_timeline_by_thread(export->profile, export->metric);
	for (struct clew_run run = { 0 }; clew_timeline_next_run(&timeline, &run);)
		write_thread(&writer, run);
	clew_json_close_array(json);
	clew_json_close_object(json);
	clew_subset_cleanup(&writer.stacks);
	clew_subset_cleanup(&writer.frames);
	clew_subset_cleanup(&writer.functions);
	clew_subset_cleanup(&writer.modules);
	CLEW_RELEASE(&writer.path);
	CLEW_RELEASE(&writer.text);
	return NULL;
}

const struct clew_format clew_format_firefox = { "firefox", .write = write_firefox };
