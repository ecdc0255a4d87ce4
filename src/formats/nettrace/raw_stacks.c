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

uint32_t clew_raw_intern(struct clew_raw_stacks *raw, struct clew_stream *stream, size_t stack, uint32_t base,
			 size_t skipped)
{
	struct clew_bytes addresses = clew_stream_take_addresses(stream, stack);
	uint32_t size = stream->address_size;
	size_t count = addresses.size / size;
	count -= CLEW_MIN(skipped, count);
	// These look-ups do not depend on each other, so their cache misses overlap.
	CLEW_RESERVE(&raw->path, count);
	uint32_t *frames = raw->path.items;
	for (size_t i = 0; i < count; i++)
		frames[i] = frame_at(raw, clew_load_word(addresses.data + i * size, size));
	while (count)
		base = clew_profile_stack(raw->profile, base, frames[--count]);
	return stream->stack_roles.items[stack] = base;
}

void clew_raw_stacks_cleanup(struct clew_raw_stacks *raw)
{
	clew_table_cleanup(&raw->frames);
	CLEW_RELEASE(&raw->path);
}
