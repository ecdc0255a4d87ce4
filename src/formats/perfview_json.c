/* PerfView's JSON stack source: each sample spells out its frames, leaf first. */
#include "formats/json_reader.h"
#include "formats/json_writer.h"
#include "formats/name_tree.h"
#include "formats/text_stacks.h"

enum place {
	DOCUMENT,
	STACK_SOURCE,
	SAMPLES,
	SAMPLE,
	TIME,
	METRIC,
	STACK,
	FRAME,
};

static const struct clew_json_place places[] = {
	[STACK_SOURCE] = { DOCUMENT, "StackSource", CLEW_JSON_OBJECT },
	[SAMPLES] = { STACK_SOURCE, "Samples", CLEW_JSON_ARRAY },
	[SAMPLE] = { SAMPLES, NULL, CLEW_JSON_OBJECT },
	[TIME] = { SAMPLE, "Time", CLEW_JSON_NUMBER },
	[METRIC] = { SAMPLE, "Metric", CLEW_JSON_NUMBER },
	[STACK] = { SAMPLE, "Stack", CLEW_JSON_ARRAY },
	[FRAME] = { STACK, NULL, CLEW_JSON_TEXT },
};

struct reader {
	struct clew_text_stacks stacks;
	struct clew_metric *metric;
	double time, weight;
};

static bool recognise(struct clew_bytes head)
{
	return clew_json_head_has(head, places[STACK_SOURCE].key);
}

static const char *visit(void *context, int place, const struct clew_json_value *value)
{
	struct reader *reader = context;
	if (place == FRAME) {
		CLEW_PUSH(&reader->stacks.pending,
			  clew_text_frame(&reader->stacks, value->text.text, value->text.length));
	} else if (place == TIME) {
		reader->time = value->number;
	} else if (place == METRIC) {
		reader->weight = value->number;
	} else if (place == SAMPLE) {
		clew_metric_add(reader->metric, reader->time, reader->weight,
				clew_text_stacks_take(&reader->stacks), 0);
		reader->time = 0;
		reader->weight = 1;
	}
	return NULL;
}

static struct clew_error *read_json(struct clew_import *import)
{
	static const struct clew_json_schema schema = { places, CLEW_COUNT(places), visit };
	struct reader reader = { .stacks.profile = import->profile, .weight = 1 };
	reader.metric = clew_import_metric(import, "cpu", CLEW_UNIT_MILLISECONDS);
	struct clew_error *error = clew_json_read(import, &schema, &reader);
	clew_text_stacks_cleanup(&reader.stacks);
	return error;
}

static struct clew_error *write_json(const struct clew_export *export)
{
	CLEW_AUTO(name_tree) struct clew_name_tree tree;
	clew_name_tree_build(&tree, export, CLEW_NAMES_FULL | CLEW_NAMES_THREADS);
	CLEW_AUTO(strings) struct clew_strings quoted = clew_json_quote_all(&tree.names);
	CLEW_AUTO(json) struct clew_json *json = clew_json_create(clew_output_buffer(export->output));
	clew_json_open_object(json);
	clew_json_member_object(json, places[STACK_SOURCE].key);
	clew_json_member_array(json, places[SAMPLES].key);
	for (size_t i = 0; i < export->metric->count; i++) {
		clew_json_open_object(json);
		clew_json_member_number(json, places[TIME].key, export->metric->times[i]);
		clew_json_member_number(json, places[METRIC].key, export->metric->weights[i]);
		clew_json_member_array(json, places[STACK].key);
		for (uint32_t node = tree.leaves[i]; node; node = tree.nodes.items[node].parent) {
			struct clew_string name = clew_strings_get(&quoted, tree.nodes.items[node].frame);
			clew_json_raw(json, name.text, name.length);
		}
		clew_json_close_array(json);
		clew_json_close_object(json);
		clew_output_drain(export->output);
	}
	clew_json_close_array(json);
	clew_json_close_object(json);
	clew_json_close_object(json);
	return NULL;
}

const struct clew_format clew_format_perfview_json = { "perfview-json", recognise, read_json, write_json,
						       .extension = ".perfView.json" };
