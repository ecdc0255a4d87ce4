/*
 * name_addresses ROOT FILE [FOLDER...] < ADDRESSES
 * Names each address as the recorder does. A line of output is the function's start and size, then a
 * name, a file and a line for each frame, outermost first, all separated by tabs.
 */
#include <inttypes.h>
#include <stdio.h>

#include "io/inside.h"
#include "io/mapping.h"
#include "trace/naming.h"

static void print_frames(const struct clew_profile *profile, const clew_u32_vector *frames)
{
	CLEW_EACH(id, frames) {
		const struct clew_frame *frame = &profile->frames.items[*id];
		const struct clew_function *function = &profile->functions.items[frame->function];
		if (!frame->inlined)
			printf("%" PRIx64 "\t%" PRIx64, function->start, function->size);
		printf("\t%s\t%s\t%" PRIu32, clew_profile_text(profile, function->name),
		       clew_profile_text(profile, frame->file), frame->line);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	int root_fd = open(argv[1], O_PATH | O_DIRECTORY);
	CLEW_AUTO(symbol_search) struct clew_symbol_search search = { 0 };
	for (int i = 3; i < argc; i++) {
		CLEW_AUTO(error) struct clew_error *error = clew_search_add(&search, argv[i]);
		if (error)
			return 1;
	}
	CLEW_AUTO(mapping) struct clew_bytes image = clew_map_inside(root_fd, argv[2]);
	CLEW_AUTO(symbols)
	struct clew_symbols *symbols = clew_symbols_create(image, argv[2], root_fd, &search);
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_AUTO(vector) clew_u32_vector frames = { 0 };
	for (char line[64]; fgets(line, sizeof(line), stdin); frames.count = 0) {
		clew_name_address(profile, 0, symbols, strtoull(line, NULL, 16), 0, 0, &frames);
		print_frames(profile, &frames);
	}
	CLEW_EACH(warning, &profile->provenance.warnings)
		fprintf(stderr, "%s\n", clew_profile_text(profile, *warning));
	return 0;
}
