/*
 * Version 2 cgroups. Events on one run on from thread to thread, while each new thread's own would start a
 * whole period afresh.
 */
#ifndef CLEW_RECORD_CGROUP_H
#define CLEW_RECORD_CGROUP_H

#include "support/vector.h"

/* These two return NULL if no mount shows it. The caller frees the folder. */

/** @param path As /proc/PID/cgroup gives it. */
char *clew_cgroup_folder(const char *path);
char *clew_cgroup_folder_of(uint32_t pid);

/** Returns -1 unless @p folder, which may be NULL, is a cgroup's. */
int clew_cgroup_open(const char *folder);

/** Appends its processes. */
void clew_cgroup_list(const char *folder, bool goes_below, clew_u32_vector *ret);

/** One for the launched program, nested in its present one so that the limits of that hold. */
struct clew_cgroup {
	char *parent, *path;
	int fd;
};

/** Moves @p pid into a new cgroup. Returns NULL, with nothing changed, where that cannot be done. */
struct clew_cgroup *clew_cgroup_create(uint32_t pid);

/** Moves whatever still runs in it back, and removes it. Accepts NULL. */
void clew_cgroup_destroy(struct clew_cgroup *cgroup);

#endif
