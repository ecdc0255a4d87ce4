/*
 * The profiles that Go writes with debug=1: a title, and then for each stack a line of numbers and a comment
 * for each frame, leaf first. The metrics are those that pprof makes of them.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "formats/formats.h"
#include "formats/numbers.h"
#include "formats/text_stacks.h"
#include "io/lines.h"
#include "support/text.h"

enum {
	MOST_METRICS = 4,
	LONGEST_TITLE = 200,
};

enum kind {
	KIND_NONE,
	KIND_HEAP,
	KIND_CONTENTION,
	KIND_COUNT, /**< Goroutines, threads, or what a program counts itself. */
};

struct title {
	enum kind kind;
	char name[LONGEST_TITLE]; /**< Of what is counted. */
	int64_t total;		  /**< Of that, or of allocations. */
	int64_t twice_the_rate;	  /**< Twice the mean bytes between samples of the heap. */
};

struct reader {
	struct clew_import *import;
	struct title title;
	struct clew_text_stacks stacks;
	struct clew_metric *metrics[MOST_METRICS];
	double weights[MOST_METRICS]; /**< Of the open sample. */
	double counted;
	int64_t cycles_per_second, sampling_period;
	bool is_unscaled; /**< By that period. */
};

static struct title parse_title(struct clew_string line)
{
	CLEW_AUTO(free)
	char *text = clew_format("%.*s", (int)CLEW_MIN(line.length, LONGEST_TITLE - 1), line.text);
	struct title title = { 0 };
	char more;
	if (sscanf(text, "heap profile: %*d: %*d [%" SCNd64 ": %*d] @ heap/%" SCNd64, &title.total,
		   &title.twice_the_rate) == 2)
		title.kind = KIND_HEAP;
	else if (sscanf(text, "%s profile: total %" SCNd64 "%c", title.name, &title.total, &more) == 2)
		title.kind = KIND_COUNT;
	else if (strcmp(text, "--- contention:") == 0 || strcmp(text, "--- mutex:") == 0)
		title.kind = KIND_CONTENTION;
	return title;
}

static bool recognise(struct clew_bytes head)
{
	struct clew_string line = { "", 0 };
	while (!line.length && clew_split_line(&head, &line))
		continue;
	return parse_title(clew_trim(line)).kind != KIND_NONE;
}

static void add_metrics(struct reader *reader)
{
	const struct {
		const char *name;
		enum clew_unit unit;
	} metrics[][MOST_METRICS] = {
		[KIND_HEAP] = { { "inuse_space", CLEW_UNIT_BYTES },
				{ "inuse_objects", CLEW_UNIT_COUNT },
				{ "alloc_space", CLEW_UNIT_BYTES },
				{ "alloc_objects", CLEW_UNIT_COUNT } },
		[KIND_CONTENTION] = { { "delay", CLEW_UNIT_MILLISECONDS }, { "contentions", CLEW_UNIT_COUNT } },
		[KIND_COUNT] = { { reader->title.name, CLEW_UNIT_COUNT } },
	}, *own = metrics[reader->title.kind];
	for (size_t i = 0; i < MOST_METRICS && own[i].name; i++) {
		reader->metrics[i] = clew_import_metric(reader->import, own[i].name, own[i].unit);
		reader->metrics[i]->is_summed = true;
	}
}

/** Small objects are sampled less often than large ones, and stand for more. */
static void weigh_objects(const struct title *title, int64_t count, int64_t size, double weights[2])
{
	double rate = floor((double)title->twice_the_rate / 2), scale = 1;
	if (rate > 1 && count > 0 && size > 0)
		scale = 1 / -expm1(-(double)size / (double)count / rate);
	weights[0] = trunc(fmin((double)size * scale, CLEW_LARGEST_NUMBER));
	weights[1] = trunc(fmin((double)count * scale, CLEW_LARGEST_NUMBER));
}

static bool open_heap_sample(struct reader *reader, const char *line)
{
	int64_t live, live_size, all, all_size;
	if (sscanf(line, "%" SCNd64 ": %" SCNd64 " [%" SCNd64 ": %" SCNd64, &live, &live_size, &all,
		   &all_size) != 4)
		return false;
	weigh_objects(&reader->title, live, live_size, reader->weights);
	weigh_objects(&reader->title, all, all_size, reader->weights + 2);
	reader->counted += (double)all;
	return true;
}

static bool open_contention_sample(struct reader *reader, const char *line)
{
	int64_t cycles, count;
	if (sscanf(line, "%" SCNd64 " %" SCNd64, &cycles, &count) != 2 || reader->cycles_per_second <= 0)
		return false;
	reader->weights[0] = (double)cycles / (double)reader->cycles_per_second * CLEW_MS_PER_SECOND;
	reader->weights[1] = (double)count;
	reader->is_unscaled |= reader->sampling_period > 1 && count % reader->sampling_period != 0;
	return true;
}

