/* One sampled profile for each thread, in the order of time. */
#include <inttypes.h>

#include "formats/json_writer.h"
#include "formats/name_tree.h"
#include "formats/speedscope.h"
#include "formats/timeline.h"

struct writer {
	const struct clew_export *export;
	struct clew_json *json;
	struct clew_name_tree tree;
	clew_u32_vector path;
};

static void write_frames(struct writer *writer)
{
	const struct clew_profile *profile = writer->export->profile;
	struct clew_json *json = writer->json;
	clew_json_member_object(json, "shared");
	clew_json_member_array(json, "frames");
	for (uint32_t name = 1; name < writer->tree.examples.count; name++) {
		uint32_t file = profile->frames.items[writer->tree.examples.items[name]].file;
		clew_json_open_object(json);
		clew_json_member_text(json, "name", clew_strings_get(&writer->tree.names, name).text);
		if (file)
			clew_json_member_text(json, "file", clew_profile_text(profile, file));
		clew_json_close_object(json);
		clew_output_drain(writer->export->output);
	}
	clew_json_close_array(json);
	clew_json_close_object(json);
}

static char *title_of(const struct clew_export *export, uint32_t id)
{
	const struct clew_profile *profile = export->profile;
	const struct clew_thread *thread = &profile->threads.items[id];
	const struct clew_process *process = &profile->processes.items[thread->process];
	if (!thread->process)
		return clew_copy_text(clew_profile_text(profile, id ? thread->name : export->metric->name));
	return clew_format("%s (%" PRIu32 ")" CLEW_SPEEDSCOPE_THREAD_MARK "%s (%" PRIu32 ")",
			   clew_profile_text(profile, process->name), process->pid,
			   clew_profile_text(profile, thread->name), thread->tid);
}

static void write_stack(struct writer *writer, uint32_t node)
{
	for (; node; node = writer->tree.nodes.items[node].parent)
		CLEW_PUSH(&writer->path, writer->tree.nodes.items[node].frame - 1);
	clew_json_open_array(writer->json);
	while (writer->path.count)
		clew_json_number(writer->json, writer->path.items[--writer->path.count]);
	clew_json_close_array(writer->json);
	clew_output_drain(writer->export->output);
}

static void write_thread(struct writer *writer, struct clew_run run)
{
	static const char *const units[] = { [CLEW_UNIT_COUNT] = "none",
					     [CLEW_UNIT_MILLISECONDS] = "milliseconds",
					     [CLEW_UNIT_BYTES] = "bytes" };
	const struct clew_metric *metric = writer->export->metric;
	struct clew_json *json = writer->json;
	CLEW_AUTO(free) char *title = title_of(writer->export, run.items->group);
	double total = 0;
	CLEW_EACH(moment, &run)
		total += metric->weights[moment->sample];
	clew_json_open_object(json);
	clew_json_member_text(json, "type", "sampled");
	clew_json_member_text(json, "name", title);
	clew_json_member_text(json, "unit", units[metric->unit]);
	clew_json_member_number(json, "startValue", 0);
	clew_json_member_number(json, "endValue", total);
	clew_json_member_array(json, "weights");
	CLEW_EACH(moment, &run) {
		clew_json_number(json, metric->weights[moment->sample]);
		clew_output_drain(writer->export->output);
	}
	clew_json_close_array(json);
	clew_json_member_array(json, "samples");
	CLEW_EACH(moment, &run)
		write_stack(writer, writer->tree.leaves[moment->sample]);
	clew_json_close_array(json);
	clew_json_close_object(json);
}

static struct clew_error *write_speedscope(const struct clew_export *export)
{
	for (size_t i = 0; i < export->metric->count; i++) {
		if (export->metric->weights[i] < 0)
			return clew_error_new(
				"speedscope cannot show the negative weights of this profile; export it as pprof");
	}
	CLEW_AUTO(json) struct clew_json *json = clew_json_create(clew_output_buffer(export->output));
	struct writer writer = { export, .json = json };
	clew_name_tree_build(&writer.tree, export, 0);
	clew_json_open_object(json);
	clew_json_member_text(json, "$schema", CLEW_SPEEDSCOPE_SCHEMA);
	clew_json_member_text(json, "exporter", CLEW_SPEEDSCOPE_EXPORTER CLEW_VERSION);
	write_frames(&writer);
	clew_json_member_array(json, "profiles");
	CLEW_AUTO(vector) clew_timeline timeline = clew_timeline_by_thread(export->profile, export->metric);
	for (struct clew_run run = { 0 }; clew_timeline_next_run(&timeline, &run);)
		write_thread(&writer, run);
	clew_json_close_array(json);
	clew_json_close_object(json);
	clew_name_tree_cleanup(&writer.tree);
	CLEW_RELEASE(&writer.path);
	return NULL;
}

const struct clew_format clew_format_speedscope = { "speedscope", clew_speedscope_recognise,
						    clew_speedscope_read, write_speedscope,
						    .extension = ".speedscope.json" };
