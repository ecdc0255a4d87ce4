#include "analysis/shorten.h"

#include <ctype.h>
#include <locale.h>
#include <wchar.h>

#include "analysis/lanes.h"
#include "support/text.h"

static const char ellipsis[] = "…";
static const uint64_t beyond_ascii = UINT64_C(0x8080808080808080);

enum {
	DEEPEST_KEPT_TEMPLATE = 2,
	KEPT_SCOPES = 2, /**< The class and the method. */
	LEAST_OF_MODULE = 4,
	LEAST_OF_CLASS = 5,
};

/** As ncurses and the terminal count them, whatever the user's locale. */
static size_t columns_of(uint32_t code)
{
#ifdef __wasi__
	int columns = wcwidth((wchar_t)code); // It knows no other locale.
#else
	static locale_t unicode;
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t own = uselocale(unicode);
	int columns = wcwidth((wchar_t)code);
	uselocale(own);
#endif
	return columns < 0 ? 1 : (size_t)columns;
}

/** The columns of the character at @p at, which it moves past. */
static size_t step(const char *text, size_t length, size_t *at)
{
	uint32_t code = (uint8_t)text[(*at)++];
	if (code < 0x80)
		return 1;
	code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
	while (*at < length && clew_continues_character(text[*at]))
		code = code << 6 | ((uint8_t)text[(*at)++] & 0x3fU);
	return columns_of(code);
}

