/* Go's own unwind tables, and the way from a thread's stack back to its goroutine's. */
#ifndef CLEW_TRACE_GO_H
#define CLEW_TRACE_GO_H

#include "elf/pclntab.h"
#include "trace/goroutine.h"
#include "unwind/walk.h"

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

/** Whether a thread has no caller while it starts in this function, although the tables give it one. */
bool clew_go_starts_thread(const struct clew_go_function *function);

/** For a frame at @p sp of a function that switches stacks. Returns false if the sample does not tell. */
bool clew_go_find_caller(const struct clew_go_place *at, uint64_t sp, const struct clew_goroutine *goroutine,
			 struct clew_memory *memory, struct clew_registers *ret);

#endif
