/* The command to be recorded, held back between fork and exec until the sampler is ready. */
#ifndef CLEW_RECORD_LAUNCH_H
#define CLEW_RECORD_LAUNCH_H

#include <sys/types.h>

#include "record/request.h"
#include "support/error.h"

struct clew_launch {
	pid_t pid; /**< 0 before the fork, and once it has been waited for. */
	int channel;
	int wait_status;
};

/** Call it before changing signals or limits, which the command would inherit, and before any thread starts.
 */
CLEW_MUST_USE struct clew_error *clew_launch_fork(const struct clew_record_request *request,
						  struct clew_launch *ret);

/** Lets it call exec, and waits until it has. If that fails, the wait status is a shell's: 126 or 127. */
CLEW_MUST_USE struct clew_error *clew_launch_release(struct clew_launch *launch,
						     const struct clew_record_request *request);

/** Returns whether it has ended, and then sets the wait status. */
bool clew_launch_has_ended(struct clew_launch *launch);

/** Ends one that was never released. One that was runs on. */
void clew_launch_cleanup(struct clew_launch *launch);

#endif
