#include "record/destination.h"

#include <stdio.h>
#include <sys/stat.h>

#include "io/descriptor.h"
#include "record/sudo.h"
#include "support/text.h"

static int create_unused(const char *folder, struct clew_destination *destination)
{
	for (unsigned number = 1;; number++) {
		const char *slash = !*folder || clew_ends_with(folder, "/") ? "" : "/";
		free(destination->path);
		destination->path = number == 1 ? clew_format("%s%strace.nettrace", folder, slash)
						: clew_format("%s%strace-%u.nettrace", folder, slash, number);
		int fd = open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0)
			destination->provisional_path = clew_copy_text(destination->path);
		if (fd >= 0 || errno != EEXIST)
			return fd;
	}
}

static int create_beside(const char *path, struct clew_destination *destination)
{
	destination->path = clew_copy_text(path);
	CLEW_AUTO(free) char *provisional = clew_format("%s.XXXXXX", path);
	int fd = mkostemp(provisional, O_CLOEXEC);
	if (fd >= 0)
		destination->provisional_path = CLEW_TAKE(provisional);
	return fd;
}

struct clew_error *clew_destination_open(const char *wanted, struct clew_destination *ret)
{
	struct stat status = { .st_mode = S_IFREG };
	if (wanted)
		stat(wanted, &status);
	int fd;
	if (!wanted || S_ISDIR(status.st_mode)) {
		fd = create_unused(wanted ? wanted : "", ret);
	} else if (S_ISREG(status.st_mode)) {
		fd = create_beside(wanted, ret);
	} else {
		ret->path = clew_copy_text(wanted);
		fd = open(wanted, O_WRONLY | O_CLOEXEC);
	}
	if (fd < 0)
		return clew_error_new("cannot create %s: %s; choose another place with -o", ret->path,
				      strerror(errno));
	ret->output = clew_output_from_fd(fd, ret->path);
	struct clew_user user;
	// Some file systems have no owners.
	if (ret->provisional_path && clew_find_sudo_user(&user) && fchown(fd, user.uid, user.gid) &&
	    errno != EPERM)
		return clew_error_os(errno, "giving %s to the user who called sudo", ret->path);
	return NULL;
}

struct clew_error *clew_destination_commit(struct clew_destination *destination)
{
	if (destination->provisional_path && rename(destination->provisional_path, destination->path))
		return clew_error_os(errno, "cannot replace %s", destination->path);
	free(CLEW_TAKE(destination->provisional_path));
	return NULL;
}

void clew_destination_cleanup(struct clew_destination *destination)
{
	clew_output_destroy(destination->output);
	if (destination->provisional_path)
		unlink(destination->provisional_path);
	free(destination->provisional_path);
	free(destination->path);
}
