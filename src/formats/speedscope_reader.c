/* speedscope's own JSON. Its frames may come after the profiles that use them. */
#include <math.h>

#include "formats/json_reader.h"
#include "formats/numbers.h"
#include "formats/speedscope.h"
#include "io/lines.h"

enum place {
	DOCUMENT,
	EXPORTER,
	SHARED,
	PROFILES,
	PROFILE,
	SAMPLES,
	SAMPLE,
	SAMPLE_FRAME,
	WEIGHTS,
	WEIGHT,
	EVENTS,
	EVENT,
	EVENT_TYPE,
	EVENT_TIME,
	EVENT_FRAME,
	PROFILE_NAME,
	UNIT,
	START_VALUE,
	FRAMES,
	FRAME,
	FRAME_NAME,
	FRAME_FILE,
	FRAME_LINE,
};

static const struct clew_json_place places[] = {
	[EXPORTER] = { DOCUMENT, "exporter", CLEW_JSON_TEXT },
	[SHARED] = { DOCUMENT, "shared", CLEW_JSON_OBJECT },
	[PROFILES] = { DOCUMENT, "profiles", CLEW_JSON_ARRAY },
	[PROFILE] = { PROFILES, NULL, CLEW_JSON_OBJECT },
	[SAMPLES] = { PROFILE, "samples", CLEW_JSON_ARRAY },
	[SAMPLE] = { SAMPLES, NULL, CLEW_JSON_ARRAY },
	[SAMPLE_FRAME] = { SAMPLE, NULL, CLEW_JSON_NUMBER },
	[WEIGHTS] = { PROFILE, "weights", CLEW_JSON_ARRAY },
	[WEIGHT] = { WEIGHTS, NULL, CLEW_JSON_NUMBER },
	[EVENTS] = { PROFILE, "events", CLEW_JSON_ARRAY },
	[EVENT] = { EVENTS, NULL, CLEW_JSON_OBJECT },
	[EVENT_TYPE] = { EVENT, "type", CLEW_JSON_TEXT },
	[EVENT_TIME] = { EVENT, "at", CLEW_JSON_NUMBER },
	[EVENT_FRAME] = { EVENT, "frame", CLEW_JSON_NUMBER },
	[PROFILE_NAME] = { PROFILE, "name", CLEW_JSON_TEXT },
	[UNIT] = { PROFILE, "unit", CLEW_JSON_TEXT },
	[START_VALUE] = { PROFILE, "startValue", CLEW_JSON_NUMBER },
	[FRAMES] = { SHARED, "frames", CLEW_JSON_ARRAY },
	[FRAME] = { FRAMES, NULL, CLEW_JSON_OBJECT },
	[FRAME_NAME] = { FRAME, "name", CLEW_JSON_TEXT },
	[FRAME_FILE] = { FRAME, "file", CLEW_JSON_TEXT },
	[FRAME_LINE] = { FRAME, "line", CLEW_JSON_NUMBER },
};

/** One of the file's profiles. */
struct lane {
	uint32_t name;
	struct clew_named_unit unit;
	double start;
	size_t sample_end;
	bool is_evented;
};

struct reader {
	struct clew_profile *profile;
	struct clew_profile *raw; /**< Only for stacks, whose frames are the file's indexes. */
	clew_u32_vector frames, samples;
	CLEW_VECTOR(double) weights;
	CLEW_VECTOR(struct lane) lanes;
	struct clew_table processes;
	bool is_our_own, has_profiles;
	/* What is being read. */
	struct clew_frame frame;
	struct lane lane;
	uint32_t stack;
	struct {
		bool opens;
		uint32_t frame;
		double time, previous_time;
	} event;
};

bool clew_speedscope_recognise(struct clew_bytes head)
{
	return clew_json_head_has(head, CLEW_SPEEDSCOPE_SCHEMA) ||
	       clew_json_head_has(head, places[START_VALUE].key) ||
	       (clew_json_head_has(head, places[SHARED].key) && clew_json_head_has(head, places[FRAMES].key));
}

/** The time since the last event goes to the stack that was open. */
static const char *add_event(struct reader *reader)
{
	if (!reader->lane.is_evented)
		reader->event.previous_time = reader->lane.start = reader->event.time;
	reader->lane.is_evented = true;
	double elapsed = reader->event.time - reader->event.previous_time;
	if (elapsed < 0)
		return "an event is earlier than the one before it";
	if (elapsed > 0) {
		CLEW_PUSH(&reader->samples, reader->stack);
		CLEW_PUSH(&reader->weights, elapsed);
	}
	reader->event.previous_time = reader->event.time;
	const struct clew_stack *open = &reader->raw->stacks.items[reader->stack];
	if (!reader->event.opens && (!reader->stack || open->frame != reader->event.frame))
		return "an event closes a frame that is not the innermost open one";
	reader->stack = reader->event.opens
				? clew_profile_stack(reader->raw, reader->stack, reader->event.frame)
				: open->parent;
	return NULL;
}