/** Newer Go multiplies a mutex profile by its period itself, and prints that all the same. Only the counts
 * tell. */
static void apply_sampling_period(const struct reader *reader)
{
	for (size_t i = 0; reader->is_unscaled && reader->metrics[i]; i++) {
		for (size_t sample = 0; sample < reader->metrics[i]->count; sample++) {
			double *weight = &reader->metrics[i]->weights[sample];
			*weight = fmax(fmin(*weight * (double)reader->sampling_period, CLEW_LARGEST_NUMBER),
				       -CLEW_LARGEST_NUMBER);
		}
	}
}

static bool open_sample(struct reader *reader, const char *line)
{
	if (reader->title.kind == KIND_HEAP)
		return open_heap_sample(reader, line);
	if (reader->title.kind == KIND_CONTENTION)
		return open_contention_sample(reader, line);
	if (!clew_parse_decimal(line, strcspn(line, " "), reader->weights))
		return false;
	reader->counted += *reader->weights;
	return true;
}

static void close_sample(struct reader *reader)
{
	uint32_t stack = clew_text_stacks_take(&reader->stacks);
	for (size_t i = 0; i < MOST_METRICS; i++) {
		if (reader->weights[i] != 0)
			clew_metric_add(reader->metrics[i], 0, reader->weights[i], stack, 0);
		reader->weights[i] = 0;
	}
}

/** @param text "0xPC NAME+0xOFFSET FILE:LINE", or the first alone. */
static uint32_t new_frame(struct clew_profile *profile, const char *text)
{
	const char *name = text + strcspn(text, " \t"), *offset = strstr(name, "+0x");
	if (!offset)
		return clew_profile_frame(profile, (struct clew_frame){ 0 });
	name += strspn(name, " \t");
	struct clew_function function = { .name = clew_strings_add(&profile->strings, name,
								   (size_t)(offset - name)) };
	struct clew_frame frame = { .function = clew_profile_function(profile, function) };
	const char *file = offset + strcspn(offset, " \t"), *colon = strrchr(file, ':');
	if (colon) {
		file += strspn(file, " \t");
		frame.file = clew_strings_add(&profile->strings, file, (size_t)(colon - file));
		frame.line = (uint32_t)strtoul(colon + 1, NULL, 10);
	}
	return clew_profile_frame(profile, frame);
}

/** The other comments hold labels and statistics. */
static void read_comment(struct reader *reader, const char *text)
{
	text += strspn(text, "# \t");
	if (!clew_starts_with(text, "0x"))
		return;
	uint32_t *frame = clew_text_frame_slot(&reader->stacks, text, strlen(text));
	*frame = *frame ? *frame : new_frame(reader->stacks.profile, text);
	CLEW_PUSH(&reader->stacks.pending, *frame);
}

static bool read_line(struct reader *reader, const char *line)
{
	if (*line == '#') {
		read_comment(reader, line);
		return true;
	}
	close_sample(reader);
	if (strchr(line, '@'))
		return open_sample(reader, line);
	return sscanf(line, "cycles/second=%" SCNd64, &reader->cycles_per_second) == 1 ||
	       sscanf(line, "sampling period=%" SCNd64, &reader->sampling_period) == 1;
}

/** A last line may lack its end only because an editor left that out. Then it is a whole comment. */
static bool is_cut_off(const struct clew_lines *lines, const char *line)
{
	return lines->is_unfinished &&
	       (lines->input->is_cut || (*line == '#' ? !strpbrk(line, ":=") : !strchr(line, '=')));
}

static struct clew_error *read_lines(struct reader *reader)
{
	struct clew_lines lines = { .input = reader->import->input };
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	for (struct clew_string line; clew_lines_next(&lines, &line);) {
		line = clew_trim(line);
		if (!line.length)
			continue;
		text.count = 0;
		clew_put(&text, line.text, line.length);
		if (!reader->title.kind) {
			reader->title = parse_title(line);
			add_metrics(reader);
		} else if (is_cut_off(&lines, clew_buffer_text(&text))) {
			clew_import_warn_cut(reader->import);
			return NULL;
		} else if (!read_line(reader, text.items)) {
			return clew_error_new("line %" PRIu64
					      ": it is neither a sample nor a frame of a Go profile",
					      lines.number);
		}
	}
	close_sample(reader);
	if (reader->counted < (double)reader->title.total)
		clew_import_warn_cut(reader->import);
	return NULL;
}

static struct clew_error *read_go_text(struct clew_import *import)
{
	struct reader reader = { import, .stacks.profile = import->profile };
	struct clew_error *error = read_lines(&reader);
	apply_sampling_period(&reader);
	clew_text_stacks_cleanup(&reader.stacks);
	return error;
}

const struct clew_format clew_format_go_text = { "Go text", recognise, .read = read_go_text };
