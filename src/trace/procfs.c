#include "trace/procfs.h"

#include <dirent.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "support/text.h"

bool clew_read_proc_file(uint32_t pid, const char *name, clew_buffer *ret)
{
	CLEW_AUTO(free) char *path = clew_format("/proc/%" PRIu32 "/%s", pid, name);
	return clew_read_small_file(path, ret);
}

uint32_t clew_proc_status(uint32_t pid, const char *key, uint32_t otherwise)
{
	CLEW_AUTO(vector) clew_buffer status = { 0 };
	CLEW_AUTO(free) char *start = clew_format("\n%s:", key);
	char *line = clew_read_proc_file(pid, "status", &status) ? strstr(status.items, start) : NULL;
	if (!line++)
		return otherwise;
	const char *last = strrchr(strsep(&line, "\n"), '\t');
	return last ? (uint32_t)strtoul(last, NULL, 10) : otherwise;
}

bool clew_process_is_running(uint32_t pid)
{
	CLEW_AUTO(fd) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	if (process < 0)
		return errno != ESRCH && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
	return poll(&(struct pollfd){ process, POLLIN, 0 }, 1, 0) == 0;
}

uint64_t clew_process_start_ns(uint32_t pid)
{
	enum {
		FIELDS_FROM_NAME_TO_START = 20,
	};
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	char *rest = clew_read_proc_file(pid, "stat", &text) ? strrchr(text.items, ')') : NULL;
	for (int i = 0; i < FIELDS_FROM_NAME_TO_START; i++)
		strsep(&rest, " ");
	return rest ? strtoull(rest, NULL, 10) * (CLEW_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK))
		    : UINT64_MAX;
}

void clew_list_numbered(const char *path, clew_u32_vector *ret)
{
	ret->count = 0;
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (atoi(entry->d_name))
			CLEW_PUSH(ret, (uint32_t)atoi(entry->d_name));
	}
	closedir(folder);
}

void clew_list_threads(uint32_t pid, clew_u32_vector *ret)
{
	CLEW_AUTO(free) char *path = clew_format("/proc/%" PRIu32 "/task", pid);
	clew_list_numbered(path, ret);
}

bool clew_has_memory(uint32_t tid)
{
	CLEW_AUTO(vector) clew_buffer sizes = { 0 };
	return clew_read_proc_file(tid, "statm", &sizes) && *sizes.items != '0';
}

uint32_t clew_live_thread(uint32_t pid)
{
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	if (!clew_has_memory(pid))
		clew_list_threads(pid, &tids);
	return tids.count > 1 ? tids.items[1] : pid; // The leader is listed first.
}

void clew_each_mapping(uint32_t pid, void (*visit)(void *context, const struct clew_mapping *mapping),
		       void *context)
{
	CLEW_AUTO(vector) clew_buffer maps = { 0 };
	pid = clew_live_thread(pid);
	if (!clew_read_proc_file(pid, "maps", &maps))
		return;
	for (char *rest = maps.items, *line; (line = strsep(&rest, "\n"));) {
		struct clew_mapping mapping = { .pid = pid };
		uint64_t end;
		char access[5];
		unsigned major, minor;
		int path_at;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &mapping.start, &end, access, &mapping.file_offset, &major, &minor, &mapping.inode,
			   &path_at) != 7 ||
		    access[2] != 'x')
			continue;
		mapping.size = end - mapping.start;
		mapping.device = makedev(major, minor);
		mapping.path = line + path_at;
		visit(context, &mapping);
	}
}

char *clew_cut_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";
	if (clew_ends_with(path, mark))
		path[strlen(path) - strlen(mark)] = '\0';
	return path;
}

size_t clew_read_process(uint32_t pid, uint64_t address, void *bytes, size_t size)
{
	struct iovec here = { bytes, size }, there = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv((pid_t)pid, &here, 1, &there, 1, 0);
	if (got < 0 && errno == ESRCH)
		got = process_vm_readv((pid_t)clew_live_thread(pid), &here, 1, &there, 1, 0);
	return got < 0 ? 0 : (size_t)got;
}

/* Docker, containerd, CRI-O and Podman all name a container's cgroup after its id. */
struct clew_container clew_container_in(const char *cgroups)
{
	struct clew_container found = { "" };
	for (const char *at = cgroups; *at;) {
		size_t length = strspn(at, "0123456789abcdef");
		if (length == sizeof(found.id) - 1)
			memcpy(found.id, at, length);
		at += length ? length : 1;
	}
	return found;
}

bool clew_find_container(uint32_t pid, struct clew_container *ret)
{
	CLEW_AUTO(vector) clew_buffer cgroups = { 0 };
	if (!clew_read_proc_file(pid, "cgroup", &cgroups))
		return false;
	*ret = clew_container_in(cgroups.items);
	return true;
}
