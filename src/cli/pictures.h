/* The HTML page and the SVG flame graph as files. */
#ifndef CLEW_CLI_PICTURES_H
#define CLEW_CLI_PICTURES_H

#include "cli/inputs.h"
#include "web/page.h"

typedef struct clew_error *clew_picture_maker(clew_buffer *out, const struct clew_page *page);

/** What a command has loaded and been asked. The fields are as in struct clew_page. */
struct clew_picture {
	const struct clew_inputs *inputs;
	const struct clew_query *query;
	const struct clew_inputs *baseline; /**< NULL or not loaded, unless it is a diff. */
	const double *drift_percent;
	bool with_source;
};

/**
 * The profiles lose the processes and threads that the query rejects.
 * @param path NULL for standard output.
 */
CLEW_MUST_USE struct clew_error *clew_write_picture(clew_picture_maker *make,
						    const struct clew_picture *picture, const char *path);

#endif
