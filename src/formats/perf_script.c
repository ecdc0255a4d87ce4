/* The text of `perf script`: a line for each sample, then one for each frame, leaf first. */
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "formats/formats.h"
#include "formats/guess.h"
#include "formats/numbers.h"
#include "formats/perf_metrics.h"
#include "formats/perf_script_syntax.h"
#include "formats/text_stacks.h"
#include "io/lines.h"
#include "support/text.h"

enum {
	MOST_TITLE_LINES = 8
};

struct sample {
	uint64_t line; /**< 0 if no sample is open. */
	uint32_t event, thread;
	double time, period;
	bool is_certain, is_other_record, has_call_chain, has_inlines;
};

struct script_reader {
	struct clew_import *import;
	struct clew_profile *profile;
	struct clew_lines lines;
	struct clew_text_stacks stacks;
	struct clew_strings event_names;
	CLEW_VECTOR(struct clew_perf_metric) events; /**< By name. */
	struct clew_table processes, threads, metric_names;
	struct sample sample;
	double first_seconds;
	bool has_samples, has_call_chains, frames_end_in_dso;
};

static bool is_ignored(struct clew_string line)
{
	return !line.length || *line.text == '#';
}

static bool recognise(struct clew_bytes head)
{
	struct clew_string line;
	struct clew_script_frame frame;
	for (int titles = 0; titles <= MOST_TITLE_LINES && clew_split_line(&head, &line);) {
		if (is_ignored(line))
			continue;
		if (*line.text == '\t' && clew_parse_script_frame(line, &frame))
			return true;
		if (!memchr(line.text, ';', line.length) && clew_parse_script_header(line).is_certain)
			return true;
		titles++;
	}
	return false;
}

static uint32_t intern(struct script_reader *reader, struct clew_string text)
{
	return clew_strings_add(&reader->profile->strings, text.text, text.length);
}

static uint32_t new_frame(struct script_reader *reader, const struct clew_script_frame *text)
{
	struct clew_module module = { .path = intern(reader, text->dso) };
	if (text->in_kernel)
		module.kind = CLEW_MODULE_KERNEL;
	else if (clew_ends_with(clew_profile_text(reader->profile, module.path), ".map"))
		module.kind = CLEW_MODULE_GENERATED;
	struct clew_function function = { .module = module.path ? clew_profile_module(reader->profile, module)
								: 0,
					  .name = intern(reader, text->symbol) };
	struct clew_frame frame = { .function = clew_profile_function(reader->profile, function),
				    .inlined = text->is_inlined };
	return clew_profile_frame(reader->profile, frame);
}

static bool add_frame(struct script_reader *reader, struct clew_string line)
{
	uint32_t *frame = clew_text_frame_slot(&reader->stacks, line.text, line.length);
	if (!*frame) {
		struct clew_script_frame text;
		if (!clew_parse_script_frame(line, &text))
			return false;
		*frame = new_frame(reader, &text);
		reader->frames_end_in_dso |= text.dso.length != 0;
	}
	reader->sample.has_inlines |= reader->profile->frames.items[*frame].inlined;
	CLEW_PUSH(&reader->stacks.pending, *frame);
	return true;
}

/** The field "srcline" puts "FILE:LINE", "DSO[OFFSET]" or "SYMBOL+OFFSET" under a frame. */
static void add_source_line(struct script_reader *reader, struct clew_string line)
{
	static const char mark[] = " (inlined)";
	uint32_t *id = &CLEW_LAST(&reader->stacks.pending);
	struct clew_frame frame = reader->profile->frames.items[*id];
	line = clew_trim(line);
	if (line.length > strlen(mark) &&
	    memcmp(line.text + line.length - strlen(mark), mark, strlen(mark)) == 0) {
		line.length -= strlen(mark);
		frame.inlined = reader->sample.has_inlines = true;
	}
	const char *colon = memrchr(line.text, ':', line.length);
	size_t path_length = colon ? (size_t)(colon - line.text) : 0;
	double number;
	if (colon && clew_parse_decimal(colon + 1, line.length - path_length - 1, &number) &&
	    clew_to_u32(number)) {
		frame.file = intern(reader, (struct clew_string){ line.text, path_length });
		frame.line = clew_to_u32(number);
	}
	*id = clew_profile_frame(reader->profile, frame);
}

