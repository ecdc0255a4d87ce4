/* The HTML page and the SVG flame graph as files. */
#ifndef CLEW_CLI_PICTURES_H
#define CLEW_CLI_PICTURES_H

#include "web/page.h"

typedef struct clew_error *clew_picture_maker(clew_buffer *out, const struct clew_page *page);

/** @param path NULL for standard output. */
CLEW_MUST_USE struct clew_error *clew_write_picture(clew_picture_maker *make, const struct clew_page *page,
						    const char *path);

#endif
