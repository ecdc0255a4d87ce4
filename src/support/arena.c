#include "support/arena.h"

enum {
	CHUNK_SIZE = 64 << 10,
	ALIGNMENT = 8
};

static char *add_chunk(struct clew_arena *arena, size_t size)
{
	CLEW_PUSH(&arena->chunks, clew_allocate(size, 1));
	return CLEW_LAST(&arena->chunks);
}

void *clew_arena_allocate(struct clew_arena *arena, size_t size)
{
	if (size > CHUNK_SIZE / 4)
		return add_chunk(arena, size);
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (size >= arena->left) {
		arena->next = add_chunk(arena, CHUNK_SIZE);
		arena->left = CHUNK_SIZE;
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

char *clew_arena_copy(struct clew_arena *arena, const char *text, size_t length)
{
	return memcpy(clew_arena_allocate(arena, length + 1), text, length);
}

void clew_arena_cleanup(struct clew_arena *arena)
{
	CLEW_EACH(chunk, &arena->chunks)
		free(*chunk);
	CLEW_RELEASE(&arena->chunks);
	*arena = (struct clew_arena){ 0 };
}
