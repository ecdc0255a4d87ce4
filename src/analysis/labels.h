/* What a row is called where there is little room. */
#ifndef CLEW_ANALYSIS_LABELS_H
#define CLEW_ANALYSIS_LABELS_H

#include "analysis/source.h"

/** The length of "libc.so.6" in "libc.so.6!malloc". It is 0 for a group, a thread and the like. */
size_t clew_module_length(const char *name);

/** @p name without its module. */
const char *clew_function_part(const char *name);

/**
 * Appends a name in at most @p columns. A function goes without its module, unless that is all that is
 * known of it, and a thread comes after what it called itself.
 */
void clew_put_label(clew_buffer *out, const struct clew_source *source, uint32_t id, size_t columns);

#endif
