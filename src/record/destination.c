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

static int create_file(const char *wanted, struct clew_destination *destination)
{
	struct stat status = { .st_mode = S_IFREG };
	if (wanted)
		stat(wanted, &status);
	if (!wanted || S_ISDIR(status.st_mode))
		return create_unused(wanted ? wanted : "", destination);
	if (S_ISREG(status.st_mode))
		return create_beside(wanted, destination);
	destination->path = clew_copy_text(wanted);
	return open(wanted, O_WRONLY | O_CLOEXEC);
}

/** @param fd The result of creating the file, with errno as that left it. */
static struct clew_error *write_to(struct clew_destination *destination, int fd)
{
	if (fd < 0)
		return clew_error_new("cannot create %s: %s; choose another place with -o", destination->path,
				      strerror(errno));
	clew_output_destroy(destination->output);
	destination->output = clew_output_from_fd(fd, destination->path);
	bool is_new = destination->provisional_path || destination->pieces;
	return is_new ? clew_give_to_sudo_user(fd, destination->path) : NULL;
}

/** It is not followed either: under sudo, it could lead to any file. */
static bool is_link_to_file(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode) &&
	       (stat(path, &status) || S_ISREG(status.st_mode));
}

struct clew_error *clew_destination_open(const char *wanted, const struct clew_continuous *continuous,
					 struct clew_destination *ret)
{
	if (wanted && is_link_to_file(wanted))
		return clew_error_new(
			"%s is a link, which a recording would replace; give -o the file's own name", wanted);
	if (!continuous->every_ns)
		return write_to(ret, create_file(wanted, ret));
	CLEW_TRY(clew_pieces_open(wanted, continuous, &ret->pieces));
	CLEW_TRY(clew_destination_advance(ret));
	ret->provisional_path = clew_copy_text(ret->path);
	return NULL;
}

struct clew_error *clew_destination_commit(struct clew_destination *destination)
{
	if (destination->pieces)
		clew_pieces_start(destination->pieces);
	else if (destination->provisional_path && rename(destination->provisional_path, destination->path))
		return clew_error_os(errno, "cannot replace %s", destination->path);
	free(CLEW_TAKE(destination->provisional_path));
	return NULL;
}

struct clew_error *clew_destination_finish(struct clew_destination *destination)
{
	CLEW_TRY(clew_output_finish(destination->output));
	if (destination->pieces)
		clew_pieces_end(destination->pieces, clew_output_size(destination->output));
	return NULL;
}

struct clew_error *clew_destination_advance(struct clew_destination *destination)
{
	return write_to(destination, clew_pieces_create(destination->pieces, &destination->path));
}

void clew_destination_cleanup(struct clew_destination *destination)
{
	clew_output_destroy(destination->output);
	if (destination->provisional_path)
		unlink(destination->provisional_path);
	clew_pieces_destroy(destination->pieces);
	free(destination->provisional_path);
	free(destination->path);
}
