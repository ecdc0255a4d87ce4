/* Frames from their text, for the formats that spell out each one again and again. */
#ifndef CLEW_FORMATS_TEXT_STACKS_H
#define CLEW_FORMATS_TEXT_STACKS_H

#include "profile/profile.h"

/** All zeros but the profile is a new one. */
struct clew_text_stacks {
	struct clew_profile *profile;
	struct clew_strings texts;
	CLEW_VECTOR(struct clew_frame_text {
		uint32_t frame;
		uint32_t follower; /**< The text that came after this one the last time. */
	}) known;
	uint32_t last_text;
	clew_u32_vector pending; /**< The frames of a stack that is being read, leaf first. */
};

/** Where the frame of this text is kept. It is 0 until the caller fills it. */
static inline uint32_t *clew_text_frame_slot(struct clew_text_stacks *stacks, const char *text, size_t length)
{
	// A frame mostly has the same neighbour as before, and then needs no hashing.
	uint32_t *follower = &CLEW_AT(&stacks->known, stacks->last_text)->follower;
	struct clew_string expected = clew_strings_get(&stacks->texts, *follower);
	if (expected.length != length || memcmp(expected.text, text, length) != 0)
		*follower = clew_strings_add(&stacks->texts, text, length);
	stacks->last_text = *follower;
	return &CLEW_AT(&stacks->known, stacks->last_text)->frame;
}

/** For "module!name" and the like. */
static inline uint32_t clew_text_frame(struct clew_text_stacks *stacks, const char *text, size_t length)
{
	uint32_t *frame = clew_text_frame_slot(stacks, text, length);
	return *frame ? *frame : (*frame = clew_profile_named_frame(stacks->profile, text, length));
}

/** Interns the pending frames, and forgets them. */
static inline uint32_t clew_text_stacks_take(struct clew_text_stacks *stacks)
{
	uint32_t stack = 0;
	while (stacks->pending.count)
		stack = clew_profile_stack(stacks->profile, stack,
					   stacks->pending.items[--stacks->pending.count]);
	return stack;
}

static inline void clew_text_stacks_cleanup(struct clew_text_stacks *stacks)
{
	clew_strings_cleanup(&stacks->texts);
	CLEW_RELEASE(&stacks->known);
	CLEW_RELEASE(&stacks->pending);
}

#endif
