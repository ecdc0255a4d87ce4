/* Hand-made tables and memory. */
#ifndef CLEW_TESTS_UNWIND_MADE_UP_H
#define CLEW_TESTS_UNWIND_MADE_UP_H

#include "support/buffer.h"
#include "testing.h"
#include "unwind/cfi_table.h"

#define BYTES(text)                                       \
	{                                                 \
		(const uint8_t *)(text), sizeof(text) - 1 \
	}

static inline void put_number(clew_buffer *out, uint64_t value, size_t size)
{
	clew_put(out, &value, size);
}

static inline struct clew_bytes bytes_of(const clew_buffer *buffer)
{
	return (struct clew_bytes){ (const uint8_t *)buffer->items, buffer->count };
}

#endif