static void close_lane(struct reader *reader)
{
	reader->lane.sample_end = reader->samples.count;
	CLEW_PUSH(&reader->lanes, reader->lane);
	reader->lane = (struct lane){ .unit = CLEW_PLAIN_COUNT };
	reader->stack = 0;
}

/** Other writers tell Python's many "__init__" apart only by their files, so those serve as modules. */
static uint32_t finished_frame(const struct reader *reader)
{
	struct clew_profile *profile = reader->profile;
	struct clew_frame frame = reader->frame;
	struct clew_function function = profile->functions.items[frame.function];
	if (frame.file && !function.module && !reader->is_our_own) {
		function.module = clew_profile_module(
			profile, (struct clew_module){ frame.file, .kind = CLEW_MODULE_GENERATED });
		frame.function = clew_profile_function(profile, function);
	}
	return clew_profile_frame(profile, frame);
}

static void visit_frame(struct reader *reader, int place, const struct clew_json_value *value)
{
	struct clew_profile *profile = reader->profile;
	if (place == FRAME_NAME) {
		uint32_t frame = clew_profile_named_frame(profile, value->text.text, value->text.length);
		reader->frame.function = profile->frames.items[frame].function;
	} else if (place == FRAME_FILE) {
		reader->frame.file =
			clew_strings_add(&profile->strings, value->text.text, value->text.length);
	} else if (place == FRAME_LINE) {
		reader->frame.line = clew_to_u32(value->number);
	} else if (place == FRAME) {
		CLEW_PUSH(&reader->frames, finished_frame(reader));
		reader->frame = (struct clew_frame){ 0 };
	}
}

static uint32_t frame_index(const struct clew_json_value *value)
{
	return value->number < 0 ? UINT32_MAX : clew_to_u32(value->number);
}

static const char *visit(void *context, int place, const struct clew_json_value *value)
{
	struct reader *reader = context;
	switch (place) {
	case EXPORTER:
		reader->is_our_own = clew_bytes_start_with(
			(struct clew_bytes){ (const uint8_t *)value->text.text, value->text.length },
			CLEW_SPEEDSCOPE_EXPORTER);
		break;
	case SAMPLE_FRAME:
		reader->stack = clew_profile_stack(reader->raw, reader->stack, frame_index(value));
		break;
	case SAMPLE:
		CLEW_PUSH(&reader->samples, reader->stack);
		reader->stack = 0;
		break;
	case WEIGHT:
		CLEW_PUSH(&reader->weights, value->number);
		break;
	case EVENT_TYPE:
		reader->event.opens = clew_string_is(value->text, "O");
		return reader->event.opens || clew_string_is(value->text, "C") ? NULL
									       : "\"O\" or \"C\" is expected";
	case EVENT_TIME:
		reader->event.time = value->number;
		break;
	case EVENT_FRAME:
		reader->event.frame = frame_index(value);
		break;
	case EVENT:
		return add_event(reader);
	case PROFILE_NAME:
		reader->lane.name =
			clew_strings_add(&reader->profile->strings, value->text.text, value->text.length);
		break;
	case UNIT:
		reader->lane.unit = clew_unit_named(value->text);
		break;
	case START_VALUE:
		reader->lane.start = reader->lane.is_evented ? reader->lane.start : value->number;
		break;
	case PROFILES:
		reader->has_profiles = true;
		break;
	case PROFILE:
		close_lane(reader);
		return reader->samples.count == reader->weights.count
			       ? NULL
			       : "\"samples\" and \"weights\" differ in length";
	default:
		visit_frame(reader, place, value);
	}
	return NULL;
}

/** Splits "NAME (NUMBER)", which ends at @p end. */
static bool split_number(struct clew_profile *profile, const char *text, const char *end, uint32_t *name,
			 uint32_t *id)
{
	const char *open = memrchr(text, '(', (size_t)(end - text));
	double number;
	if (!open || open == text || end[-1] != ')' ||
	    !clew_parse_decimal(open + 1, (size_t)(end - open) - 2, &number))
		return false;
	*name = clew_strings_add(&profile->strings, text, (size_t)(open - text) - 1);
	*id = clew_to_u32(number);
	return true;
}

