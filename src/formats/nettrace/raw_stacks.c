#include "formats/nettrace/raw_stacks.h"

CLEW_INLINE uint32_t frame_at(struct clew_raw_stacks *raw, uint64_t address)
{
	struct clew_slot *slot = clew_table_probe(&raw->frames, address);
	if (slot->value)
		return slot->value;
	return clew_table_fill(
		&raw->frames, slot, address,
		clew_profile_add_frame(raw->profile, (struct clew_frame){ .address = address }));
}

uint32_t clew_raw_frame(struct clew_raw_stacks *raw, uint64_t address)
{
	return frame_at(raw, address);
}

/** Counted from the root. */
CLEW_INLINE uint64_t address_at(const struct clew_stream *stream, const struct clew_stream_stack *stack,
				size_t depth)
{
	const char *end = stream->addresses.items + stack->offset + stack->size;
	return clew_load_word(end - (depth + 1) * stream->address_size, stream->address_size);
}

uint32_t clew_raw_stack(struct clew_raw_stacks *raw, const struct clew_stream *stream,
			struct clew_stream_stack *stack)
{
	if (!stack || stack->interned)
		return stack ? stack->interned : 0;
	size_t count = stack->size / stream->address_size, depth = 0;
	while (depth < CLEW_MIN(count, raw->path.count) &&
	       raw->path.items[depth].address == address_at(stream, stack, depth))
		depth++;
	uint32_t node = depth ? raw->path.items[depth - 1].stack : 0;
	raw->path.count = depth;
	for (struct clew_raw_step *step = CLEW_EXTEND(&raw->path, count - depth); depth < count; depth++) {
		uint64_t address = address_at(stream, stack, depth);
		node = clew_profile_stack(raw->profile, node, frame_at(raw, address));
		*step++ = (struct clew_raw_step){ address, node };
	}
	return stack->interned = node;
}

void clew_raw_stack_continue(struct clew_raw_stacks *raw, const struct clew_stream *stream,
			     struct clew_stream_stack *stack, uint32_t outer)
{
	for (size_t depth = 1; depth < stack->size / stream->address_size; depth++)
		outer = clew_profile_stack(raw->profile, outer,
					   frame_at(raw, address_at(stream, stack, depth)));
	stack->interned = outer;
}

void clew_raw_stacks_cleanup(struct clew_raw_stacks *raw)
{
	clew_table_cleanup(&raw->frames);
	CLEW_RELEASE(&raw->path);
}
