/* Interns stacks of addresses while their frames have no names yet: symbols may come last in a file. */
#ifndef CLEW_FORMATS_NETTRACE_RAW_STACKS_H
#define CLEW_FORMATS_NETTRACE_RAW_STACKS_H

#include "formats/nettrace/stream.h"
#include "profile/profile.h"

/** All zeros but the profile is a new one. */
struct clew_raw_stacks {
	struct clew_profile *profile;
	struct clew_table frames; /**< By address. */
	clew_u32_vector path;	  /**< The frames of one stack, leaf first. */
};

/** Adds a frame, with nothing but that address, the first time. */
uint32_t clew_raw_frame(struct clew_raw_stacks *raw, uint64_t address);

/** Puts one of the stream's stacks, less its @p skipped outermost addresses, on the profile's stack @p base.
 */
uint32_t clew_raw_intern(struct clew_raw_stacks *raw, struct clew_stream *stream, size_t stack, uint32_t base,
			 size_t skipped);

/** The profile's stack for the stream's stack with this id. */
static inline uint32_t clew_raw_stack(struct clew_raw_stacks *raw, struct clew_stream *stream, uint32_t id)
{
	size_t stack = clew_stream_stack(stream, id);
	if (stack == CLEW_NO_STREAM_STACK)
		return 0;
	uint32_t known = stream->stack_roles.items[stack];
	return known ? known : clew_raw_intern(raw, stream, stack, 0, 0);
}

void clew_raw_stacks_cleanup(struct clew_raw_stacks *raw);

#endif