static uint32_t thread_of(struct reader *reader, size_t index)
{
	struct clew_profile *profile = reader->profile;
	const char *title = clew_profile_text(profile, reader->lanes.items[index].name);
	const char *mark = strstr(title, CLEW_SPEEDSCOPE_THREAD_MARK);
	struct clew_process process = { 0 };
	struct clew_thread thread = { .tid = (uint32_t)index + 1, .name = reader->lanes.items[index].name };
	if (mark && split_number(profile, title, mark, &process.name, &process.pid) &&
	    split_number(profile, mark + strlen(CLEW_SPEEDSCOPE_THREAD_MARK), strchr(mark, '\0'),
			 &thread.name, &thread.tid))
		thread.process = clew_intern_process(profile, &reader->processes, process);
	return thread.process || reader->lanes.count > 1 ? clew_profile_add_thread(profile, thread) : 0;
}

static void add_samples(struct reader *reader, struct clew_import *import, const uint32_t *stacks)
{
	double origin = INFINITY;
	CLEW_EACH(lane, &reader->lanes)
		origin = fmin(origin, clew_in_own_unit(lane->unit, lane->start));
	size_t sample = 0;
	CLEW_EACH(lane, &reader->lanes) {
		enum clew_unit unit = lane->unit.unit;
		struct clew_metric *metric =
			clew_import_metric(import, unit == CLEW_UNIT_BYTES ? "bytes" : "cpu", unit);
		metric->is_span |= lane->is_evented && unit == CLEW_UNIT_MILLISECONDS;
		metric->is_summed |= unit != CLEW_UNIT_MILLISECONDS;
		uint32_t thread = thread_of(reader, (size_t)(lane - reader->lanes.items));
		for (double at = lane->start; sample < lane->sample_end;
		     at += reader->weights.items[sample++]) {
			double time = unit == CLEW_UNIT_MILLISECONDS
					      ? clew_in_own_unit(lane->unit, at) - origin
					      : 0;
			if (reader->samples.items[sample] || !lane->is_evented)
				clew_metric_add(metric, time,
						clew_in_own_unit(lane->unit, reader->weights.items[sample]),
						stacks[reader->samples.items[sample]], thread);
		}
	}
}

/** Keeps the samples that have their weights. If the cut came before all weights, each counts as one. */
static void close_cut_lane(struct reader *reader)
{
	if (!reader->weights.count) {
		reader->lane.unit = CLEW_PLAIN_COUNT;
		while (reader->weights.count < reader->samples.count)
			CLEW_PUSH(&reader->weights, 1);
	}
	reader->samples.count = CLEW_MIN(reader->samples.count, reader->weights.count);
	if (reader->samples.count > (reader->lanes.count ? CLEW_LAST(&reader->lanes).sample_end : 0))
		close_lane(reader);
}

static struct clew_error *read_document(struct reader *reader, struct clew_import *import)
{
	static const struct clew_json_schema schema = { places, CLEW_COUNT(places), visit };
	CLEW_TRY(clew_json_read(import, &schema, reader));
	if (import->is_cut)
		close_cut_lane(reader);
	else if (!reader->has_profiles)
		return clew_error_new("it has no \"profiles\", so it is not in speedscope's format");
	CLEW_AUTO(free) uint32_t *stacks = CLEW_NEW_ARRAY(uint32_t, reader->raw->stacks.count);
	for (size_t id = 1; id < reader->raw->stacks.count; id++) {
		struct clew_stack raw = reader->raw->stacks.items[id];
		if (raw.frame >= reader->frames.count && !import->is_cut)
			return clew_error_new("a sample has a frame that is not among the %zu \"frames\"",
					      reader->frames.count);
		uint32_t frame = raw.frame < reader->frames.count
					 ? reader->frames.items[raw.frame]
					 : clew_profile_frame(reader->profile, (struct clew_frame){ 0 });
		stacks[id] = clew_profile_stack(reader->profile, stacks[raw.parent], frame);
	}
	add_samples(reader, import, stacks);
	return NULL;
}

struct clew_error *clew_speedscope_read(struct clew_import *import)
{
	CLEW_AUTO(profile) struct clew_profile *raw = clew_profile_create();
	struct reader reader = { import->profile, raw, .lane.unit = CLEW_PLAIN_COUNT };
	struct clew_error *error = read_document(&reader, import);
	CLEW_RELEASE(&reader.frames);
	CLEW_RELEASE(&reader.samples);
	CLEW_RELEASE(&reader.weights);
	CLEW_RELEASE(&reader.lanes);
	clew_table_cleanup(&reader.processes);
	return error;
}
