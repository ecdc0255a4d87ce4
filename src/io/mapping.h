/* Files of other programs, read in place. Any thread may call these. */
#ifndef CLEW_IO_MAPPING_H
#define CLEW_IO_MAPPING_H

#include "support/error.h"

/**
 * Maps the whole of a regular file; @p fd may be closed afterwards. If the file shrinks, the bytes that
 * it lost read as zeros. That takes a SIGBUS handler, so a thread that reads must not block SIGBUS.
 */
CLEW_MUST_USE struct clew_error *clew_map_file(int fd, struct clew_bytes *ret);

/** Accepts no bytes too. */
void clew_unmap_file(struct clew_bytes file);

static inline void clew_mapping_cleanup(const struct clew_bytes *file)
{
	clew_unmap_file(*file);
}

/**
 * Stops @p part of a mapped file from counting as resident until it is next read. Bytes that did not
 * come from clew_map_file() are left alone.
 */
void clew_release_pages(struct clew_bytes part);

/** Does that for all mapped files, if they have grown by more than so many bytes since it last did. */
void clew_trim_mappings(size_t allowed_growth);

#endif
