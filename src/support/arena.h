/* Many small allocations that are released together and never move. All zeros is an empty arena. */
#ifndef CLEW_SUPPORT_ARENA_H
#define CLEW_SUPPORT_ARENA_H

#include "support/vector.h"

struct clew_arena {
	CLEW_VECTOR(char *) chunks;
	char *next;
	size_t left;
};

/** Zero-filled, and aligned for 64-bit fields. */
void *clew_arena_allocate(struct clew_arena *arena, size_t size);
/** Adds a terminating zero. */
char *clew_arena_copy(struct clew_arena *arena, const char *text, size_t length);
void clew_arena_cleanup(struct clew_arena *arena);

#endif
