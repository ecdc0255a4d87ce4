#include "io/lines.h"

bool clew_split_line(struct clew_bytes *bytes, struct clew_string *line)
{
	if (!bytes->size)
		return false;
	const uint8_t *end = memchr(bytes->data, '\n', bytes->size);
	size_t length = end ? (size_t)(end - bytes->data) : bytes->size, used = length + (end != NULL);
	*line = clew_trim_end((struct clew_string){ (const char *)bytes->data, length });
	*bytes = (struct clew_bytes){ bytes->data + used, bytes->size - used };
	return true;
}

bool clew_lines_next(struct clew_lines *lines, struct clew_string *line)
{
	struct clew_input *input = lines->input;
	for (size_t wanted = 1;;) {
		struct clew_bytes window = clew_input_peek(input, wanted), rest = window;
		if (!clew_split_line(&rest, line))
			return false;
		if (!lines->number && memchr(line->text, '\r', line->length)) {
			clew_input_fail(input, clew_error_new("%s", CLEW_CR_ALONE));
			return false;
		}
		lines->is_unfinished = rest.data[-1] != '\n';
		if (!lines->is_unfinished || input->has_ended) {
			clew_input_skip(input, window.size - rest.size);
			lines->number++;
			return true;
		}
		wanted = window.size * 2;
	}
}
