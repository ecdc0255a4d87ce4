/* The stacks of a running process, with as little of a pause for it as can be. */
#ifndef CLEW_RECORD_LIVE_STACKS_H
#define CLEW_RECORD_LIVE_STACKS_H

#include "support/error.h"
#include "trace/snapshot.h"

/** Adds every thread. @p id may be any of them. It takes over SIGCHLD. */
CLEW_MUST_USE struct clew_error *clew_live_stacks(uint32_t id, struct clew_snapshot *snapshot);

#endif
