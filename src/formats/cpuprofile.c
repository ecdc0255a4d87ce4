/* The .cpuprofile of Chrome and Node: a tree of nodes, and for each sample its node and time. */
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "formats/json_reader.h"
#include "formats/links.h"
#include "formats/numbers.h"
#include "formats/strangers.h"
#include "formats/timeline.h"

enum place {
	DOCUMENT,
	NODES,
	SAMPLES,
	SAMPLE,
	DELTAS,
	DELTA,
	START_TIME,
	END_TIME,
	NODE,
	ID,
	HIT_COUNT,
	PARENT,
	CHILDREN,
	CHILD,
	CALL_FRAME,
	FUNCTION_NAME,
	URL,
	LINE,
};

static const struct clew_json_place places[] = {
	[NODES] = { DOCUMENT, "nodes", CLEW_JSON_ARRAY },
	[SAMPLES] = { DOCUMENT, "samples", CLEW_JSON_ARRAY },
	[SAMPLE] = { SAMPLES, NULL, CLEW_JSON_NUMBER },
	[DELTAS] = { DOCUMENT, "timeDeltas", CLEW_JSON_ARRAY },
	[DELTA] = { DELTAS, NULL, CLEW_JSON_NUMBER },
	[START_TIME] = { DOCUMENT, "startTime", CLEW_JSON_NUMBER },
	[END_TIME] = { DOCUMENT, "endTime", CLEW_JSON_NUMBER },
	[NODE] = { NODES, NULL, CLEW_JSON_OBJECT },
	[ID] = { NODE, "id", CLEW_JSON_NUMBER },
	[HIT_COUNT] = { NODE, "hitCount", CLEW_JSON_NUMBER },
	[PARENT] = { NODE, "parent", CLEW_JSON_NUMBER },
	[CHILDREN] = { NODE, "children", CLEW_JSON_ARRAY },
	[CHILD] = { CHILDREN, NULL, CLEW_JSON_NUMBER },
	[CALL_FRAME] = { NODE, "callFrame", CLEW_JSON_OBJECT },
	[FUNCTION_NAME] = { CALL_FRAME, "functionName", CLEW_JSON_TEXT },
	[URL] = { CALL_FRAME, "url", CLEW_JSON_TEXT },
	[LINE] = { CALL_FRAME, "lineNumber", CLEW_JSON_NUMBER },
};

struct node {
	uint32_t index, parent, name, path, line;
	double hits;
};

struct reader {
	struct clew_profile *profile;
	struct clew_links links;
	struct node node;
	clew_u32_vector children;
	CLEW_VECTOR(struct hit {
		uint32_t index;
		double count;
	}) hits;
	clew_u32_vector samples;
	clew_timeline timeline; /**< In microseconds. */
	double start_us, end_us, elapsed_us;
};

static bool recognise(struct clew_bytes head)
{
	// V8's other JSON files have call frames too.
	return (clew_json_head_has(head, places[CALL_FRAME].key) ||
		clew_json_head_has(head, places[DELTAS].key)) &&
	       !clew_stranger_advice(head);
}

static uint32_t frame_of(struct clew_profile *profile, const struct node *node)
{
	struct clew_function function = { .name = node->name };
	if (strcmp(clew_profile_text(profile, node->name), "(root)") == 0)
		return 0;
	if (!node->name) {
		CLEW_AUTO(free) char *name = clew_format("(anonymous:%" PRIu32 ")", node->line);
		function.name = clew_profile_string(profile, node->line ? name : "(anonymous)");
	}
	if (node->path)
		function.module = clew_profile_module(
			profile, (struct clew_module){ node->path, .kind = CLEW_MODULE_GENERATED });
	return clew_profile_frame(profile, (struct clew_frame){ clew_profile_function(profile, function),
								node->path, .line = node->line });
}

static const char *add_node(struct reader *reader)
{
	struct node node = reader->node;
	if (!node.index)
		return "a node has no id";
	struct clew_link *link = &reader->links.nodes.items[node.index];
	link->frame = frame_of(reader->profile, &node);
	link->caller = node.parent ? node.parent : link->caller;
	link->is_declared = true;
	CLEW_EACH(child, &reader->children)
		reader->links.nodes.items[*child].caller = node.index;
	if (node.hits > 0)
		CLEW_PUSH(&reader->hits, { node.index, node.hits });
	reader->children.count = 0;
	reader->node = (struct node){ 0 };
	return NULL;
}

static uint32_t intern_url(struct clew_profile *profile, struct clew_string url)
{
	static const char scheme[] = "file://";
	size_t skip = url.length > strlen(scheme) && memcmp(url.text, scheme, strlen(scheme)) == 0
			      ? strlen(scheme)
			      : 0;
	return clew_strings_add(&profile->strings, url.text + skip, url.length - skip);
}

