/* Go's own unwind tables, and the way from a thread's stack back to its goroutine's. */
#ifndef CLEW_TRACE_GO_H
#define CLEW_TRACE_GO_H

#include "elf/pclntab.h"
#include "unwind/walk.h"

/** What Go's runtime knew of a thread when it was sampled. Zeros for other threads. */
struct clew_goroutine {
	uint64_t low, high; /**< The stack of the goroutine that it runs, if it runs one. */
	uint64_t sp, pc;    /**< Where that left its stack, or else where the thread's scheduler started. */
};

#endif
