/* What keeps the memory of a recording flat, however long it runs. */
#ifndef CLEW_TRACE_RENEWAL_H
#define CLEW_TRACE_RENEWAL_H

#include "trace/trace.h"

/**
 * Begins the next era, of which the first is 0: later batches refer to nothing in earlier ones, and go to
 * a new namer. Call it right after a batch is taken, for which the waits were settled.
 * @param oldest_era The batches of all before it have been named, so what only they need is destroyed.
 */
void clew_trace_renew(struct clew_trace *trace, uint64_t now_ns, uint64_t oldest_era);

#endif
