#include "support/buffer.h"

#include <stdio.h>

void clew_put_format(clew_buffer *buffer, const char *format, ...)
{
	for (size_t length = 64;;) {
		CLEW_RESERVE(buffer, length + 1);
		size_t room = buffer->capacity - buffer->count;
		va_list arguments;
		va_start(arguments, format);
		int written = vsnprintf(buffer->items + buffer->count, room, format, arguments);
		va_end(arguments);
		if (written < 0)
			clew_out_of_memory();
		length = (size_t)written;
		if (length < room) {
			buffer->count += length;
			return;
		}
	}
}
