/* Interns stacks of addresses while their frames have no names yet: symbols may come last in a file. */
#ifndef CLEW_FORMATS_NETTRACE_RAW_STACKS_H
#define CLEW_FORMATS_NETTRACE_RAW_STACKS_H

#include "formats/nettrace/stream.h"
#include "profile/profile.h"

/** All zeros but the profile is a new one. */
struct clew_raw_stacks {
	struct clew_profile *profile;
	struct clew_table frames; /**< By address. */
	/** The last stack, root first. The next one often starts in the same way. */
	CLEW_VECTOR(struct clew_raw_step {
		uint64_t address;
		uint32_t stack;
	}) path;
};

/** Adds a frame, with nothing but that address, the first time. */
uint32_t clew_raw_frame(struct clew_raw_stacks *raw, uint64_t address);

/** The profile's stack for one of the stream's, which may be NULL. */
uint32_t clew_raw_stack(struct clew_raw_stacks *raw, const struct clew_stream *stream,
			struct clew_stream_stack *stack);

/** Interns @p stack with its outermost address replaced by the profile's stack @p outer. */
void clew_raw_stack_continue(struct clew_raw_stacks *raw, const struct clew_stream *stream,
			     struct clew_stream_stack *stack, uint32_t outer);

void clew_raw_stacks_cleanup(struct clew_raw_stacks *raw);

#endif
