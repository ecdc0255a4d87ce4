/* Long C++ and Rust names, cut so that they stay recognisable. */
#ifndef CLEW_ANALYSIS_SHORTEN_H
#define CLEW_ANALYSIS_SHORTEN_H

#include "support/buffer.h"

/**
 * Appends @p name, made printable, in at most @p width columns. As far as needed, it gives up template
 * arguments, parameters, outer scopes, the module, the class, and last the end.
 * @return The columns taken.
 */
size_t clew_put_shortened(clew_buffer *buffer, const char *name, size_t width);

/** Makes "m!a::b::c" of "m!a::b<int>::c(long) const", and "m!b::c" of "m!…::b<…>::c". */
void clew_make_name_bare(clew_buffer *name);

static inline bool clew_continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/** The terminal columns that printable UTF-8 text takes. */
size_t clew_text_width(const char *text, size_t length);

/** How many bytes of printable UTF-8 text fit @p width columns. */
size_t clew_text_prefix(const char *text, size_t length, size_t width);

/** The bytes of its first line, when it is broken at spaces to fit @p width columns. */
size_t clew_text_line(const char *text, size_t width);

/** Appends formatted text, made printable. */
CLEW_PRINTF(2, 0) void clew_put_printable_format(clew_buffer *buffer, const char *format, va_list arguments);

#endif
