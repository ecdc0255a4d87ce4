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

/** A place in a Go function, at link-time addresses. */
struct clew_go_place {
	const struct clew_pclntab *table;
	const struct clew_arch *arch;
	struct clew_go_function function;
	struct clew_place place;
};

/** Gives CLEW_NOT_COVERED where only clew_go_find_caller() can go on. */
enum clew_outcome clew_go_row(const struct clew_go_place *at, struct clew_row *ret);

/** Whether the function moves a thread between its own stack and a goroutine's. */
bool clew_go_switches_stacks(const struct clew_go_function *function);

/** For a frame of such a function, whose stack pointer is @p sp. Returns false if the sample does not tell.
 */
bool clew_go_find_caller(const struct clew_go_place *at, uint64_t sp, const struct clew_goroutine *goroutine,
			 struct clew_memory *memory, struct clew_registers *ret);

#endif
