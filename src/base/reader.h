/* Every byte that comes from outside goes through this reader. Numbers are little-endian. */
#ifndef CLEW_BASE_READER_H
#define CLEW_BASE_READER_H

#include "base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

/** After the first failed read, all reads yield 0 and @c pos stays at the failure. */
struct clew_reader {
	const uint8_t *data;
	size_t size, pos; // pos <= size
	bool failed;
};

/** A reader that starts @p offset bytes in, and has failed already if that is past the end. */
CLEW_INLINE struct clew_reader clew_reader_at(struct clew_bytes bytes, uint64_t offset)
{
	bool outside = offset > bytes.size;
	return (struct clew_reader){ bytes.data, bytes.size, outside ? bytes.size : (size_t)offset, outside };
}

CLEW_INLINE size_t clew_reader_left(const struct clew_reader *r)
{
	return r->failed ? 0 : r->size - r->pos;
}

/** Consumes @p count bytes. Returns NULL if fewer remain. */
CLEW_INLINE const uint8_t *clew_read_bytes(struct clew_reader *r, uint64_t count)
{
	r->failed |= count > r->size - r->pos; // Not pos + count, which can wrap.
	if (CLEW_UNLIKELY(r->failed) || !r->data)
		return NULL;
	const uint8_t *bytes = r->data + r->pos;
	r->pos += (size_t)count;
	return bytes;
}

/** Consumes @p count bytes, and returns a reader of them alone. */
CLEW_INLINE struct clew_reader clew_read_part(struct clew_reader *r, uint64_t count)
{
	const uint8_t *bytes = clew_read_bytes(r, count);
	return (struct clew_reader){ bytes, bytes ? (size_t)count : 0, 0, r->failed };
}

#define CLEW_DEFINE_READ(name, type)                                     \
	CLEW_INLINE type clew_load_##name(const void *bytes)             \
	{                                                                \
		type value;                                              \
		__builtin_memcpy(&value, bytes, sizeof(value));          \
		return value;                                            \
	}                                                                \
	CLEW_INLINE type clew_read_##name(struct clew_reader *r)         \
	{                                                                \
		const uint8_t *bytes = clew_read_bytes(r, sizeof(type)); \
		return bytes ? clew_load_##name(bytes) : 0;              \
	}
CLEW_DEFINE_READ(u8, uint8_t)
CLEW_DEFINE_READ(u16, uint16_t)
CLEW_DEFINE_READ(u32, uint32_t)
CLEW_DEFINE_READ(u64, uint64_t)

/** @p size is 4 or 8. */
CLEW_INLINE uint64_t clew_load_word(const void *bytes, unsigned size)
{
	return size == 8 ? clew_load_u64(bytes) : clew_load_u32(bytes);
}

/** @p size is 4 or 8. */
CLEW_INLINE uint64_t clew_read_word(struct clew_reader *r, unsigned size)
{
	return size == 8 ? clew_read_u64(r) : clew_read_u32(r);
}

CLEW_INLINE uint64_t clew_read_leb128(struct clew_reader *r, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = clew_read_u8(r);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (CLEW_LIKELY(byte < 0x80)) {
			if (is_signed && (byte & 0x40) && shift < 57)
				value |= ~UINT64_C(0) << (shift + 7);
			return r->failed ? 0 : value;
		}
	}
	r->failed = true;
	return 0;
}

static inline uint64_t clew_read_uleb(struct clew_reader *r)
{
	return clew_read_leb128(r, false);
}

static inline int64_t clew_read_sleb(struct clew_reader *r)
{
	return (int64_t)clew_read_leb128(r, true);
}

/** Consumes text and its terminating zero. Returns "" if there is no such zero. */
static inline const char *clew_read_string(struct clew_reader *r)
{
	size_t length = 0, left = clew_reader_left(r);
	while (length < left && r->data[r->pos + length])
		length++;
	const uint8_t *text = clew_read_bytes(r, length + 1);
	return text ? (const char *)text : "";
}

/** The part of @p bytes at @p offset, or no bytes if any of it lies outside. */
static inline struct clew_bytes clew_bytes_slice(struct clew_bytes bytes, uint64_t offset, uint64_t size)
{
	struct clew_reader r = clew_reader_at(bytes, offset);
	struct clew_reader part = clew_read_part(&r, size);
	return (struct clew_bytes){ part.data, part.size };
}

#endif
