/*
 * A file or standard input, read once through a window so that memory does not follow its size.
 * gzip, zstd, xz, lz4, zip and UTF-16 are decoded, and a byte order mark is dropped.
 */
#ifndef CLEW_IO_INPUT_H
#define CLEW_IO_INPUT_H

#include "support/error.h"
#include "support/vector.h"

enum {
	/** Of one line, value or record, which must be held at once. A longer one is a failure. */
	CLEW_LARGEST_PIECE = 64 << 20
};

struct clew_decoder;

/** A failure ends the bytes early and is kept in @c error: look at it once they have ended. */
struct clew_input {
	CLEW_VECTOR(uint8_t) window;
	size_t next;	 /**< The first unread byte of the window. */
	uint64_t offset; /**< Of that byte, after decoding. */
	int fd;		 /**< -1 if the bytes are decoded from another input. */
	struct clew_decoder *decoder;
	bool has_ended; /**< The window holds all that is left. */
	bool is_cut;	/**< The compressed data stopped early. */
	struct clew_error *error;
};

static inline bool clew_bytes_start_with(struct clew_bytes bytes, const char *signature)
{
	size_t length = strlen(signature);
	return bytes.size >= length && memcmp(bytes.data, signature, length) == 0;
}

/** "-" is standard input. The error does not name @p path. */
CLEW_MUST_USE struct clew_error *clew_input_open(const char *path, struct clew_input **ret);
void clew_input_destroy(struct clew_input *input);
CLEW_DEFINE_CLEANUP(input)

/** Unread bytes: at least @p size, unless fewer are left. They stay valid until the next peek. */
struct clew_bytes clew_input_peek(struct clew_input *input, size_t size);

/**
 * Unread bytes for a parser that holds on to an unfinished value and scans it anew with each part. The
 * parts grow with that value, so the time stays linear.
 * @param unfinished Starts as 0, and the caller resets it whenever the parser finishes a value.
 */
struct clew_bytes clew_input_peek_part(struct clew_input *input, size_t *unfinished);

/** Ends the bytes here, and takes over @p error. The first failure is the one that is kept. */
void clew_input_fail(struct clew_input *input, struct clew_error *error);

/** Consumes bytes that a peek has given. */
static inline void clew_input_skip(struct clew_input *input, size_t size)
{
	input->next = CLEW_MIN(input->next + size, input->window.count); // A failure may have come between.
	input->offset += size;
}

/** Consumes @p size bytes, or all that are left if those are fewer. */
static inline struct clew_bytes clew_input_take(struct clew_input *input, size_t size)
{
	struct clew_bytes bytes = clew_input_peek(input, size);
	bytes.size = CLEW_MIN(bytes.size, size);
	clew_input_skip(input, bytes.size);
	return bytes;
}

/** Consumes @p size bytes without holding them all. */
void clew_input_discard(struct clew_input *input, uint64_t size);

/** Copies the bytes to a nameless file, unless @c fd is a plain file of them. Call before reading any. */
CLEW_MUST_USE struct clew_error *clew_input_make_seekable(struct clew_input *input);

#endif
