#include "tui/field.h"

#include <limits.h>
#include <wctype.h>

#include "analysis/shorten.h"
#include "support/text.h"

void clew_field_set(struct clew_field *field, const char *text)
{
	field->text.count = 0;
	clew_put_text(&field->text, text);
	field->caret = field->text.count;
}

/** The start of the character before or after the one at @p at. */
static size_t neighbour(const struct clew_field *field, size_t at, bool is_next)
{
	size_t limit = is_next ? field->text.count : 0;
	while (at != limit) {
		at = is_next ? at + 1 : at - 1;
		if (at == limit || !clew_continues_character(field->text.items[at]))
			break;
	}
	return at;
}

static void replace(struct clew_field *field, size_t start, size_t end, const char *text, size_t length)
{
	size_t rest = field->text.count - end;
	CLEW_RESERVE(&field->text, length + 1);
	memmove(field->text.items + start + length, field->text.items + end, rest);
	memcpy(field->text.items + start, text, length);
	field->caret = start + length;
	field->text.count = field->caret + rest;
}

static size_t pattern_start(const struct clew_field *field)
{
	size_t at = neighbour(field, field->caret, false);
	while (at && field->text.items[at] != ';')
		at--;
	return at;
}

static void insert(struct clew_field *field, int key)
{
	char bytes[MB_LEN_MAX];
	int length = key < CLEW_KEY(0) && iswprint((wint_t)key) ? wctomb(bytes, (wchar_t)key) : 0;
	if (length > 0)
		replace(field, field->caret, field->caret, bytes, (size_t)length);
}

void clew_field_edit(struct clew_field *field, int key)
{
	switch (key) {
	case CLEW_KEY(KEY_LEFT):
	case CLEW_KEY(KEY_RIGHT):
		field->caret = neighbour(field, field->caret, key == CLEW_KEY(KEY_RIGHT));
		break;
	case CLEW_KEY(KEY_HOME):
	case CLEW_CONTROL('A'):
		field->caret = 0;
		break;
	case CLEW_KEY(KEY_END):
	case CLEW_CONTROL('E'):
		field->caret = field->text.count;
		break;
	case CLEW_KEY_BACKSPACE:
		replace(field, neighbour(field, field->caret, false), field->caret, "", 0);
		break;
	case CLEW_KEY(KEY_DC):
		replace(field, field->caret, neighbour(field, field->caret, true), "", 0);
		break;
	case CLEW_CONTROL('U'):
		replace(field, 0, field->caret, "", 0);
		break;
	case CLEW_CONTROL('W'):
		replace(field, pattern_start(field), field->caret, "", 0);
		break;
	case CLEW_CONTROL('K'):
		field->text.count = field->caret;
		break;
	default:
		insert(field, key);
	}
}

int clew_field_draw(struct clew_field *field, struct clew_canvas *canvas, enum clew_pen pen)
{
	const char *text = clew_buffer_text(&field->text);
	CLEW_AUTO(vector) clew_buffer before = { 0 };
	clew_put_printable(&before, text, field->caret);
	const char *shown = clew_buffer_text(&before);
	size_t room = (size_t)CLEW_MAX(COLS - canvas->x - 1, 0), width = clew_text_width(shown, before.count);
	if (width > room)
		shown += clew_text_prefix(shown, before.count, width - room + 1);
	clew_draw(canvas, pen, "%s", shown);
	int caret = canvas->x;
	clew_draw(canvas, pen, "%s", text + field->caret);
	return caret;
}
