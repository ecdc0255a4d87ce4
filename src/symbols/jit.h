/* The names of one process's generated code, from its perf map and its jitdump. Any thread may call these. */
#ifndef CLEW_SYMBOLS_JIT_H
#define CLEW_SYMBOLS_JIT_H

#include <sys/types.h>

#include "symbols/symbols.h"

/** Later than every sample. */
#define CLEW_JIT_LATEST UINT64_MAX

/** The .eh_frame of one function. */
struct clew_jit_unwind {
	struct clew_bytes eh_frame;
	uint64_t address; /**< Of eh_frame's first byte, which its relative pointers count from. */
};

struct clew_jit;

/**
 * Opens nothing yet. Only regular files that belong to @p owner, or to root and are public, are ever read.
 * @param root_fd The process's root. It stays the caller's, and outlives the result.
 * @param pid As the process sees it.
 */
struct clew_jit *clew_jit_create(int root_fd, uint32_t pid, uid_t owner);
void clew_jit_destroy(struct clew_jit *jit);
CLEW_DEFINE_CLEANUP(jit)

/** Whether a file that a process maps executable is a jitdump: "jit-PID.dump". */
bool clew_jit_is_dump(const char *path);
void clew_jit_add_dump(struct clew_jit *jit, const char *path);

/** Ignores a perf map last written before this wall-clock time: an earlier process of the pid left it. */
void clew_jit_set_start(struct clew_jit *jit, int64_t unix_seconds);

/** Reads what the files have gained, at a system call or two each. Returns whether there are new names. */
bool clew_jit_update(struct clew_jit *jit);

/** The update after the process has ended: it also takes a last line that has no ending. */
bool clew_jit_finish(struct clew_jit *jit);

/**
 * The code that was at @p address at @p time_ns (CLOCK_MONOTONIC), as of the last update. A perf map
 * has no times, so there the last line wins. The name lives as long as @p jit.
 */
bool clew_jit_find(struct clew_jit *jit, uint64_t address, uint64_t time_ns, struct clew_symbol *ret);

/** The same code's unwind table, if the jitdump has one. The bytes live as long as @p jit. */
bool clew_jit_find_unwind(struct clew_jit *jit, uint64_t address, uint64_t time_ns,
			  struct clew_jit_unwind *ret);

#endif
