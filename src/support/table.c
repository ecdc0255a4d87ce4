#include "support/table.h"

#undef __wasm_simd128__ // From 0.8.2 on, xxHash would then include arm_neon.h, expecting a port of it.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/memory.h"

uint64_t clew_hash(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

void clew_table_grow(struct clew_table *table)
{
	struct clew_table old = *table;
	table->capacity = old.capacity ? old.capacity * 2 : 16;
	table->slots = CLEW_NEW_ARRAY(struct clew_slot, table->capacity);
	for (size_t i = 0; i < old.capacity; i++) {
		if (!old.slots[i].value)
			continue;
		size_t index = clew_table_home(table, old.slots[i].key);
		while (table->slots[index].value)
			index = (index + 1) & (table->capacity - 1);
		table->slots[index] = old.slots[i];
	}
	free(old.slots);
}

void clew_table_remove(struct clew_table *table, uint64_t key)
{
	if (!clew_table_get(table, key))
		return;
	size_t mask = table->capacity - 1;
	size_t hole = (size_t)(clew_table_scan(table, key, clew_table_home(table, key)) - table->slots);
	// Later slots of the run move back, so that no probe stops early at the hole.
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - clew_table_home(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = 0;
	table->count--;
}

void clew_table_cleanup(struct clew_table *table)
{
	free(table->slots);
	*table = (struct clew_table){ 0 };
}