size_t clew_text_width(const char *text, size_t length)
{
	size_t width = 0;
	for (uint64_t word; width + sizeof(word) <= length; width += sizeof(word)) {
		memcpy(&word, text + width, sizeof(word));
		if (word & beyond_ascii)
			break;
	}
	for (size_t at = width; at < length;)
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

static bool fits(const clew_buffer *name, size_t width)
{
	return name->count <= width || clew_text_width(name->items, name->count) <= width;
}

/** Puts @p mark in place of the bytes from @p start to @p end. */
static void cut(clew_buffer *name, size_t start, size_t end, const char *mark)
{
	size_t length = strlen(mark), rest = name->count - end;
	CLEW_RESERVE(name, length);
	memmove(name->items + start + length, name->items + end, rest);
	memcpy(name->items + start, mark, length);
	name->count = start + length + rest;
}

static size_t function_start(clew_buffer *name)
{
	const char *bang = strchr(clew_buffer_text(name), '!');
	return bang ? (size_t)(bang + 1 - name->items) : 0;
}

typedef CLEW_VECTOR(size_t) offsets;

/** Where "::" stands outside all brackets; in a name without one, '.' and '/'. */
static void find_separators(clew_buffer *name, offsets *ret)
{
	const char *text = clew_buffer_text(name), *start = text + function_start(name);
	bool has_colons = strstr(start, "::") != NULL;
	size_t level = 0;
	for (const char *at = start; *at; at++) {
		if (strchr("<({[", *at) && is_bracket(text, at))
			level++;
		else if (strchr(">)}]", *at) && level && is_bracket(text, at))
			level--;
		else if (!level && (has_colons ? clew_starts_with(at, "::") && at[2] != '<'
					       : strchr("./", *at) && isalpha((uint8_t)at[1])))
			CLEW_PUSH(ret, (size_t)(at - text));
	}
	// A lambda or a call operator says nothing without its scope, so the two count as one name.
	while (ret->count && (clew_starts_with(text + CLEW_LAST(ret), "::{") ||
			      clew_starts_with(text + CLEW_LAST(ret), "::operator()")))
		ret->count--;
}

static void empty_templates(clew_buffer *name, size_t width)
{
	for (size_t levels = DEEPEST_KEPT_TEMPLATE + 1; levels-- && !fits(name, width);)
		empty_brackets(name, "<>", levels);
}

static void empty_parameters(clew_buffer *name, size_t width CLEW_UNUSED)
{
	empty_brackets(name, "()", 0);
}

/** Makes "m!…::c::d()" of "m!void a::b::c::d()", as far as needed. */
static void drop_outer_scopes(clew_buffer *name, size_t width)
{
	CLEW_AUTO(vector) offsets separators = { 0 };
	find_separators(name, &separators);
	size_t start = function_start(name), end = 0;
	size_t excess = clew_text_width(name->items, name->count) - width + 1;
	for (size_t i = 0; i + KEPT_SCOPES <= separators.count; i++) {
		end = separators.items[i];
		if (clew_text_width(name->items + start, end - start) >= excess)
			break;
	}
	if (end > start)
		cut(name, start, end, ellipsis);
}

/** Makes "m!c::d" of "m!…::c<…>::d(…) const". */
static void drop_placeholders(clew_buffer *name, size_t width CLEW_UNUSED)
{
	static const char *const placeholders[] = {
		"::<…>", " <…>", "<…>", "(…)", "…::", "….", "…/", " const"
	};
	char *out = clew_buffer_text(name);
	for (const char *at = out; *at;) {
		size_t i = 0;
		while (i < CLEW_COUNT(placeholders) && !clew_starts_with(at, placeholders[i]))
			i++;
		if (i == CLEW_COUNT(placeholders))
			*out++ = *at++;
		else
			at += strlen(placeholders[i]);
	}
	name->count = (size_t)(out - name->items);
}

/** Cuts the end of the module's name, or drops it. An unnamed function has nothing else. */
static void cut_module(clew_buffer *name, size_t width)
{
	size_t start = function_start(name);
	const char *function = name->items + start;
	size_t taken = clew_text_width(function, name->count - start) + strlen("!") + 1;
	size_t kept = start && width >= taken + LEAST_OF_MODULE
			      ? clew_text_prefix(name->items, start, width - taken)
			      : 0;
	if (kept)
		cut(name, kept, start - 1, ellipsis);
	else if (*function != '?')
		cut(name, 0, start, "");
}

/** Cuts the end of the class's name, or drops it. */
static void cut_class(clew_buffer *name, size_t width)
{
	CLEW_AUTO(vector) offsets separators = { 0 };
	find_separators(name, &separators);
	if (!separators.count)
		return;
	size_t end = CLEW_LAST(&separators),
	       taken = clew_text_width(name->items + end, name->count - end) + 1;
	size_t kept = width >= taken + LEAST_OF_CLASS ? clew_text_prefix(name->items, end, width - taken) : 0;
	if (kept)
		cut(name, kept, end, ellipsis);
	else
		cut(name, 0, end + strspn(name->items + end, ":./"), "");
}

static void simplify(clew_buffer *name, size_t width)
{
	static void (*const steps[])(clew_buffer * name, size_t width) = {
		empty_templates,   empty_parameters, drop_outer_scopes,
		drop_placeholders, cut_module,	     cut_class,
	};
	for (size_t i = 0; i < CLEW_COUNT(steps) && !fits(name, width); i++)
		steps[i](name, width);
}

size_t clew_put_shortened(clew_buffer *buffer, const char *name, size_t width)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_printable(&text, name, strlen(name));
	// A process or a thread is known by how its name starts.
	if (!clew_is_lane_name(name))
		simplify(&text, width);
	size_t start = buffer->count;
	if (fits(&text, width)) {
		clew_put(buffer, text.items, text.count);
	} else if (width) {
		clew_put(buffer, text.items, clew_text_prefix(text.items, text.count, width - 1));
		clew_put_text(buffer, ellipsis);
	}
	return buffer->count > start ? clew_text_width(buffer->items + start, buffer->count - start) : 0;
}

void clew_make_name_bare(clew_buffer *name)
{
	empty_brackets(name, "<>", 0);
	empty_parameters(name, 0);
	drop_placeholders(name, 0);
	if (clew_ends_with(clew_buffer_text(name), "()"))
		name->count -= strlen("()");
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
