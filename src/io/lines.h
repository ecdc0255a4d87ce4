/* An input as lines of text, which end in LF or CRLF. */
#ifndef CLEW_IO_LINES_H
#define CLEW_IO_LINES_H

#include "io/input.h"
#include "support/strings.h"

#define CLEW_CR_ALONE "its lines end in CR alone; convert it with tr '\\r' '\\n'"

/** All zeros but the input is a new one. */
struct clew_lines {
	struct clew_input *input;
	uint64_t number;    /**< Of the last line, from 1. */
	bool is_unfinished; /**< The last line had no end. */
};

/** The line has no blanks at its end, and is valid until the next call. Failures go to the input. */
bool clew_lines_next(struct clew_lines *lines, struct clew_string *line);

/** The same for bytes in memory, which it consumes. */
bool clew_split_line(struct clew_bytes *bytes, struct clew_string *line);

static inline bool clew_is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/** How many blanks and line ends @p bytes start with. */
static inline size_t clew_leading_space(struct clew_bytes bytes)
{
	size_t count = 0;
	while (count < bytes.size && (clew_is_blank((char)bytes.data[count]) || bytes.data[count] == '\n'))
		count++;
	return count;
}

static inline bool clew_string_is(struct clew_string string, const char *text)
{
	return string.length == strlen(text) && memcmp(string.text, text, string.length) == 0;
}

static inline struct clew_string clew_trim_end(struct clew_string text)
{
	while (text.length && clew_is_blank(text.text[text.length - 1]))
		text.length--;
	return text;
}

static inline struct clew_string clew_trim(struct clew_string text)
{
	while (text.length && clew_is_blank(*text.text)) {
		text.text++;
		text.length--;
	}
	return clew_trim_end(text);
}

#endif
