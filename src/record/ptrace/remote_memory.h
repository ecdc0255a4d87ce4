/* Another process's memory, copied in growing pieces as a walk asks for it. */
#ifndef CLEW_RECORD_PTRACE_REMOTE_MEMORY_H
#define CLEW_RECORD_PTRACE_REMOTE_MEMORY_H

#include "support/vector.h"
#include "unwind/memory.h"

struct clew_remote_piece {
	struct clew_window window;
	uint8_t *room;
};

/** All zeros is an empty one. It keeps its room from one thread to the next. */
struct clew_remote_memory {
	uint32_t tid;
	CLEW_VECTOR(struct clew_remote_piece) pieces;
	size_t used;
	struct clew_memory memory;
};

void clew_remote_memory_cleanup(struct clew_remote_memory *remote);

/** Forgets what was copied, and copies the first piece of the stack at @p sp. */
struct clew_memory *clew_remote_memory_start(struct clew_remote_memory *remote, uint32_t tid, uint64_t sp);

#endif
