/* The command to be recorded, held back between fork and exec until the sampler is ready. */
#ifndef CLEW_RECORD_LAUNCH_H
#define CLEW_RECORD_LAUNCH_H

#include <sys/types.h>

#include "support/error.h"

struct clew_launch {
	const char *name;
	pid_t pid; /**< 0 before the fork, and once it has been waited for. */
	int channel;
	int wait_status;
};

/** The file that exec would run, or NULL. The caller frees it. */
char *clew_find_program(const char *name);

/**
 * Call it before any thread starts, and before changing signals or limits, which the command would inherit.
 * @param keeps_privileges Under sudo, the command runs as root.
 */
CLEW_MUST_USE struct clew_error *clew_launch_fork(char *const *command, bool keeps_privileges,
						  struct clew_launch *ret);

/** Lets it call exec, and waits until it has. If that fails, the wait status is a shell's: 126 or 127. */
CLEW_MUST_USE struct clew_error *clew_launch_release(struct clew_launch *launch);

/** Returns whether it has ended, and then sets the wait status. */
bool clew_launch_has_ended(struct clew_launch *launch);

/** Ends one that was never released. One that was runs on. */
void clew_launch_cleanup(struct clew_launch *launch);

#endif
