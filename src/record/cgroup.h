/*
 * A cgroup for the launched program, nested in the recorder's so that its limits hold. Events on a cgroup
 * run on from thread to thread, while each new thread's own would start a whole period afresh.
 */
#ifndef CLEW_RECORD_CGROUP_H
#define CLEW_RECORD_CGROUP_H

#include <sys/types.h>

struct clew_cgroup {
	char *parent, *path;
	int fd;
};

/** Moves @p pid into a new cgroup. Returns NULL, with nothing changed, where that cannot be done. */
struct clew_cgroup *clew_cgroup_create(pid_t pid);

/** Moves whatever still runs in it back, and removes it. Accepts NULL. */
void clew_cgroup_destroy(struct clew_cgroup *cgroup);

#endif
