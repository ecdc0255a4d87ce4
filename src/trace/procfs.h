/* What a running process can still be asked. It may be gone, so every call can come back empty. */
#ifndef CLEW_TRACE_PROCFS_H
#define CLEW_TRACE_PROCFS_H

#include "support/buffer.h"
#include "trace/mapping.h"

/** Replaces @p ret with the contents of /proc/PID/NAME, and a zero. On failure, errno says why. */
bool clew_read_proc_file(uint32_t pid, const char *name, clew_buffer *ret);

/** The last number on the line "KEY:" of /proc/PID/status, or @p otherwise. */
uint32_t clew_proc_status(uint32_t pid, const char *key, uint32_t otherwise);

/** False also for one that has ended and has yet to be waited for. */
bool clew_process_is_running(uint32_t pid);

/** By CLOCK_BOOTTIME, rounded down to a tick. UINT64_MAX if it is gone. */
uint64_t clew_process_start_ns(uint32_t pid);

/** Replaces @p ret with the numbers that are names in a folder. */
void clew_list_numbered(const char *path, clew_u32_vector *ret);
/** Replaces @p ret with the process's thread ids. */
void clew_list_threads(uint32_t pid, clew_u32_vector *ret);

/** False for a thread that has ended or is about to, and for the kernel's. */
bool clew_has_memory(uint32_t tid);
/** Whom to ask about a process: itself, or another of its threads once the first has ended. */
uint32_t clew_live_thread(uint32_t pid);

/** Calls @p visit for each executable mapping, in address order. */
void clew_each_mapping(uint32_t pid, void (*visit)(void *context, const struct clew_mapping *mapping),
		       void *context);

/** Removes what the kernel appends to the path of a deleted file, and returns @p path. */
char *clew_cut_deleted_mark(char *path);

/** Returns how many bytes from @p address on could be read. */
size_t clew_read_process(uint32_t pid, uint64_t address, void *bytes, size_t size);

struct clew_container {
	char id[65]; /**< Empty for none. */
};

/** The innermost that a cgroup's path names. */
struct clew_container clew_container_in(const char *cgroups);
/** Leaves @p ret as it is if the process is gone. */
bool clew_find_container(uint32_t pid, struct clew_container *ret);

#endif
