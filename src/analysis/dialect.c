#include "analysis/dialect.h"

#include <ctype.h>

/** '%': letters, digits, '_', '.', '?' and, for the letters of other alphabets, all beyond ASCII. */
static const char word_characters[] = "[^\\x00-\\x2d/:->@\\[-\\^`{-\\x7f]*";
static const char special_characters[] = "\\^$.|?*+()[]{}";
static const char digits[] = "0123456789";

enum {
	CLASS_ESCAPE = -1, /**< In place of a character: \d and the like. */
	MOST_REPEATS = 65535,
};

struct translator {
	const char *at;
	clew_buffer *out;
	CLEW_VECTOR(const char *) open; /**< The brackets not yet closed. */
	struct clew_syntax_fault fault;
};

static void fail(struct translator *t, const char *where, const char *cause)
{
	if (!t->fault.cause)
		t->fault = (struct clew_syntax_fault){ cause, where };
}

static void copy(struct translator *t, size_t length)
{
	clew_put(t->out, t->at, length);
	t->at += length;
}

static void put_character(clew_buffer *regex, char character)
{
	if (strchr(special_characters, character))
		clew_put_byte(regex, '\\');
	CLEW_PUSH(regex, character);
}

static void close_group(struct translator *t, const char *cause)
{
	if (t->open.count)
		t->open.count--;
	else
		fail(t, t->at, cause);
	clew_put_byte(t->out, ')');
}

static void translate_wildcards(struct translator *t)
{
	for (bool is_at_start = true; *t->at; t->at++) {
		// A leading ".*" matches from the start or not at all, but RegExp would try it from
		// everywhere.
		if (*t->at == '*' && is_at_start)
			clew_put_byte(t->out, '^');
		is_at_start = *t->at == '|' ? !t->open.count : is_at_start && *t->at == '{';
		switch (*t->at) {
		case '*':
			if (t->at[1] != '*')
				clew_put_text(t->out, ".*");
			break;
		case '%':
			clew_put_text(t->out, word_characters);
			break;
		case '^':
		case '|':
			CLEW_PUSH(t->out, *t->at);
			break;
		case '{':
			CLEW_PUSH(&t->open, t->at);
			clew_put_byte(t->out, '(');
			break;
		case '}':
			close_group(t,
				    "this brace closes nothing; a literal one is \\} in a pattern after '@'");
			break;
		default:
			put_character(t->out, *t->at);
		}
	}
	if (t->open.count)
		fail(t, CLEW_LAST(&t->open),
		     "this brace is not closed; a literal one is \\{ in a pattern after '@'");
}

/** Copies the escape at the cursor, and returns its character or CLASS_ESCAPE. */
static int translate_escape(struct translator *t)
{
	unsigned char letter = (unsigned char)t->at[1];
	if (letter == 'x' && isxdigit((unsigned char)t->at[2]) && isxdigit((unsigned char)t->at[3])) {
		char hex[] = { t->at[2], t->at[3], '\0' };
		copy(t, strlen("\\x00"));
		return (int)strtol(hex, NULL, 16);
	}
	if (!letter) {
		fail(t, t->at++, "nothing follows this backslash");
		return 0;
	}
	if (!isalnum(letter)) {
		// RegExp refuses a backslash before most of these.
		clew_put_format(t->out, isascii(letter) ? "\\x%02x" : "%c", letter);
		t->at += 2;
		return letter;
	}
	if (!strchr("dDwWsSbBtnrf", letter))
		fail(t, t->at, "this escape is not supported; \\d \\w \\s \\b and \\x41 are");
	copy(t, 2);
	return strchr("dDwWsS", letter) ? CLASS_ESCAPE : 0;
}

static int translate_class_member(struct translator *t)
{
	if (*t->at == '\\')
		return translate_escape(t);
	if (strchr("[]-", *t->at))
		clew_put_byte(t->out, '\\');
	copy(t, 1);
	return (unsigned char)t->at[-1];
}

