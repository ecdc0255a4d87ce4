#include "analysis/shorten.h"

#include "analysis/lanes.h"
#include "support/text.h"

static const char ellipsis[] = "…";

enum {
	DEEPEST_KEPT_TEMPLATE = 2,
	KEPT_SCOPES = 2, /**< The class and the method. */
	KEPT_OF_MODULE = 4,
	WIDTH_FOR_TWO_PARTS = 24, /**< In less, only the start of a name is kept. */
};

struct span {
	uint32_t first, last;
};

/* wcwidth() needs a UTF-8 locale and is missing from the page's libc, so these are the main blocks. */
static const struct span combining[] = { { 0x300, 0x36f }, { 0x200b, 0x200f }, { 0xfe00, 0xfe0f } };
static const struct span wide[] = {
	{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf }, { 0xac00, 0xd7a3 },   { 0xf900, 0xfaff },
	{ 0xfe30, 0xfe6f }, { 0xff00, 0xff60 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
};

static bool is_in(const struct span *spans, size_t count, uint32_t code)
{
	size_t after = CLEW_UPPER_BOUND(spans, count, first, code);
	return after && code <= spans[after - 1].last;
}

/** The columns of the character at @p at, which it moves past. */
static size_t step(const char *text, size_t length, size_t *at)
{
	uint32_t code = (uint8_t)text[(*at)++];
	if (code < 0x80)
		return 1;
	code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
	while (*at < length && clew_continues_character(text[*at]))
		code = code << 6 | (text[(*at)++] & 0x3fU);
	return is_in(combining, CLEW_COUNT(combining), code) ? 0 : 1 + is_in(wide, CLEW_COUNT(wide), code);
}

size_t clew_text_width(const char *text, size_t length)
{
	size_t width = 0;
	for (size_t at = 0; at < length;)
		width += step(text, length, &at);
	return width;
}

size_t clew_text_prefix(const char *text, size_t length, size_t width)
{
	size_t end = 0;
	for (size_t at = 0, taken = 0; at < length && (taken += step(text, length, &at)) <= width;)
		end = at;
	return end;
}

static bool follows(const char *start, const char *at, const char *word)
{
	size_t length = strlen(word);
	return (size_t)(at - start) >= length && memcmp(at - length, word, length) == 0;
}

/** The '<' or '>' of operator<<, operator-> or a Rust "->" is no bracket. */
static bool is_bracket(const char *start, const char *at)
{
	if (*at != '<' && *at != '>')
		return true;
	return !follows(start, at, "operator") &&
	       !follows(start, at, *at == '<' ? "operator<" : "operator>") && !follows(start, at, "-") &&
	       !follows(start, at, "operator<=");
}

/** Empties the brackets that are nested deeper than @p kept_levels. */
static void empty_brackets(clew_buffer *name, const char brackets[2], size_t kept_levels)
{
	CLEW_AUTO(vector) clew_buffer result = { 0 };
	const char *start = clew_buffer_text(name), *content = NULL;
	size_t level = 0;
	for (const char *at = start; *at; at++) {
		bool opens = *at == brackets[0] && is_bracket(start, at);
		bool closes = *at == brackets[1] && is_bracket(start, at);
		// Rust's "<T as Trait>::f", C#'s ".<Main>b__0" and a group's "<<entry>>" are no arguments.
		bool starts_name = at == start || strchr("! .+", at[-1]) || follows(start, at, " <");
		opens &= level || !starts_name || *at != '<';
		if (opens && ++level == kept_levels + 1) {
			CLEW_PUSH(&result, *at);
			content = at + 1;
		} else if (closes && level && level-- == kept_levels + 1) {
			clew_put_text(&result, at > content ? ellipsis : "");
		}
		if (level <= kept_levels)
			CLEW_PUSH(&result, *at);
	}
	if (level)
		return; // Not brackets after all.
	name->count = 0;
	clew_put(name, result.items, result.count);
}

static bool is_separator(const char *at, bool has_colons)
{
	return has_colons ? clew_starts_with(at, "::") : (*at == '.' || *at == '/') && at[1] != '.';
}

/** Makes "m!…::c::d()" of "m!void a::b::c::d()", or "m!….C.d()" of "m!a.b.C.d()", as far as needed. */
static void drop_outer_scopes(clew_buffer *name, size_t width)
{
	char *text = clew_buffer_text(name), *bang = strchr(text, '!'), *start = bang ? bang + 1 : text;
	bool has_colons = strstr(start, "::") != NULL;
	CLEW_AUTO(vector) CLEW_VECTOR(char *) separators = { 0 };
	size_t level = 0;
	for (char *at = start; *at; at++) {
		if (strchr("<({[", *at) && is_bracket(text, at))
			level++;
		else if (strchr(">)}]", *at) && level && is_bracket(text, at))
			level--;
		else if (!level && at > start + strlen(ellipsis) && is_separator(at, has_colons))
			CLEW_PUSH(&separators, at);
	}
	if (separators.count < KEPT_SCOPES)
		return;
	char **cut = separators.items, *end = text + name->count;
	while (cut < separators.items + separators.count - KEPT_SCOPES &&
	       (size_t)(start - text + 1 + (end - *cut)) > width)
		cut++;
	char *rest = mempcpy(start, ellipsis, strlen(ellipsis));
	memmove(rest, *cut, (size_t)(end - *cut));
	name->count -= (size_t)(*cut - rest);
}

/** Cuts the end of the module's name, down to a few letters. */
static void cut_module(clew_buffer *name, size_t width)
{
	char *text = clew_buffer_text(name), *bang = strchr(text, '!');
	if (!bang)
		return;
	size_t rest = name->count - (size_t)(bang - text), taken = clew_text_width(bang, rest) + 1;
	char *end = text + clew_text_prefix(text, (size_t)(bang - text),
					    CLEW_MAX(width, taken + KEPT_OF_MODULE) - taken);
	if (end + strlen(ellipsis) > bang)
		return;
	end = mempcpy(end, ellipsis, strlen(ellipsis));
	memmove(end, bang, rest);
	name->count = (size_t)(end - text) + rest;
}

static bool fits(const clew_buffer *name, size_t width)
{
	return name->count <= width || clew_text_width(name->items, name->count) <= width;
}

static void put_without_middle(clew_buffer *buffer, const clew_buffer *name, size_t width, size_t head_width)
{
	size_t head = clew_text_prefix(name->items, name->count, head_width);
	size_t tail_width = width - 1 - clew_text_width(name->items, head);
	size_t tail = head, left = clew_text_width(name->items + head, name->count - head);
	while (left > tail_width)
		left -= step(name->items, name->count, &tail);
	clew_put(buffer, name->items, head);
	clew_put_text(buffer, ellipsis);
	clew_put(buffer, name->items + tail, name->count - tail);
}

static void simplify(clew_buffer *name, size_t width)
{
	for (size_t levels = DEEPEST_KEPT_TEMPLATE + 1; levels-- && !fits(name, width);)
		empty_brackets(name, "<>", levels);
	if (!fits(name, width))
		empty_brackets(name, "()", 0);
	if (!fits(name, width))
		drop_outer_scopes(name, width);
	if (!fits(name, width))
		cut_module(name, width);
}

size_t clew_put_shortened(clew_buffer *buffer, const char *name, size_t width)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_printable(&text, name, strlen(name));
	// A process or a thread is known by how its name starts.
	bool is_code = !clew_is_lane_name(name);
	if (is_code)
		simplify(&text, width);
	size_t start = buffer->count;
	if (fits(&text, width))
		clew_put(buffer, text.items, text.count);
	else if (width)
		put_without_middle(buffer, &text, width,
				   is_code && width >= WIDTH_FOR_TWO_PARTS ? width * 2 / 3 : width - 1);
	return buffer->count > start ? clew_text_width(buffer->items + start, buffer->count - start) : 0;
}

size_t clew_text_line(const char *text, size_t width)
{
	size_t end = clew_text_prefix(text, strlen(text), CLEW_MAX(width, 2));
	size_t space = end;
	while (text[end] && space && text[space] != ' ')
		space--;
	return space ? space : end;
}

void clew_put_printable_format(clew_buffer *buffer, const char *format, va_list arguments)
{
	CLEW_AUTO(free) char *text = clew_vformat(format, arguments);
	clew_put_printable(buffer, text, strlen(text));
}
