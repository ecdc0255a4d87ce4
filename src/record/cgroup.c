#include "record/cgroup.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "io/descriptor.h"
#include "support/text.h"
#include "trace/procfs.h"

static const char name_start[] = "stackclew-";

/** A mount can show just a part of the hierarchy, as in a container without a cgroup namespace. */
static char *folder_in_mount(char *line, const char *path)
{
	enum {
		FIELDS_BEFORE_ROOT = 3
	};
	if (!strstr(line, " - cgroup2 "))
		return NULL;
	for (int i = 0; i < FIELDS_BEFORE_ROOT; i++)
		strsep(&line, " ");
	const char *root = strsep(&line, " "), *place = strsep(&line, " ");
	const char *rest = clew_path_below(path, root);
	return rest && !strstr(path, "/..") ? clew_format("%s%s", place, rest) : NULL;
}

char *clew_cgroup_folder(const char *path)
{
	CLEW_AUTO(vector) clew_buffer mounts = { 0 };
	char *folder = NULL;
	clew_read_small_file("/proc/self/mountinfo", &mounts);
	for (char *rest = mounts.items, *line; !folder && (line = strsep(&rest, "\n"));)
		folder = folder_in_mount(line, path);
	return folder;
}

char *clew_cgroup_folder_of(uint32_t pid)
{
	static const char start[] = "0::";
	CLEW_AUTO(vector) clew_buffer memberships = { 0 };
	if (!clew_read_proc_file(clew_live_thread(pid), "cgroup", &memberships))
		return NULL;
	for (char *rest = memberships.items, *line; (line = strsep(&rest, "\n"));) {
		if (clew_starts_with(line, start))
			return clew_cgroup_folder(line + strlen(start));
	}
	return NULL;
}

int clew_cgroup_open(const char *folder)
{
	CLEW_AUTO(fd) int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	struct statfs system;
	return fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC
		       ? clew_take_fd(&fd)
		       : -1;
}

void clew_cgroup_list(const char *folder, bool goes_below, clew_u32_vector *ret)
{
	CLEW_AUTO(free) char *path = clew_format("%s/cgroup.procs", folder);
	CLEW_AUTO(vector) clew_buffer members = { 0 };
	clew_read_small_file(path, &members);
	for (char *rest = members.items, *line; (line = strsep(&rest, "\n"));) {
		// One of another pid namespace is listed as 0.
		if (atoi(line))
			CLEW_PUSH(ret, (uint32_t)atoi(line));
	}
	DIR *entries = goes_below ? opendir(folder) : NULL;
	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		CLEW_AUTO(free) char *below = clew_format("%s/%s", folder, entry->d_name);
		if (entry->d_type == DT_DIR && *entry->d_name != '.')
			clew_cgroup_list(below, true, ret);
	}
	closedir(entries);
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

static bool move_process(const char *cgroup, uint32_t pid)
{
	CLEW_AUTO(free) char *path = clew_format("%s/cgroup.procs", cgroup);
	CLEW_AUTO(free) char *number = clew_format("%u", pid);
	return clew_write_small_file(path, number);
}

/** It would hold in a nested cgroup too, but runtimes that size themselves by it would not find it there. */
static bool has_limit(const char *cgroup, const char *name)
{
	CLEW_AUTO(free) char *path = clew_format("%s/%s", cgroup, name);
	return clew_read_number_file(path, 0) > 0; // Without one, it reads "max".
}

struct clew_cgroup *clew_cgroup_create(uint32_t pid)
{
	CLEW_AUTO(free) char *parent = clew_cgroup_folder_of(pid);
	if (!parent || has_limit(parent, "memory.max") || has_limit(parent, "cpu.max"))
		return NULL;
	remove_abandoned(parent);
	struct clew_cgroup *cgroup = CLEW_NEW(struct clew_cgroup);
	*cgroup = (struct clew_cgroup){ clew_copy_text(parent),
					clew_format("%s/%s%u", parent, name_start, pid), -1 };
	if (mkdir(cgroup->path, 0755) == 0)
		cgroup->fd = clew_cgroup_open(cgroup->path);
	if (cgroup->fd >= 0 && flock(cgroup->fd, LOCK_EX) == 0 && move_process(cgroup->path, pid))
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
	for (int i = 0; cgroup->fd >= 0 && i < MOST_TRIES && rmdir(cgroup->path) && errno == EBUSY; i++) {
		CLEW_AUTO(vector) clew_u32_vector members = { 0 };
		clew_cgroup_list(cgroup->path, false, &members);
		CLEW_EACH(pid, &members)
			move_process(cgroup->parent, *pid);
	}
	clew_fd_cleanup(&cgroup->fd);
	free(cgroup->parent);
	free(cgroup->path);
	free(cgroup);
}
