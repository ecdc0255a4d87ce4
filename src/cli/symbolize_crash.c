#include "cli/symbolize_crash.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <inttypes.h>
#include <pcre2.h>

#include "cli/command.h"
#include "support/strings.h"
#include "support/text.h"
#include "symbols/demangle.h"
#include "symbols/symbols.h"

/* #3 0x7f12a4c29d90 in _Z3fooi+0x1c (/usr/lib/libx.so+0x29d8f) (BuildId: 0a1b2c) */
static const char frame_pattern[] =
	"(#[0-9]+[ \t]+0x[0-9a-f]+)([ \t]+in[ \t]+([^ \t+]+)[^ \t]*)?([ \t]+\\(([^\r\n]+)\\+0x([0-9a-f]+)\\)([ \t]+\\(BuildId:[ \t]+([0-9a-f]+)\\))?)";

enum part {
	PART_NUMBER = 1,
	PART_SYMBOL = 3,
	PART_MODULE,
	PART_PATH,
	PART_ADDRESS,
	PART_BUILD_ID = 8,
	PART_COUNT,
};

enum {
	LONGEST_FRAME_LINE = 16 << 10
};

struct symbolizer {
	const struct clew_symbol_search *search;
	pcre2_code *pattern;
	pcre2_match_data *match;
	struct clew_strings module_keys;
	CLEW_VECTOR(struct clew_symbols *) modules; /**< By key; NULL for one that was not found. */
	clew_source_frames sources;
	clew_buffer line, module_key;
};

static void clew_symbolizer_cleanup(struct symbolizer *s)
{
	pcre2_code_free(s->pattern);
	pcre2_match_data_free(s->match);
	clew_strings_cleanup(&s->module_keys);
	CLEW_EACH(module, &s->modules)
		clew_symbols_destroy(*module);
	CLEW_RELEASE(&s->modules);
	CLEW_RELEASE(&s->sources);
	CLEW_RELEASE(&s->line);
	CLEW_RELEASE(&s->module_key);
}

/** In bytes, since a path need not be UTF-8. */
static void compile_pattern(struct symbolizer *s)
{
	s->pattern = pcre2_compile((PCRE2_SPTR)frame_pattern, PCRE2_ZERO_TERMINATED, PCRE2_CASELESS,
				   &(int){ 0 }, &(PCRE2_SIZE){ 0 }, NULL);
	s->match = pcre2_match_data_create(PART_COUNT, NULL);
	if (!s->pattern || !s->match)
		clew_out_of_memory();
	pcre2_jit_compile(s->pattern, PCRE2_JIT_COMPLETE);
}

static struct clew_string part_of(const struct symbolizer *s, enum part part)
{
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(s->match) + 2 * (size_t)part;
	return bounds[0] == PCRE2_UNSET
		       ? (struct clew_string){ "", 0 }
		       : (struct clew_string){ s->line.items + bounds[0], bounds[1] - bounds[0] };
}

/** The caller frees it. */
static char *copy_part(const struct symbolizer *s, enum part part)
{
	struct clew_string text = part_of(s, part);
	return clew_format("%.*s", (int)text.length, text.text);
}

static struct clew_symbols *open_module(const struct symbolizer *s)
{
	CLEW_AUTO(free) char *path = copy_part(s, PART_PATH), *build_id = copy_part(s, PART_BUILD_ID);
	for (char *digit = build_id; *digit; digit++)
		*digit = (char)tolower(*digit);
	// With no build id, nothing shows that the file now at that path is the one that ran.
	struct clew_symbols *symbols = clew_symbols_open(
		(struct clew_recorded_file){ *build_id ? path : clew_base_name(path), build_id, "" },
		s->search);
	if (!symbols && *build_id)
		clew_say("%s: no file has the build id %s; name its folder with --symbols", path, build_id);
	else if (!symbols)
		clew_say("%s has no build id; name the folder of the very same build with --symbols", path);
	return symbols;
}

static struct clew_symbols *module_of_line(struct symbolizer *s)
{
	struct clew_string path = part_of(s, PART_PATH), build_id = part_of(s, PART_BUILD_ID);
	clew_buffer *key = &s->module_key;
	key->count = 0;
	clew_put(key, build_id.text, build_id.length);
	clew_put_byte(key, ' ');
	clew_put(key, path.text, path.length);
	uint32_t id = clew_strings_add(&s->module_keys, key->items, key->count);
	if (id >= s->modules.count)
		*CLEW_AT(&s->modules, id) = open_module(s);
	return s->modules.items[id];
}

static void put_printable(clew_buffer *out, const char *before, const char *text)
{
	clew_put_text(out, before);
	clew_put_printable(out, text, strlen(text));
}

