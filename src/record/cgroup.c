#include "record/cgroup.h"

#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "io/descriptor.h"
#include "support/text.h"

static const char name_start[] = "stackclew-";

/** The folder of this process's cgroup in the version 2 hierarchy, or NULL. */
static char *find_own_cgroup(void)
{
	CLEW_AUTO(vector) clew_buffer memberships = { 0 };
	if (!clew_read_small_file("/proc/self/cgroup", &memberships))
		return NULL;
	char *rest = memberships.items, *line, *folder = NULL;
	while ((line = strsep(&rest, "\n")) && !clew_starts_with(line, "0::"))
		continue;
	FILE *mounts = line ? setmntent("/proc/self/mounts", "re") : NULL;
	if (!mounts)
		return NULL;
	for (const struct mntent *mount; !folder && (mount = getmntent(mounts));) {
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			folder = clew_format("%s%s", mount->mnt_dir, line + strlen("0::"));
	}
	endmntent(mounts);
	return folder;
}

/** A recorder holds a lock on its cgroup, so one without a lock was left by a recorder that was killed. */
static void remove_abandoned(const char *parent)
{
	DIR *folder = opendir(parent);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!clew_starts_with(entry->d_name, name_start))
			continue;
		CLEW_AUTO(fd)
		int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR); // Fails unless it is empty.
	}
	closedir(folder);
}

static bool move_process(const char *cgroup, const char *pid)
{
	CLEW_AUTO(free) char *path = clew_format("%s/cgroup.procs", cgroup);
	return clew_write_small_file(path, pid);
}

/** It would hold in a nested cgroup too, but runtimes that size themselves by it would not find it there. */
static bool has_limit(const char *cgroup, const char *name)
{
	CLEW_AUTO(free) char *path = clew_format("%s/%s", cgroup, name);
	return clew_read_number_file(path, 0) > 0; // Without one, it reads "max".
}

struct clew_cgroup *clew_cgroup_create(pid_t pid)
{
	CLEW_AUTO(free) char *parent = find_own_cgroup();
	if (!parent || has_limit(parent, "memory.max") || has_limit(parent, "cpu.max"))
		return NULL;
	remove_abandoned(parent);
	CLEW_AUTO(free) char *pid_text = clew_format("%d", pid);
	struct clew_cgroup *cgroup = CLEW_NEW(struct clew_cgroup);
	*cgroup = (struct clew_cgroup){ clew_copy_text(parent),
					clew_format("%s/%s%s", parent, name_start, pid_text), -1 };
	if (mkdir(cgroup->path, 0755) == 0)
		cgroup->fd = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cgroup->fd >= 0 && flock(cgroup->fd, LOCK_EX) == 0 && move_process(cgroup->path, pid_text))
		return cgroup;
	clew_cgroup_destroy(cgroup);
	return NULL;
}

void clew_cgroup_destroy(struct clew_cgroup *cgroup)
{
	enum {
		MOST_TRIES = 20
	}; // What is left may be forking.
	if (!cgroup)
		return;
	CLEW_AUTO(free) char *members_path = clew_format("%s/cgroup.procs", cgroup->path);
	CLEW_AUTO(vector) clew_buffer members = { 0 };
	for (int i = 0; cgroup->fd >= 0 && i < MOST_TRIES && rmdir(cgroup->path) && errno == EBUSY; i++) {
		clew_read_small_file(members_path, &members);
		for (char *rest = members.items, *pid; (pid = strsep(&rest, "\n")) && *pid;)
			move_process(cgroup->parent, pid);
	}
	clew_fd_cleanup(&cgroup->fd);
	free(cgroup->parent);
	free(cgroup->path);
	free(cgroup);
}
