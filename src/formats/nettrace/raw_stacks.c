#include "formats/nettrace/raw_stacks.h"

#define IN_BATCH UINT32_MAX /**< The role of a stack that is about to get its id. */

enum {
	MOST_UNSETTLED = 512
};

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

static void add_to_batch(struct clew_raw_stacks *raw, struct clew_stream *stream, size_t stack, uint32_t base,
			 size_t skipped)
{
	struct clew_bytes addresses = clew_stream_take_addresses(stream, stack);
	uint32_t size = stream->address_size;
	size_t count = addresses.size / size;
	count -= CLEW_MIN(skipped, count);
	const struct clew_table *table = &raw->frames;
	for (size_t i = 0; table->count && i < count; i++)
		__builtin_prefetch(&table->slots[clew_table_home(
			table, clew_load_word(addresses.data + i * size, size))]);
	uint32_t *frames = clew_stack_batch_add(&raw->batch, base, count);
	for (size_t i = 0; i < count; i++)
		frames[i] = frame_at(raw, clew_load_word(addresses.data + i * size, size));
	CLEW_PUSH(&raw->batched, stack);
	stream->stack_roles.items[stack] = IN_BATCH;
}

static void run_batch(struct clew_raw_stacks *raw, struct clew_stream *stream)
{
	clew_stack_batch_run(&raw->batch, raw->profile);
	for (size_t i = 0; i < raw->batched.count; i++)
		stream->stack_roles.items[raw->batched.items[i]] = raw->batch.stacks.items[i].stack;
	clew_stack_batch_clear(&raw->batch);
	raw->batched.count = 0;
}

uint32_t clew_raw_intern(struct clew_raw_stacks *raw, struct clew_stream *stream, size_t stack, uint32_t base,
			 size_t skipped)
{
	add_to_batch(raw, stream, stack, base, skipped);
	run_batch(raw, stream);
	return stream->stack_roles.items[stack];
}

uint32_t clew_raw_stack(struct clew_raw_stacks *raw, struct clew_stream *stream, uint32_t id)
{
	size_t stack = clew_stream_stack(stream, id);
	if (stack == CLEW_NO_STREAM_STACK)
		return 0;
	uint32_t known = stream->stack_roles.items[stack];
	return known ? known : clew_raw_intern(raw, stream, stack, 0, 0);
}

static void settle_samples(struct clew_raw_stacks *raw, struct clew_stream *stream)
{
	const uint32_t *known = stream->stack_roles.items;
	CLEW_EACH(sample, &raw->unsettled) {
		if (known[sample->stack])
			continue;
		add_to_batch(raw, stream, sample->stack, 0, 0);
		if (raw->batched.count == CLEW_GOOD_STACK_BATCH)
			run_batch(raw, stream);
	}
	run_batch(raw, stream);
	CLEW_EACH(sample, &raw->unsettled)
		sample->metric->stacks[sample->index] = known[sample->stack];
	raw->unsettled.count = 0;
}

bool clew_raw_next_event(struct clew_raw_stacks *raw, struct clew_stream *stream)
{
	// The next block may make the stream forget its stacks.
	if (raw->unsettled.count == MOST_UNSETTLED || !clew_reader_left(&stream->rows.reader))
		settle_samples(raw, stream);
	if (clew_stream_next(stream))
		return true;
	settle_samples(raw, stream);
	return false;
}

void clew_raw_stacks_cleanup(struct clew_raw_stacks *raw)
{
	clew_table_cleanup(&raw->frames);
	CLEW_RELEASE(&raw->unsettled);
	clew_stack_batch_cleanup(&raw->batch);
	CLEW_RELEASE(&raw->batched);
}
