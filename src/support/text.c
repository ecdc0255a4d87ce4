#include "support/text.h"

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

void clew_put_printable(clew_buffer *buffer, const char *text, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)text;
	for (size_t at = 0; at < length;) {
		size_t start = at;
		for (size_t step; at < length && (step = printable_length(bytes + at, length - at));)
			at += step;
		clew_put(buffer, bytes + start, at - start);
		if (at < length)
			clew_put_format(buffer, "\\x%02x", bytes[at++]);
	}
}
