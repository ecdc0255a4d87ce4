/* Interns stacks of addresses while their frames have no names yet: symbols may come last in a file. */
#ifndef CLEW_FORMATS_NETTRACE_RAW_STACKS_H
#define CLEW_FORMATS_NETTRACE_RAW_STACKS_H

#include "formats/nettrace/stream.h"
#include "profile/stack_batch.h"

/** A sample whose stack is still the stream's. */
struct clew_raw_sample {
	struct clew_metric *metric;
	size_t index, stack;
};

/** All zeros but the profile is a new one. */
struct clew_raw_stacks {
	struct clew_profile *profile;
	struct clew_table frames; /**< By address. */
	CLEW_VECTOR(struct clew_raw_sample) unsettled;
	struct clew_stack_batch batch;
	CLEW_VECTOR(size_t) batched; /**< The stream's index of each stack in the batch. */
};

/** Adds a frame, with nothing but that address, the first time. */
uint32_t clew_raw_frame(struct clew_raw_stacks *raw, uint64_t address);

/** Puts a stack of the stream, less its @p skipped outermost addresses, on the profile's @p base. */
uint32_t clew_raw_intern(struct clew_raw_stacks *raw, struct clew_stream *stream, size_t stack, uint32_t base,
			 size_t skipped);

/** The profile's stack for the stream's stack with this id. */
uint32_t clew_raw_stack(struct clew_raw_stacks *raw, struct clew_stream *stream, uint32_t id);

/** Adds a sample with the stack of the present event, which it has once the events have ended. */
CLEW_INLINE void clew_raw_add_sample(struct clew_raw_stacks *raw, struct clew_stream *stream,
				     struct clew_metric *metric, double time, double weight, uint32_t thread)
{
	size_t stack = clew_stream_stack(stream, stream->event.stack_id);
	if (stack != CLEW_NO_STREAM_STACK) {
		__builtin_prefetch(&stream->stack_roles.items[stack]);
		CLEW_PUSH(&raw->unsettled, { metric, metric->count, stack });
	}
	clew_metric_add(metric, time, weight, 0, thread);
}

/** In place of clew_stream_next(). */
bool clew_raw_next_event(struct clew_raw_stacks *raw, struct clew_stream *stream);

void clew_raw_stacks_cleanup(struct clew_raw_stacks *raw);

#endif
