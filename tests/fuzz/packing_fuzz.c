/* gzip, zstd, xz, lz4, zip and UTF-16, around lines of text. */
#include "fuzz.h"
#include "io/lines.h"

enum {
	MOST_LINES = 1000
};

void fuzz(struct clew_bytes bytes)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	if (!fuzz_succeeds(clew_input_open(fuzz_file(bytes), &input)))
		abort();
	struct clew_lines lines = { .input = input };
	for (struct clew_string line; lines.number < MOST_LINES && clew_lines_next(&lines, &line);) {
		if (memchr(line.text, '\n', line.length))
			abort();
	}
}
