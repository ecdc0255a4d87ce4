/*
 * Adds many stacks to a profile together. One at a time, each frame of a large profile waits for memory
 * before the next can be looked up; side by side, those waits overlap.
 */
#ifndef CLEW_PROFILE_STACK_BATCH_H
#define CLEW_PROFILE_STACK_BATCH_H

#include "profile/profile.h"

enum {
	CLEW_GOOD_STACK_BATCH = 64 /**< Stacks. More gain nothing, and fall out of the cache. */
};

struct clew_batched_stack {
	uint32_t stack; /**< First its base, and in the end the whole. */
	size_t first;	/**< Its leaf among the batch's frames. */
	size_t end;	/**< The frames before this are yet to be added. */
};

/** All zeros is an empty one. */
struct clew_stack_batch {
	CLEW_VECTOR(struct clew_batched_stack) stacks;
	clew_u32_vector frames;
	clew_u32_vector descending; /**< The stacks that are still within what the profile has. */
};

/** Returns the room for the frames of a stack on @p base, which the caller fills leaf first. */
static inline uint32_t *clew_stack_batch_add(struct clew_stack_batch *batch, uint32_t base, size_t length)
{
	CLEW_PUSH(&batch->stacks, { base, batch->frames.count, batch->frames.count + length });
	return CLEW_EXTEND(&batch->frames, length);
}

/** Gives each the id that clew_profile_stack() would have, in turn. */
void clew_stack_batch_run(struct clew_stack_batch *batch, struct clew_profile *profile);

static inline void clew_stack_batch_clear(struct clew_stack_batch *batch)
{
	batch->stacks.count = batch->frames.count = 0;
}

void clew_stack_batch_cleanup(struct clew_stack_batch *batch);

#endif
