#include "profile/stack_batch.h"

/** Goes down through the stacks that stand right after their parents. Returns whether frames are left. */
static bool follow_run(const struct clew_profile *profile, const uint32_t *frames,
		       struct clew_batched_stack *own)
{
	const struct clew_stack *known = profile->stacks.items;
	uint32_t stack = own->stack;
	size_t end = own->end;
	for (; end > own->first && stack + 1 < profile->stacks.count; stack++, end--) {
		if (known[stack + 1].frame != frames[end - 1] || known[stack + 1].parent != stack)
			break;
	}
	own->stack = stack;
	own->end = end;
	return end > own->first;
}

/** Each round, every stack reads what the round before fetched for it, and asks for what it needs next. */
static void descend(struct clew_stack_batch *batch, const struct clew_profile *profile)
{
	const struct clew_table *ids = &profile->stack_ids;
	const uint32_t *frames = batch->frames.items;
	uint32_t *descending = batch->descending.items;
	for (size_t count = batch->descending.count; count;) {
		size_t branching = 0;
		for (size_t i = 0; i < count; i++) {
			struct clew_batched_stack *own = &batch->stacks.items[descending[i]];
			if (!follow_run(profile, frames, own))
				continue;
			__builtin_prefetch(&ids->slots[clew_table_home(
				ids, clew_pair(own->stack, frames[own->end - 1]))]);
			descending[branching++] = descending[i];
		}
		count = 0;
		for (size_t i = 0; i < branching; i++) {
			struct clew_batched_stack *own = &batch->stacks.items[descending[i]];
			uint32_t child = clew_table_get(ids, clew_pair(own->stack, frames[own->end - 1]));
			if (!child)
				continue;
			__builtin_prefetch(&profile->stacks.items[child + 1]);
			own->stack = child;
			own->end--;
			descending[count++] = descending[i];
		}
	}
}

void clew_stack_batch_run(struct clew_stack_batch *batch, struct clew_profile *profile)
{
	batch->descending.count = 0;
	for (uint32_t i = 0; profile->stack_ids.count && i < batch->stacks.count; i++)
		CLEW_PUSH(&batch->descending, i);
	descend(batch, profile);
	CLEW_EACH(own, &batch->stacks) {
		uint32_t stack = own->stack;
		for (size_t end = own->end; end > own->first; end--)
			stack = clew_profile_stack(profile, stack, batch->frames.items[end - 1]);
		own->stack = stack;
	}
}

void clew_stack_batch_cleanup(struct clew_stack_batch *batch)
{
	CLEW_RELEASE(&batch->stacks);
	CLEW_RELEASE(&batch->frames);
	CLEW_RELEASE(&batch->descending);
}
