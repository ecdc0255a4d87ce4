/* gzip, zstd, xz, lz4, zip and UTF-16, around lines of text. */
#include "fuzz.h"
#include "io/lines.h"

enum {
	MOST_LINES = 1000
};

void fuzz(struct clew_bytes input)
{
	CLEW_AUTO(input) struct clew_input *file = NULL;
	if (!fuzz_succeeds(clew_input_open(fuzz_file(input), &file)))
		abort();
	struct clew_lines lines = { .input = file };
	for (struct clew_string line; lines.number < MOST_LINES && clew_lines_next(&lines, &line);) {
		if (memchr(line.text, '\n', line.length))
			abort();
	}
}
