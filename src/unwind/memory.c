#include "unwind/memory.h"

enum {
	LOWEST_ADDRESS = 1 << 16,
	ADDRESS_BITS = 57,
	JUST_PAST_THE_TOP = 1 << 16
};

static enum clew_outcome find_in_copy(void *context, uint64_t address, struct clew_window *ret)
{
	const struct clew_stack_copy *copy = context;
	for (size_t i = 0; i < copy->count; i++) {
		*ret = copy->parts[i];
		if (clew_window_holds(ret, address, 1))
			return CLEW_OK;
	}
	if (address < LOWEST_ADDRESS || address >> ADDRESS_BITS)
		return CLEW_UNREADABLE;
	// Anything further off may be another stack, which the thread has switched away from.
	if (copy->count && copy->reaches_top &&
	    address - (ret->address + ret->bytes.size) < JUST_PAST_THE_TOP)
		return CLEW_UNREADABLE;
	return CLEW_NOT_COPIED;
}

struct clew_memory clew_stack_copy_memory(const struct clew_stack_copy *copy)
{
	struct clew_memory memory = { .find = find_in_copy, .context = (void *)copy };
	if (copy->count)
		memory.window = copy->parts[0];
	return memory;
}
