#include "symbols/tail.h"

#include <unistd.h>

#include "support/text.h"

enum {
	READ_SIZE = 64 << 10,
	LONGEST_LINE = 1 << 20,
	HEX_DIGITS = 16,
};

/** A sparse file can be larger than anyone could read. */
#define LARGEST_TEXT (UINT64_C(4) << 30)

static const char byte_order_mark[] = "\xef\xbb\xbf";

void clew_tail_cleanup(struct clew_tail *tail)
{
	if (tail->fd >= 0)
		close(tail->fd);
	CLEW_RELEASE(&tail->bytes);
}

static size_t unused_size(const struct clew_tail *tail)
{
	return tail->bytes.count - tail->taken;
}

static bool read_more(struct clew_tail *tail)
{
	clew_buffer *bytes = &tail->bytes;
	if (tail->taken) {
		bytes->count = unused_size(tail);
		memmove(bytes->items, bytes->items + tail->taken, bytes->count);
		tail->taken = 0;
	}
	CLEW_RESERVE(bytes, READ_SIZE);
	ssize_t got = pread(tail->fd, bytes->items + bytes->count, READ_SIZE, (off_t)tail->offset);
	if (got <= 0)
		return false;
	bytes->count += (size_t)got;
	tail->offset += (size_t)got;
	tail->last_end = tail->offset;
	tail->last_size = CLEW_MIN((size_t)got, sizeof(tail->last_bytes));
	memcpy(tail->last_bytes, bytes->items + bytes->count - tail->last_size, tail->last_size);
	return true;
}

const uint8_t *clew_tail_peek(struct clew_tail *tail, size_t size)
{
	while (unused_size(tail) < size) {
		if (!read_more(tail))
			return NULL;
	}
	return (const uint8_t *)tail->bytes.items + tail->taken;
}

void clew_tail_skip(struct clew_tail *tail, uint64_t size)
{
	size_t at_hand = (size_t)CLEW_MIN(size, unused_size(tail));
	tail->taken += at_hand;
	tail->offset += size - at_hand;
}

void clew_tail_rewind_if_rewritten(struct clew_tail *tail)
{
	char now[sizeof(tail->last_bytes)];
	size_t size = tail->last_size;
	if (size && (pread(tail->fd, now, size, (off_t)(tail->last_end - size)) != (ssize_t)size ||
		     memcmp(now, tail->last_bytes, size) != 0))
		*tail = (struct clew_tail){ .fd = tail->fd,
					    .bytes = tail->bytes,
					    .taken = tail->bytes.count };
}

static char *trim(char *start, char *end)
{
	while (end > start && clew_is_blank(end[-1]))
		end--;
	*end = '\0';
	if (*start == *byte_order_mark && clew_starts_with(start, byte_order_mark))
		start += strlen(byte_order_mark);
	return clew_skip_blanks(start);
}

static char *find_ending(const struct clew_tail *tail)
{
	return unused_size(tail) ? memchr(tail->bytes.items + tail->taken, '\n', unused_size(tail)) : NULL;
}

char *clew_tail_line(struct clew_tail *tail, bool *is_whole)
{
	char *end = find_ending(tail);
	while (!end && tail->offset < LARGEST_TEXT && read_more(tail)) {
		end = find_ending(tail);
		if (!end && unused_size(tail) > LONGEST_LINE)
			tail->bytes.count = tail->taken + LONGEST_LINE;
	}
	size_t size = unused_size(tail);
	if (!size)
		return NULL;
	char *start = tail->bytes.items + tail->taken;
	*is_whole = end;
	if (end) {
		tail->taken += (size_t)(end - start) + 1;
		return trim(start, end);
	}
	tail->offset -= size; // Of a line that was cut, only the end comes again.
	tail->taken += size;
	return trim(start, start + size);
}

/** Each digit's value plus 1. */
static const uint8_t hex_digits[UINT8_MAX + 1] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

bool clew_take_hex_field(char **line, uint64_t *ret)
{
	char *start = *line;
	if (start[0] == '0' && (start[1] == 'x' || start[1] == 'X'))
		start += 2;
	char *next = start;
	uint64_t value = 0; // strtoull() would take most of the time of reading a list.
	for (unsigned digit; (digit = hex_digits[(uint8_t)*next]); next++)
		value = value * 16 + digit - 1;
	if (next == start || next - start > HEX_DIGITS || !clew_is_blank(*next))
		return false;
	*line = clew_skip_blanks(next);
	*ret = value;
	return true;
}
