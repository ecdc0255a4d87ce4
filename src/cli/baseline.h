/* The earlier profile of a comparison. */
#ifndef CLEW_CLI_BASELINE_H
#define CLEW_CLI_BASELINE_H

#include "cli/inputs.h"

/** Loads @p after, and then the file at @p path with a metric that can be compared with its. */
CLEW_MUST_USE struct clew_error *clew_baseline_load(struct clew_inputs *after, const char *path,
						    struct clew_inputs *ret);

#endif
