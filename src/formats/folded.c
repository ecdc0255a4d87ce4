/* "root;caller;leaf WEIGHT", one stack a line. */
#include <inttypes.h>

#include "base/units.h"
#include "formats/formats.h"
#include "formats/name_tree.h"
#include "formats/numbers.h"
#include "formats/text_stacks.h"
#include "io/lines.h"

enum {
	MOST_TITLE_LINES = 5
};

static bool split_weight(struct clew_string line, struct clew_string *stack, double *weight)
{
	size_t start = line.length;
	while (start && !clew_is_blank(line.text[start - 1]))
		start--;
	*stack = clew_trim((struct clew_string){ line.text, start });
	return start && clew_parse_decimal(line.text + start, line.length - start, weight);
}

/** A frame may start with '#' too, but a comment has a space there or no stack in it. */
static bool is_comment(struct clew_string line)
{
	line = clew_trim(line);
	return !line.length || (*line.text == '#' && (line.length == 1 || line.text[1] == ' ' ||
						      !memchr(line.text, ';', line.length)));
}

static bool recognise(struct clew_bytes head)
{
	if (memchr(head.data, '\0', head.size))
		return false;
	struct clew_string line, stack;
	double weight;
	for (int titles = 0; titles <= MOST_TITLE_LINES && clew_split_line(&head, &line);) {
		if (is_comment(line))
			continue;
		bool has_frames = memchr(line.text, ';', line.length);
		// Without a weight it may be a stack that is longer than the head.
		if (split_weight(line, &stack, &weight) ? has_frames || titles <= 1
							: has_frames && !head.size)
			return true;
		titles++;
	}
	return false;
}

/** A semicolon before a space and inside brackets is part of a name, as in Rust's "[u8; 32]". */
static const char *frame_end(const char *start, const char *end)
{
	int depth = 0;
	for (const char *counted = start, *mark; (mark = memchr(counted, ';', (size_t)(end - counted)));
	     counted++) {
		if (mark + 1 == end || mark[1] != ' ')
			return mark;
		for (; counted < mark; counted++)
			depth += (*counted == '[' || *counted == '(') - (*counted == ']' || *counted == ')');
		if (depth <= 0)
			return mark;
	}
	return end;
}

struct folded_reader {
	struct clew_text_stacks frames;
	/** Sorted lines start alike: the last stack's text, and where each of its frames ended. */
	clew_buffer previous;
	CLEW_VECTOR(struct step {
		size_t end;
		uint32_t stack;
	}) steps;
};

static size_t common_length(const char *a, const char *b, size_t length)
{
	size_t same = 0;
	while (same + sizeof(uint64_t) <= length && memcmp(a + same, b + same, sizeof(uint64_t)) == 0)
		same += sizeof(uint64_t);
	return same;
}

static uint32_t intern_stack(struct folded_reader *reader, struct clew_string text)
{
	size_t same = common_length(text.text, reader->previous.items,
				    CLEW_MIN(text.length, reader->previous.count));
	// Where a frame ends depends on the semicolon and the byte after it.
	while (reader->steps.count && CLEW_LAST(&reader->steps).end + 2 > same)
		reader->steps.count--;
	reader->previous.count = same;
	clew_put(&reader->previous, text.text + same, text.length - same);
	uint32_t stack = reader->steps.count ? CLEW_LAST(&reader->steps).stack : 0;
	for (size_t at = reader->steps.count ? CLEW_LAST(&reader->steps).end + 1 : 0; at < text.length;) {
		size_t end = (size_t)(frame_end(text.text + at, text.text + text.length) - text.text);
		if (end > at)
			stack = clew_profile_stack(
				reader->frames.profile, stack,
				clew_text_frame(&reader->frames, text.text + at, end - at));
		CLEW_PUSH(&reader->steps, { end, stack });
		at = end + 1;
	}
	return stack;
}

static struct clew_error *read_lines(struct clew_import *import, struct folded_reader *reader)
{
	struct clew_metric *metric = clew_import_metric(import, "cpu", CLEW_UNIT_COUNT);
	metric->is_summed = true;
	bool has_two_weights = true;
	struct clew_lines lines = { .input = import->input };
	for (struct clew_string line, stack; clew_lines_next(&lines, &line);) {
		double weight;
		if (is_comment(line) || (lines.is_unfinished && import->input->is_cut))
			continue;
		if (split_weight(line, &stack, &weight)) {
			clew_metric_add(metric, 0, weight, intern_stack(reader, stack), 0);
			has_two_weights = has_two_weights && split_weight(stack, &stack, &weight);
			continue;
		}
		if (lines.is_unfinished && metric->count)
			clew_import_warn_cut(import);
		else if (!metric->count && !memchr(line.text, ';', line.length))
			clew_import_warn_title(import, lines.number);
		else
			return clew_error_new("line %" PRIu64
					      ": no weight ends it; a folded stack reads 'a;b;c 12'",
					      lines.number);
	}
	if (has_two_weights && metric->count > 1)
		clew_profile_warn(
			import->profile,
			"%s has two numbers on each line, like a differential file; only the last is taken as the weight",
			import->path);
	return NULL;
}