/** perf prints no module for an inlined frame: it is its caller's. */
static void place_inlined_frames(struct script_reader *reader)
{
	struct clew_profile *profile = reader->profile;
	uint32_t module = 0;
	for (size_t i = reader->stacks.pending.count; i--;) {
		struct clew_frame frame = profile->frames.items[reader->stacks.pending.items[i]];
		struct clew_function function = profile->functions.items[frame.function];
		if (!frame.inlined || function.module) {
			module = function.module;
			continue;
		}
		function.module = module;
		frame.function = clew_profile_function(profile, function);
		reader->stacks.pending.items[i] = clew_profile_frame(profile, frame);
	}
}

static const struct clew_perf_metric *event_of(struct script_reader *reader, const struct sample *sample)
{
	struct clew_perf_metric *event = CLEW_AT(&reader->events, sample->event);
	if (event->metric)
		return event;
	const char *name = clew_strings_get(&reader->event_names, sample->event).text;
	struct clew_perf_event_kind kind = { name, clew_perf_names_clock(name) && sample->period > 0,
					     sample->period };
	*event = clew_perf_metric(reader->import, &reader->metric_names, kind);
	return event;
}

static struct clew_error *close_sample(struct script_reader *reader)
{
	struct sample sample = reader->sample;
	reader->sample = (struct sample){ 0 };
	if (sample.has_inlines)
		place_inlined_frames(reader);
	uint32_t stack = clew_text_stacks_take(&reader->stacks);
	if (!sample.line || sample.is_other_record)
		return NULL;
	if (!sample.is_certain && !stack) {
		if (reader->has_samples)
			return clew_error_new("line %" PRIu64
					      ": it is neither a sample nor a frame of perf script; "
					      "keep perf's messages out of the file",
					      sample.line);
		clew_import_warn_title(reader->import, sample.line);
		return NULL;
	}
	const struct clew_perf_metric *event = event_of(reader, &sample);
	clew_metric_add(event->metric, sample.time, clew_perf_weight(event, sample.period), stack,
			sample.thread);
	reader->has_samples = true;
	reader->has_call_chains |= sample.has_call_chain;
	return NULL;
}

/** A process is named after its main thread, and a new name there is taken for an exec. */
static uint32_t process_of(struct script_reader *reader, const struct clew_script_header *header,
			   uint32_t name)
{
	uint64_t key = clew_pair(header->pid ? 0 : name, header->pid);
	uint32_t id = clew_table_get(&reader->processes, key);
	bool is_renamed =
		id && header->pid == header->tid && reader->profile->processes.items[id].name != name;
	if (!id || (is_renamed && clew_table_get(&reader->threads, clew_pair(id, header->pid)))) {
		id = clew_profile_add_process(reader->profile,
					      (struct clew_process){ header->pid, .name = name });
		clew_table_set(&reader->processes, key, id);
	} else if (is_renamed) {
		reader->profile->processes.items[id].name = name;
	}
	return id;
}

static uint32_t thread_of(struct script_reader *reader, const struct clew_script_header *header)
{
	uint32_t name = intern(reader, header->comm);
	if (!name && !header->has_id)
		return 0;
	struct clew_thread thread = { process_of(reader, header, name), header->tid, name };
	return clew_intern_thread(reader->profile, &reader->threads, thread);
}