/** The line up to its address, and then a function. */
static void put_function(const struct symbolizer *s, struct clew_source_frame frame, clew_buffer *out)
{
	struct clew_string number = part_of(s, PART_NUMBER);
	clew_put(out, s->line.items, (size_t)(number.text - s->line.items) + number.length);
	if (frame.name)
		put_printable(out, " in ", frame.name);
	if (frame.file)
		put_printable(out, " ", frame.file);
	if (frame.line)
		clew_put_format(out, ":%" PRIu32, frame.line);
}

/** Leaves at least one frame in the sources, and makes their names readable. */
static void look_up(struct symbolizer *s)
{
	struct clew_symbols *symbols = module_of_line(s);
	uint64_t address = strtoull(part_of(s, PART_ADDRESS).text, NULL, 16);
	s->sources.count = 0;
	if (symbols)
		clew_symbols_sources(symbols, address, &s->sources);
	struct clew_source_frame *outermost = CLEW_AT(&s->sources, 0);
	if (!symbols)
		return;
	struct clew_symbol symbol;
	if (clew_symbols_find(symbols, address, &symbol) && !symbol.may_overrun)
		outermost->name = symbol.name;
	CLEW_EACH(frame, &s->sources)
		frame->name = frame->name ? clew_symbols_readable(symbols, frame->name) : NULL;
	for (const char *warning; (warning = clew_symbols_next_warning(symbols));)
		clew_say("%s", warning);
}

static void put_frames(struct symbolizer *s, clew_buffer *out)
{
	look_up(s);
	for (size_t i = s->sources.count; --i;) {
		put_function(s, s->sources.items[i], out);
		clew_put_text(out, clew_ends_with(s->line.items, "\r\n") ? " (inlined)\r\n" : " (inlined)\n");
	}
	struct clew_source_frame outermost = s->sources.items[0];
	CLEW_AUTO(vector) clew_buffer demangled = { 0 };
	if (!outermost.name && part_of(s, PART_SYMBOL).length) {
		CLEW_AUTO(free) char *printed = copy_part(s, PART_SYMBOL);
		clew_put_demangled(&demangled, printed);
		outermost.name = clew_buffer_text(&demangled);
	}
	put_function(s, outermost, out);
	size_t rest = (size_t)(part_of(s, PART_MODULE).text - s->line.items);
	clew_put(out, s->line.items + rest, s->line.count - rest);
}

static bool holds_line(struct clew_bytes bytes)
{
	return bytes.size >= LONGEST_FRAME_LINE || (bytes.size && memchr(bytes.data, '\n', bytes.size));
}

/** With its ending. A longer line than any frame's comes in pieces. */
static bool read_line(struct clew_input *input, clew_buffer *line)
{
	struct clew_bytes bytes = clew_input_peek(input, 1);
	while (!holds_line(bytes) && !input->has_ended)
		bytes = clew_input_peek(input, bytes.size + 1);
	size_t size = CLEW_MIN(bytes.size, LONGEST_FRAME_LINE);
	const uint8_t *end = size ? memchr(bytes.data, '\n', size) : NULL;
	line->count = 0;
	clew_put(line, bytes.data, end ? (size_t)(end - bytes.data) + 1 : size);
	clew_input_skip(input, line->count);
	return line->count;
}

static bool is_frame(struct symbolizer *s)
{
	return pcre2_match(s->pattern, (PCRE2_SPTR)clew_buffer_text(&s->line), s->line.count, 0, 0, s->match,
			   NULL) > 0;
}

static struct clew_error *name_frames(struct clew_input *input, const struct clew_symbol_search *search,
				      bool is_live, struct clew_output *output)
{
	CLEW_AUTO(symbolizer) struct symbolizer s = { .search = search };
	compile_pattern(&s);
	bool has_frames = false;
	while (read_line(input, &s.line)) {
		if (is_frame(&s)) {
			put_frames(&s, clew_output_buffer(output));
			has_frames = true;
		} else {
			clew_put(clew_output_buffer(output), s.line.items, s.line.count);
		}
		if (is_live && !holds_line(clew_input_peek(input, 0)))
			CLEW_TRY(clew_output_flush(output));
		else if (is_live || has_frames)
			clew_output_drain(output);
	}
	if (input->error || has_frames || is_live)
		return CLEW_TAKE(input->error);
	return clew_error_new(
		"neither a recording nor a text with frames such as '#0 0x55d0c3a1 (/usr/bin/app+0x11a1)'");
}

struct clew_error *clew_symbolize_crash(struct clew_input *input, const struct clew_symbol_search *search,
					struct clew_output *output)
{
	return name_frames(input, search, false, output);
}

struct clew_error *clew_symbolize_live_log(struct clew_input *input, const struct clew_symbol_search *search,
					   struct clew_output *output)
{
	return name_frames(input, search, true, output);
}
