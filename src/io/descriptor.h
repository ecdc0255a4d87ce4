/* File descriptors, and the small files through which the kernel is asked and told. */
#ifndef CLEW_IO_DESCRIPTOR_H
#define CLEW_IO_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "support/buffer.h"

/** Closes it unless it is negative, and keeps errno. Serves CLEW_AUTO(fd). */
static inline void clew_fd_cleanup(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int clew_take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

/** Replaces @p ret with the contents, with a zero after them. On failure, errno says why. */
bool clew_read_small_file(const char *path, clew_buffer *ret);

/** Writes to a file that exists. On failure, errno says why. */
bool clew_write_small_file(const char *path, const char *text);

/** The number that a file starts with, or @p otherwise. */
long clew_read_number_file(const char *path, long otherwise);

#endif