static void translate_class(struct translator *t)
{
	const char *start = t->at;
	copy(t, start[1] == '^' ? 2 : 1);
	// A ']' that comes first is a member.
	for (const char *first = t->at; *t->at && (*t->at != ']' || t->at == first);) {
		const char *member = t->at;
		int low = translate_class_member(t);
		if (low == CLASS_ESCAPE || t->at[0] != '-' || !t->at[1] || t->at[1] == ']')
			continue;
		copy(t, 1);
		int high = translate_class_member(t);
		if (high < low && isascii(low))
			fail(t, member, "this range runs backwards");
	}
	if (*t->at)
		copy(t, 1);
	else
		fail(t, start, "this bracket is not closed");
}

/** The length of the "*", "+", "?", "{m}", "{m,}" or "{m,n}" at the cursor, or 0. */
static size_t repeat_length(struct translator *t)
{
	if (*t->at != '{')
		return strchr("*+?", *t->at) != NULL;
	if (!strspn(t->at + 1, digits))
		return 0;
	char *end;
	unsigned long long least = strtoull(t->at + 1, &end, 10), most = least;
	if (*end == ',' && strspn(++end, digits))
		most = strtoull(end, &end, 10);
	if (*end != '}')
		return 0;
	if (least > most || most > MOST_REPEATS)
		fail(t, t->at, "these counts must ascend and be at most 65535");
	return (size_t)(end + 1 - t->at);
}

static void open_group(struct translator *t)
{
	CLEW_PUSH(&t->open, t->at);
	bool is_special = t->at[1] == '?';
	if (is_special && t->at[2] && strchr(":=!", t->at[2])) {
		copy(t, strlen("(?:"));
		return;
	}
	if (is_special)
		fail(t, t->at, "this kind of group is not supported; (?: (?= and (?! are");
	copy(t, 1);
}

/** Translates what is not a repeat, and returns whether one may follow. */
static bool translate_atom(struct translator *t)
{
	char first = *t->at;
	switch (first) {
	case '\\':
		translate_escape(t);
		return tolower((unsigned char)t->at[-1]) != 'b' || t->at[-2] != '\\';
	case '[':
		translate_class(t);
		return true;
	case '(':
		open_group(t);
		return false;
	case ')':
		close_group(t, "this parenthesis closes nothing; a literal one is \\)");
		t->at++;
		return true;
	case '^':
	case '$':
	case '|':
	case '.':
		copy(t, 1);
		return first == '.';
	default:
		put_character(t->out, *t->at++);
		return true;
	}
}

static void translate_regex(struct translator *t)
{
	for (bool may_repeat = false; *t->at && !t->fault.cause;) {
		size_t length = repeat_length(t);
		if (!length) {
			may_repeat = translate_atom(t);
			continue;
		}
		if (!may_repeat)
			fail(t, t->at, "there is nothing to repeat here");
		copy(t, length + (t->at[length] == '?'));
		may_repeat = false;
	}
	if (t->open.count)
		fail(t, CLEW_LAST(&t->open), "this parenthesis is not closed; a literal one is \\(");
}

struct clew_syntax_fault clew_translate_pattern(const char *pattern, clew_buffer *regex)
{
	bool is_regex = *pattern == '@';
	struct translator t = { .at = pattern + is_regex, .out = regex };
	if (is_regex)
		translate_regex(&t);
	else
		translate_wildcards(&t);
	CLEW_RELEASE(&t.open);
	return t.fault;
}

void clew_put_regex_literal(clew_buffer *regex, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = (unsigned char)text[i];
		bool ends_arrow = byte == '>' && i && (text[i - 1] == '-' || text[i - 1] == '=');
		if (byte == ';' || ends_arrow || iscntrl(byte))
			clew_put_format(regex, "\\x%02x", byte);
		else
			put_character(regex, text[i]);
	}
}
