/* A file that is read a piece at a time, and may grow meanwhile; and the fields of its lines. */
#ifndef CLEW_SYMBOLS_TAIL_H
#define CLEW_SYMBOLS_TAIL_H

#include "support/buffer.h"

struct clew_tail {
	int fd;		   /**< -1 until it is open. */
	uint64_t offset;   /**< Where the next read starts. */
	clew_buffer bytes; /**< Read, and from @c taken on not used yet. */
	size_t taken;
	/* The end of the last read, which shows whether the file is still the same. */
	uint64_t last_end;
	size_t last_size;
	char last_bytes[256];
};

void clew_tail_cleanup(struct clew_tail *tail);

void clew_tail_rewind_if_rewritten(struct clew_tail *tail);

/** The next @p size bytes, which stay unused. Returns NULL if the file does not have them yet. */
const uint8_t *clew_tail_peek(struct clew_tail *tail, size_t size);

/** Passes over bytes without reading them. */
void clew_tail_skip(struct clew_tail *tail, uint64_t size);

/**
 * The next line without its ending and its trailing blanks, valid until the next call; or NULL. A last
 * line with no ending may be half written, so it comes again next time, and @p is_whole tells.
 */
char *clew_tail_line(struct clew_tail *tail, bool *is_whole);

static inline bool clew_is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline char *clew_skip_blanks(char *text)
{
	while (clew_is_blank(*text))
		text++;
	return text;
}

/** Consumes a number, with or without "0x", and the blanks that must follow it. */
bool clew_take_hex_field(char **line, uint64_t *ret);

#endif
