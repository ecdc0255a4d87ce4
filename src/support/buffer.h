/* Bytes or text under construction. Release it as any vector. */
#ifndef CLEW_SUPPORT_BUFFER_H
#define CLEW_SUPPORT_BUFFER_H

#include "support/vector.h"

typedef CLEW_VECTOR(char) clew_buffer;

static inline void clew_put(clew_buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(CLEW_EXTEND(buffer, size), bytes, size);
}

static inline void clew_put_text(clew_buffer *buffer, const char *text)
{
	clew_put(buffer, text, strlen(text));
}

static inline void clew_put_byte(clew_buffer *buffer, unsigned byte)
{
	CLEW_PUSH(buffer, (char)byte);
}

static inline void clew_put_uleb(clew_buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		clew_put_byte(buffer, (uint8_t)value | 0x80);
	clew_put_byte(buffer, (uint8_t)value);
}

CLEW_PRINTF(2, 3) void clew_put_format(clew_buffer *buffer, const char *format, ...);

/** The contents with a zero after them, valid until the buffer next grows. */
static inline char *clew_buffer_text(clew_buffer *buffer)
{
	CLEW_RESERVE(buffer, 1);
	buffer->items[buffer->count] = '\0';
	return buffer->items;
}

#endif
