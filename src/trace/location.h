/* The distinct code addresses that walks have met. Each has a note: its number, counted from 1. */
#ifndef CLEW_TRACE_LOCATION_H
#define CLEW_TRACE_LOCATION_H

#include "support/table.h"
#include "support/vector.h"

/** With neither a binary nor generated code, it is in the kernel. */
struct clew_location {
	struct clew_binary *binary;
	struct clew_generated *generated;
	uint64_t address;			/**< Link-time in a binary. */
	uint64_t function_start, function_size; /**< By the unwind tables, or zeros. */
};

struct clew_locations {
	CLEW_VECTOR(struct clew_location) fresh; /**< Those that have not been passed on yet. */
	uint32_t count;
};

/** @param notes Of the addresses in the same binary or generated code. */
static inline uint32_t clew_location_note(struct clew_locations *all, struct clew_table *notes,
					  struct clew_location location)
{
	struct clew_slot *slot = clew_table_probe(notes, location.address);
	if (slot->value)
		return slot->value;
	CLEW_PUSH(&all->fresh, location);
	return clew_table_fill(notes, slot, location.address, ++all->count);
}

#endif
