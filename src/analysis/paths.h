/*
 * A list of stacks, root first, each stored as what it adds to the one before. In the order of a tree
 * walk that takes four bytes for each node of the tree, and every pass over it reads memory in order.
 */
#ifndef CLEW_ANALYSIS_PATHS_H
#define CLEW_ANALYSIS_PATHS_H

#include "support/vector.h"

struct clew_path {
	uint32_t shared; /**< Leading frames that are those of the path before. */
	uint32_t length;
	uint32_t tail;	      /**< Where the other frames start in the list's tails. */
	uint32_t origin : 31; /**< The path of the source whose samples these are. */
	uint32_t folded : 1;  /**< Folding cut frames from its end. */
};

struct clew_paths {
	CLEW_VECTOR(struct clew_path) all;
	clew_u32_vector tails;
	uint32_t longest;
};

/** Most runs are too short for a call of memcpy() to pay. */
CLEW_INLINE void clew_copy_ids(uint32_t *to, const uint32_t *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
}

/** Adds the path whose whole stack is at @p frames. */
CLEW_INLINE void clew_paths_add(struct clew_paths *paths, struct clew_path path, const uint32_t *frames)
{
	size_t added = path.length - path.shared;
	if (CLEW_UNLIKELY(added > UINT32_MAX - paths->tails.count))
		clew_out_of_memory();
	path.tail = (uint32_t)paths->tails.count;
	clew_copy_ids(CLEW_EXTEND(&paths->tails, added), frames + path.shared, added);
	paths->longest = CLEW_MAX(paths->longest, path.length);
	CLEW_PUSH(&paths->all, path);
}

/** The frame at @p depth, which is not among those that the path shares. */
CLEW_INLINE uint32_t clew_paths_frame(const struct clew_paths *paths, const struct clew_path *path,
				      uint32_t depth)
{
	return paths->tails.items[path->tail + (depth - path->shared)];
}

/** Room for any one stack of the list. The caller frees it. */
static inline uint32_t *clew_paths_new_stack(const struct clew_paths *paths)
{
	return CLEW_NEW_ARRAY(uint32_t, (size_t)paths->longest + 1);
}

/** Turns @p stack, which holds the path before, into this one. */
CLEW_INLINE void clew_paths_step(const struct clew_paths *paths, const struct clew_path *path,
				 uint32_t *stack)
{
	clew_copy_ids(stack + path->shared, paths->tails.items + path->tail, path->length - path->shared);
}

static inline void clew_paths_cleanup(struct clew_paths *paths)
{
	CLEW_RELEASE(&paths->all);
	CLEW_RELEASE(&paths->tails);
	paths->longest = 0;
}

#endif
