#include "io/inside.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/mapping.h"
#include "support/memory.h"

/** A rename anywhere on the machine makes the kernel give up on a path with "..". */
enum {
	RESOLVE_ATTEMPTS = 8
};

static bool is_own_root(int root_fd)
{
	struct stat theirs, ours;
	return fstat(root_fd, &theirs) == 0 && stat("/", &ours) == 0 && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
}

int clew_locate_inside(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	if (root_fd == CLEW_OWN_ROOT)
		return open(path, (int)how.flags);
	int fd, attempts = 0;
	do
		fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++attempts < RESOLVE_ATTEMPTS);
	// Linux before 5.6 cannot confine a path, but no path leads out of "/".
	if (fd < 0 && errno == ENOSYS && is_own_root(root_fd))
		return openat(root_fd, path, (int)how.flags);
	return fd;
}

static int reopen_regular(int located)
{
	struct stat status;
	if (fstat(located, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	CLEW_AUTO(free) char *link = clew_format("/proc/self/fd/%d", located);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A lease must not make it wait.
}

int clew_open_inside(int root_fd, const char *path)
{
	int located = clew_locate_inside(root_fd, path);
	if (located < 0)
		return -1;
	int fd = reopen_regular(located), cause = errno;
	close(located);
	errno = cause;
	return fd;
}

struct clew_bytes clew_map_inside(int root_fd, const char *path)
{
	struct clew_bytes file = { 0 };
	int fd = clew_open_inside(root_fd, path);
	if (fd >= 0) {
		clew_error_destroy(clew_map_file(fd, &file));
		close(fd);
	}
	return file;
}
