/* PerfView's XML stack source: tables of frames and stacks, or samples that spell out their frames. */
#include <expat.h>
#include <strings.h>

#include "formats/formats.h"
#include "formats/links.h"
#include "formats/name_tree.h"
#include "formats/numbers.h"
#include "formats/text_stacks.h"
#include "io/lines.h"

enum {
	DEEPEST_NESTING = 1000
};

struct xml_reader {
	XML_Parser parser;
	struct clew_metric *metric;
	struct clew_text_stacks stacks;
	struct clew_links links;
	struct clew_table frames; /**< By id. */
	clew_buffer text;
	bool wants_text;
	double id, time, weight; /**< Of the open frame or sample. */
	size_t depth;
	size_t unfinished; /**< For clew_input_peek_part(). */
	const char *fault;
};

static bool recognise(struct clew_bytes head)
{
	static const char root[] = "<StackSource";
	size_t start = clew_leading_space(head);
	if (start == head.size || head.data[start] != '<')
		return false;
	for (; start + strlen(root) <= head.size; start++) {
		if (strncasecmp((const char *)head.data + start, root, strlen(root)) == 0)
			return true;
	}
	return false;
}

static void refuse(struct xml_reader *reader, const char *fault)
{
	if (fault && !reader->fault) {
		reader->fault = fault;
		XML_StopParser(reader->parser, false);
	}
}

static double attribute(struct xml_reader *reader, const char **attributes, const char *name, double absent)
{
	while (*attributes && strcasecmp(*attributes, name) != 0)
		attributes += 2;
	if (!*attributes)
		return absent;
	struct clew_string text = clew_trim((struct clew_string){ attributes[1], strlen(attributes[1]) });
	double number;
	if (clew_parse_decimal(text.text, text.length, &number))
		return number;
	refuse(reader, "an attribute is not a number such as 1.5");
	return absent;
}

/** A negative id is none. */
static uint32_t link_at(struct xml_reader *reader, double id)
{
	return id < 0 ? 0 : clew_links_index(&reader->links, clew_to_u32(id));
}

static void read_stack(struct xml_reader *reader, const char **attributes)
{
	uint32_t index = link_at(reader, attribute(reader, attributes, "ID", -1));
	uint32_t caller = link_at(reader, attribute(reader, attributes, "CallerID", -1));
	double frame_id = attribute(reader, attributes, "FrameID", -1);
	uint32_t frame = frame_id < 0 ? 0 : clew_table_get(&reader->frames, clew_to_u32(frame_id));
	if (index && frame)
		reader->links.nodes.items[index] = (struct clew_link){ caller, frame, .is_declared = true };
	else
		refuse(reader, "a stack needs an ID, and the FrameID of an earlier frame");
}

static void on_start(void *context, const char *name, const char **attributes)
{
	struct xml_reader *reader = context;
	if (++reader->depth > DEEPEST_NESTING)
		refuse(reader, "it is nested more than 1000 deep");
	reader->unfinished = reader->text.count = 0;
	reader->wants_text = true;
	if (strcasecmp(name, "Sample") == 0) {
		reader->time = attribute(reader, attributes, "Time", 0);
		reader->weight = attribute(reader, attributes, "Metric", 1);
		reader->id = attribute(reader, attributes, "StackID", -1);
	} else if (strcasecmp(name, "Frame") == 0) {
		reader->id = attribute(reader, attributes, "ID", (double)reader->frames.count);
	} else {
		reader->wants_text = false;
		if (strcasecmp(name, "Stack") == 0)
			read_stack(reader, attributes);
	}
}

static void on_text(void *context, const char *text, int length)
{
	struct xml_reader *reader = context;
	if (reader->wants_text)
		clew_put(&reader->text, text, (size_t)length);
}

static uint32_t spelled_stack(struct xml_reader *reader)
{
	struct clew_bytes text = { (const uint8_t *)reader->text.items, reader->text.count };
	for (struct clew_string line; clew_split_line(&text, &line);) {
		line = clew_trim(line);
		if (line.length)
			CLEW_PUSH(&reader->stacks.pending,
				  clew_text_frame(&reader->stacks, line.text, line.length));
	}
	return clew_text_stacks_take(&reader->stacks);
}

static void on_end(void *context, const char *name)
{
	struct xml_reader *reader = context;
	struct clew_profile *profile = reader->stacks.profile;
	reader->depth--;
	if (!reader->wants_text)
		return;
	reader->wants_text = false;
	if (strcasecmp(name, "Frame") == 0) {
		clew_table_set(&reader->frames, clew_to_u32(reader->id),
			       clew_profile_named_frame(profile, clew_buffer_text(&reader->text),
							reader->text.count));
		return;
	}
	uint32_t stack = 0;
	if (reader->id < 0)
		stack = spelled_stack(reader);
	else
		refuse(reader,
		       clew_links_resolve(&reader->links, profile, link_at(reader, reader->id), &stack));
	clew_metric_add(reader->metric, reader->time, reader->weight, stack, 0);
}

