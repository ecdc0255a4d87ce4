/* One sample of a running thread by a perf event, which costs it a timer interrupt and no stop. */
#ifndef CLEW_RECORD_GLIMPSE_H
#define CLEW_RECORD_GLIMPSE_H

#include "trace/snapshot.h"

/**
 * Returns whether it has added a whole stack. It fails where perf events are refused, the thread is not
 * soon on a CPU, or its stack is deeper than the kernel copies.
 */
bool clew_glimpse(struct clew_snapshot *snapshot, uint32_t pid, uint32_t tid);

#endif
