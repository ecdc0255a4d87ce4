#include "support/text.h"

#include "base/reader.h"

/** The length of the printable UTF-8 character at @p bytes, or 0. */
static size_t printable_length(const uint8_t *bytes, size_t left)
{
	if (bytes[0] < 0x80)
		return bytes[0] >= 0x20 && bytes[0] != 0x7f;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > left)
		return 0;
	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	bool is_character = code >= lowest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) &&
			    code != 0xfffe && code != 0xffff;
	bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return is_character && !reorders_text ? length : 0;
}

/** How many of the first bytes are whole words of printable ASCII, which is what nearly all names are. */
static size_t plain_length(const uint8_t *bytes, size_t size)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	size_t length = 0;
	for (; size - length >= sizeof(uint64_t); length += sizeof(uint64_t)) {
		uint64_t word = clew_load_u64(bytes + length);
		// A byte's top bit is set in the first term if it is below a space, in the others above a
		// tilde.
		if (((word - ' ' * ones) | (word + ones) | word) & ones << 7)
			break;
	}
	return length;
}

void clew_put_printable(clew_buffer *buffer, const char *text, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)text;
	for (size_t at = 0; at < length;) {
		size_t start = at;
		at += plain_length(bytes + at, length - at);
		for (size_t step; at < length && (step = printable_length(bytes + at, length - at));)
			at += step;
		clew_put(buffer, bytes + start, at - start);
		if (at < length)
			clew_put_format(buffer, "\\x%02x", bytes[at++]);
	}
}