static uint32_t index_of(struct reader *reader, const struct clew_json_value *id)
{
	return clew_links_index(&reader->links, clew_to_u32(id->number));
}

static const char *visit(void *context, int place, const struct clew_json_value *value)
{
	struct reader *reader = context;
	switch (place) {
	case SAMPLE:
		CLEW_PUSH(&reader->samples, index_of(reader, value));
		break;
	case DELTA:
		reader->elapsed_us += value->number;
		CLEW_PUSH(&reader->timeline,
			  { clew_time_key(reader->elapsed_us), 0, (uint32_t)reader->timeline.count });
		break;
	case START_TIME:
		reader->start_us = value->number;
		break;
	case END_TIME:
		reader->end_us = value->number;
		break;
	case NODE:
		return add_node(reader);
	case ID:
		reader->node.index = index_of(reader, value);
		break;
	case HIT_COUNT:
		reader->node.hits = value->number;
		break;
	case PARENT:
		reader->node.parent = index_of(reader, value);
		break;
	case CHILD:
		CLEW_PUSH(&reader->children, index_of(reader, value));
		break;
	case FUNCTION_NAME:
		reader->node.name =
			clew_strings_add(&reader->profile->strings, value->text.text, value->text.length);
		break;
	case URL:
		reader->node.path = intern_url(reader->profile, value->text);
		break;
	case LINE:
		reader->node.line = clew_to_u32(value->number + 1);
		break;
	}
	return NULL;
}

static struct clew_error *add_sample(struct reader *reader, struct clew_metric *metric, uint32_t node,
				     double time, double weight)
{
	uint32_t stack;
	const char *fault = clew_links_resolve(&reader->links, reader->profile, node, &stack);
	if (fault)
		return clew_error_new("in \"nodes\": %s", fault);
	clew_metric_add(metric, time, weight, stack, 0);
	return NULL;
}

/** A sample lasts until the next one. V8 does not always write them in order. */
static struct clew_error *add_timed_samples(struct reader *reader, struct clew_import *import)
{
	struct clew_metric *metric = clew_import_metric(import, "cpu", CLEW_UNIT_MILLISECONDS);
	clew_timeline *timeline = &reader->timeline;
	timeline->count = CLEW_MIN(timeline->count, reader->samples.count);
	clew_timeline_sort(timeline);
	for (size_t i = 0; i < timeline->count; i++) {
		double start = clew_key_time(timeline->items[i].key);
		double end = i + 1 < timeline->count ? clew_key_time(timeline->items[i + 1].key)
			     : import->is_cut	     ? start
						     : fmax(reader->end_us - reader->start_us, start);
		CLEW_TRY(add_sample(reader, metric, reader->samples.items[timeline->items[i].sample],
				    start / CLEW_US_PER_MS, (end - start) / CLEW_US_PER_MS));
	}
	return NULL;
}

/** For a file without a timeline. */
static struct clew_error *add_hits(struct reader *reader, struct clew_import *import)
{
	double total = 0, duration = (reader->end_us - reader->start_us) / CLEW_US_PER_MS;
	CLEW_EACH(hit, &reader->hits)
		total += hit->count;
	bool is_timed = duration > 0;
	struct clew_metric *metric =
		clew_import_metric(import, "cpu", is_timed ? CLEW_UNIT_MILLISECONDS : CLEW_UNIT_COUNT);
	metric->is_summed = true;
	CLEW_EACH(hit, &reader->hits)
		CLEW_TRY(add_sample(reader, metric, hit->index, 0,
				    is_timed ? hit->count / total * duration : hit->count));
	return NULL;
}

static struct clew_error *read_document(struct reader *reader, struct clew_import *import)
{
	static const struct clew_json_schema schema = { places, CLEW_COUNT(places), visit };
	CLEW_TRY(clew_json_read(import, &schema, reader));
	if (!reader->links.nodes.count && !import->is_cut)
		return clew_error_new("it has no \"nodes\", so it is not a .cpuprofile");
	if (!reader->timeline.count || (import->is_cut && reader->hits.count && reader->end_us > 0))
		return add_hits(reader, import);
	if (reader->timeline.count != reader->samples.count && !import->is_cut)
		return clew_error_new("it has %zu \"samples\" but %zu \"timeDeltas\"", reader->samples.count,
				      reader->timeline.count);
	return add_timed_samples(reader, import);
}

static struct clew_error *read_cpuprofile(struct clew_import *import)
{
	struct reader reader = { .profile = import->profile };
	struct clew_error *error = read_document(&reader, import);
	clew_links_cleanup(&reader.links);
	CLEW_RELEASE(&reader.children);
	CLEW_RELEASE(&reader.hits);
	CLEW_RELEASE(&reader.samples);
	CLEW_RELEASE(&reader.timeline);
	return error;
}

const struct clew_format clew_format_cpuprofile = { "cpuprofile", recognise, .read = read_cpuprofile };