static void on_doctype(void *context, const char *name CLEW_UNUSED, const char *system_id CLEW_UNUSED,
		       const char *public_id CLEW_UNUSED, int has_subset CLEW_UNUSED)
{
	refuse(context, "a DOCTYPE has no place in PerfView's XML; remove it");
}

static struct clew_error *parse(struct clew_import *import, struct xml_reader *reader)
{
	struct clew_bytes bytes = clew_input_peek(import->input, 1);
	uintmax_t skipped_lines = 0;
	for (size_t i = 0, space = clew_leading_space(bytes); i < space; i++)
		skipped_lines += bytes.data[i] == '\n';
	clew_input_skip(import->input, clew_leading_space(bytes));
	while ((bytes = clew_input_peek_part(import->input, &reader->unfinished)).size) {
		if (XML_Parse(reader->parser, (const char *)bytes.data, (int)bytes.size, false) !=
		    XML_STATUS_OK)
			return clew_error_new(
				"line %ju: %s", skipped_lines + XML_GetCurrentLineNumber(reader->parser),
				reader->fault ? reader->fault
					      : XML_ErrorString(XML_GetErrorCode(reader->parser)));
		clew_input_skip(import->input, bytes.size);
	}
	if (XML_Parse(reader->parser, NULL, 0, true) != XML_STATUS_OK)
		clew_import_warn_cut(import);
	return reader->fault ? clew_error_new("at its end: %s", reader->fault) : NULL;
}

static struct clew_error *read_xml(struct clew_import *import)
{
	// The input is UTF-8 by now, whatever the file declares.
	struct xml_reader reader = { XML_ParserCreate("UTF-8"),
				     clew_import_metric(import, "cpu", CLEW_UNIT_MILLISECONDS),
				     .stacks.profile = import->profile };
	if (!reader.parser)
		clew_out_of_memory();
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
	struct clew_error *error = parse(import, &reader);
	XML_ParserFree(reader.parser);
	clew_text_stacks_cleanup(&reader.stacks);
	clew_links_cleanup(&reader.links);
	clew_table_cleanup(&reader.frames);
	CLEW_RELEASE(&reader.text);
	return error;
}

static void put_attribute(clew_buffer *out, const char *before, double number)
{
	clew_put_text(out, before);
	clew_put_text(out, "=\"");
	clew_put_decimal(out, number);
	clew_put_byte(out, '"');
}

static void put_escaped(clew_buffer *out, const char *text)
{
	while (*text) {
		size_t plain = strcspn(text, "<>&");
		clew_put(out, text, plain);
		text += plain;
		if (*text) {
			clew_put_text(out, *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
			text++;
		}
	}
}

/** Ids count from 0, so that the empty stack, node 0, is -1. */
static struct clew_error *write_xml(const struct clew_export *export)
{
	const struct clew_metric *metric = export->metric;
	CLEW_AUTO(name_tree) struct clew_name_tree tree;
	clew_name_tree_build(&tree, export, CLEW_NAMES_FULL | CLEW_NAMES_THREADS);
	clew_buffer *out = clew_output_buffer(export->output);
	clew_put_format(out, "<StackWindow>\n<StackSource>\n<Frames Count=\"%zu\">\n",
			tree.examples.count - 1);
	for (uint32_t name = 1; name < tree.examples.count; name++) {
		put_attribute(out, "<Frame ID", name - 1.0);
		clew_put_byte(out, '>');
		put_escaped(out, clew_strings_get(&tree.names, name).text);
		clew_put_text(out, "</Frame>\n");
		clew_output_drain(export->output);
	}
	clew_put_format(out, "</Frames>\n<Stacks Count=\"%zu\">\n", tree.nodes.count - 1);
	for (uint32_t node = 1; node < tree.nodes.count; node++) {
		put_attribute(out, "<Stack ID", node - 1.0);
		put_attribute(out, " CallerID", tree.nodes.items[node].parent - 1.0);
		put_attribute(out, " FrameID", tree.nodes.items[node].frame - 1.0);
		clew_put_text(out, "/>\n");
		clew_output_drain(export->output);
	}
	clew_put_format(out, "</Stacks>\n<Samples Count=\"%zu\">\n", metric->count);
	for (size_t i = 0; i < metric->count; i++) {
		put_attribute(out, "<Sample ID", (double)i);
		put_attribute(out, " Time", metric->times[i]);
		put_attribute(out, " StackID", tree.leaves[i] - 1.0);
		put_attribute(out, " Metric", metric->weights[i]);
		clew_put_text(out, "/>\n");
		clew_output_drain(export->output);
	}
	clew_put_text(out, "</Samples>\n</StackSource>\n</StackWindow>\n");
	return NULL;
}

const struct clew_format clew_format_perfview_xml = { "perfview-xml", recognise, read_xml, write_xml,
						      .extension = ".perfView.xml" };
