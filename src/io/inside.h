/* Opening paths that a profiled program chose. */
#ifndef CLEW_IO_INSIDE_H
#define CLEW_IO_INSIDE_H

#include <fcntl.h>

#include "base/macros.h"

/** As a root: paths mean what they mean to this process, relative ones included. */
#define CLEW_OWN_ROOT AT_FDCWD

/**
 * Opens @p path for reading as if the folder @p root_fd were "/": neither ".." nor a link leads out.
 * Anything but a regular file is refused with EINVAL, and without being opened.
 * @return A descriptor, or -1 with errno set.
 */
int clew_open_inside(int root_fd, const char *path);

/** The same for anything, as an O_PATH descriptor, which calls no device's or FIFO's open. */
int clew_locate_inside(int root_fd, const char *path);

/** The same file as from clew_map_file(), or no bytes. */
struct clew_bytes clew_map_inside(int root_fd, const char *path);

#endif