static struct clew_error *read_folded(struct clew_import *import)
{
	struct folded_reader reader = { .frames.profile = import->profile };
	CLEW_RESERVE(&reader.previous, 1);
	struct clew_error *error = read_lines(import, &reader);
	clew_text_stacks_cleanup(&reader.frames);
	CLEW_RELEASE(&reader.previous);
	CLEW_RELEASE(&reader.steps);
	return error;
}

struct branch {
	uint32_t first_child, next_sibling;
	double weight;
};

static int compare_names(const void *left, const void *right, void *names)
{
	return strcmp(clew_strings_get(names, *(const uint32_t *)left).text,
		      clew_strings_get(names, *(const uint32_t *)right).text);
}

static void adopt(struct branch *branches, uint32_t parent, uint32_t node)
{
	branches[node].next_sibling = branches[parent].first_child;
	branches[parent].first_child = node;
}

/** Links each node's children in the order of their names. Only the names of siblings need sorting. */
static struct branch *link_branches(struct clew_name_tree *tree)
{
	const struct clew_stack *nodes = tree->nodes.items;
	struct branch *branches = CLEW_NEW_ARRAY(struct branch, tree->nodes.count);
	CLEW_AUTO(free) uint32_t *child_counts = CLEW_NEW_ARRAY(uint32_t, tree->nodes.count);
	for (uint32_t node = 1; node < tree->nodes.count; node++)
		child_counts[nodes[node].parent]++;
	CLEW_AUTO(vector) clew_u32_vector names = { 0 };
	CLEW_AUTO(free) uint32_t *last_with_name = CLEW_NEW_ARRAY(uint32_t, tree->examples.count);
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint32_t name = nodes[node].frame;
		if (child_counts[nodes[node].parent] == 1) {
			adopt(branches, nodes[node].parent, node);
			continue;
		}
		if (!last_with_name[name])
			CLEW_PUSH(&names, name);
		branches[node].next_sibling = last_with_name[name];
		last_with_name[name] = node;
	}
	if (names.count)
		qsort_r(names.items, names.count, sizeof(*names.items), compare_names, &tree->names);
	while (names.count) {
		for (uint32_t node = last_with_name[names.items[--names.count]], next; node; node = next) {
			next = branches[node].next_sibling;
			adopt(branches, nodes[node].parent, node);
		}
	}
	return branches;
}

struct folded_writer {
	struct clew_output *output;
	clew_buffer path; /**< Each frame has a semicolon before it. */
	double carry;
};

static void write_line(struct folded_writer *writer, double weight)
{
	double rounded = clew_round_keeping_total(weight, &writer->carry);
	if (rounded == 0)
		return;
	clew_buffer *out = clew_output_buffer(writer->output);
	if (writer->path.count)
		clew_put(out, writer->path.items + 1, writer->path.count - 1);
	clew_put_byte(out, ' ');
	clew_put_decimal(out, rounded);
	clew_put_byte(out, '\n');
	clew_output_drain(writer->output);
}

static void push_name(clew_buffer *path, struct clew_string name)
{
	clew_put_byte(path, ';');
	clew_put(path, name.text, name.length);
	char *end = path->items + path->count;
	for (char *mark = end - name.length; (mark = memchr(mark, ';', (size_t)(end - mark)));)
		*mark = ':';
}

static double scale_of(const struct clew_export *export)
{
	const struct clew_metric *metric = export->metric;
	if (export->folded_scale > 0)
		return export->folded_scale;
	return metric->unit == CLEW_UNIT_MILLISECONDS && metric->period > 0 && metric->period < 1
		       ? CLEW_US_PER_MS
		       : 1;
}

static struct clew_error *write_folded(const struct clew_export *export)
{
	CLEW_AUTO(name_tree) struct clew_name_tree tree;
	clew_name_tree_build(&tree, export, CLEW_NAMES_THREADS);
	CLEW_AUTO(free) struct branch *branches = link_branches(&tree);
	double scale = scale_of(export);
	for (size_t i = 0; i < export->metric->count; i++)
		branches[tree.leaves[i]].weight += export->metric->weights[i] * scale;

	struct folded_writer writer = { .output = export->output };
	uint32_t node = 0;
	do {
		write_line(&writer, branches[node].weight);
		uint32_t next = branches[node].first_child;
		for (; !next && node; node = tree.nodes.items[node].parent) {
			writer.path.count -=
				clew_strings_get(&tree.names, tree.nodes.items[node].frame).length + 1;
			next = branches[node].next_sibling;
		}
		if ((node = next))
			push_name(&writer.path, clew_strings_get(&tree.names, tree.nodes.items[node].frame));
	} while (node);
	CLEW_RELEASE(&writer.path);
	return NULL;
}

const struct clew_format clew_format_folded = { "folded", recognise, read_folded, write_folded,
						.extension = ".folded" };