static void open_sample(struct script_reader *reader, const struct clew_script_header *header)
{
	if (header->is_other_record) {
		reader->sample = (struct sample){ .line = reader->lines.number, .is_other_record = true };
		return;
	}
	if (header->has_time && reader->first_seconds == 0)
		reader->first_seconds = header->seconds;
	double ns =
		header->has_time ? round((header->seconds - reader->first_seconds) * CLEW_NS_PER_SECOND) : 0;
	reader->sample = (struct sample){ .line = reader->lines.number,
					  .time = ns / CLEW_NS_PER_MS,
					  .period = header->period,
					  .is_certain = header->is_certain };

	reader->sample.event =
		clew_strings_add(&reader->event_names, header->event.text,
				 header->event.length ? header->event.length - strlen(":") : 0);
	reader->sample.thread = thread_of(reader, header);
	if (header->frame.length)
		add_frame(reader, header->frame);
}

static bool add_chain_frame(struct script_reader *reader, struct clew_string line)
{
	struct sample *sample = &reader->sample;
	if (!sample->has_call_chain)
		reader->stacks.pending.count = 0; // What the first line had was the field "addr".
	if (!add_frame(reader, line))
		return false;
	sample->has_call_chain = true;
	sample->line = sample->line ? sample->line : reader->lines.number;
	return true;
}

static struct clew_error *read_line(struct script_reader *reader, struct clew_string line)
{
	if (line.length && (*line.text == '#' || (*line.text == '\t' && add_chain_frame(reader, line))))
		return NULL;
	line = clew_script_without_details(line);
	if (!line.length)
		return close_sample(reader);
	// A sample without a call chain is indented too, and an editor may have turned tabs into spaces.
	struct clew_script_header header = clew_parse_script_header(line);
	bool has_frames = reader->stacks.pending.count;
	bool awaits_frames = reader->sample.line && (reader->sample.has_call_chain || !has_frames);
	if (clew_is_blank(*line.text) && !header.has_time) {
		if (awaits_frames && add_chain_frame(reader, line))
			return NULL;
		if (has_frames && (reader->sample.has_call_chain || !header.is_certain)) {
			add_source_line(reader, line);
			return NULL;
		}
	}
	CLEW_TRY(close_sample(reader));
	open_sample(reader, &header);
	return NULL;
}

/** A last line may lack its end only because an editor left that out. */
static bool is_cut_off(const struct script_reader *reader, struct clew_string line)
{
	if (!reader->lines.is_unfinished || !line.length || *line.text == '#')
		return false;
	return reader->import->input->is_cut || (reader->has_call_chains && !reader->sample.line) ||
	       (reader->frames_end_in_dso && line.text[line.length - 1] != ')');
}

static struct clew_error *read_lines(struct script_reader *reader)
{
	for (struct clew_string line; clew_lines_next(&reader->lines, &line);) {
		if (is_cut_off(reader, line)) {
			clew_import_warn_cut(reader->import);
			if (reader->sample.has_call_chain || !reader->sample.is_certain ||
			    reader->has_call_chains)
				return NULL;
			break;
		}
		CLEW_TRY(read_line(reader, line));
	}
	return close_sample(reader);
}

static struct clew_error *read_script(struct clew_import *import)
{
	struct script_reader reader = { import, import->profile, .lines.input = import->input,
					.stacks.profile = import->profile };
	struct clew_error *error = read_lines(&reader);
	CLEW_AUTO(vector) clew_metric_list guessed = { 0 };
	CLEW_EACH(event, &reader.events) {
		// Without the field "dso", the start of a thread cannot be told from any other function.
		if (event->metric && reader.has_call_chains && reader.frames_end_in_dso)
			CLEW_PUSH(&guessed, event->metric);
	}
	clew_guess_verdicts(import->profile, &guessed);
	clew_text_stacks_cleanup(&reader.stacks);
	clew_strings_cleanup(&reader.event_names);
	CLEW_RELEASE(&reader.events);
	clew_table_cleanup(&reader.processes);
	clew_table_cleanup(&reader.threads);
	clew_table_cleanup(&reader.metric_names);
	return error;
}

const struct clew_format clew_format_perf_script = { "perf script", recognise, .read = read_script };
