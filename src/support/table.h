/*
 * The one hash table: 64-bit keys to non-zero 32-bit values, open addressing. All zeros is an empty one.
 * A key that fits 64 bits is used as it is. A longer one is hashed, its value indexes the real key,
 * and the caller compares that while it probes.
 */
#ifndef CLEW_SUPPORT_TABLE_H
#define CLEW_SUPPORT_TABLE_H

#include "base/macros.h"

struct __attribute__((packed, aligned(4))) clew_slot {
	uint64_t key;
	uint32_t value; /**< 0 in a free slot. */
};

struct clew_table {
	struct clew_slot *slots;
	size_t count, capacity; /**< The capacity is a power of two. */
};

void clew_table_grow(struct clew_table *table);
void clew_table_remove(struct clew_table *table, uint64_t key);
/** Leaves it empty and usable. Serves CLEW_AUTO(table) too. */
void clew_table_cleanup(struct clew_table *table);
uint64_t clew_hash(const void *bytes, size_t size);

static inline uint64_t clew_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

CLEW_INLINE size_t clew_table_home(const struct clew_table *table, uint64_t key)
{
	uint64_t mixed = (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15);
	return (size_t)(mixed >> 32) & (table->capacity - 1);
}

CLEW_INLINE struct clew_slot *clew_table_scan(const struct clew_table *table, uint64_t key, size_t index)
{
	for (;; index++) {
		struct clew_slot *slot = &table->slots[index & (table->capacity - 1)];
		if (!slot->value || slot->key == key)
			return slot;
	}
}

/** The first slot with @p key, or else the free slot for clew_table_fill(). */
CLEW_INLINE struct clew_slot *clew_table_probe(struct clew_table *table, uint64_t key)
{
	if (CLEW_UNLIKELY(table->count >= table->capacity - table->capacity / 4))
		clew_table_grow(table);
	return clew_table_scan(table, key, clew_table_home(table, key));
}

/** Goes on from a slot whose key was only an equal hash. */
CLEW_INLINE struct clew_slot *clew_table_probe_next(const struct clew_table *table,
						    const struct clew_slot *slot)
{
	return clew_table_scan(table, slot->key, (size_t)(slot - table->slots) + 1);
}

/** Fills the slot that the last probe gave, and returns @p value. */
CLEW_INLINE uint32_t clew_table_fill(struct clew_table *table, struct clew_slot *slot, uint64_t key,
				     uint32_t value)
{
	table->count += !slot->value;
	*slot = (struct clew_slot){ key, value };
	return value;
}

/** Returns 0 if @p key is absent. */
static inline uint32_t clew_table_get(const struct clew_table *table, uint64_t key)
{
	return table->count ? clew_table_scan(table, key, clew_table_home(table, key))->value : 0;
}

static inline void clew_table_set(struct clew_table *table, uint64_t key, uint32_t value)
{
	clew_table_fill(table, clew_table_probe(table, key), key, value);
}

/**
 * Yields the index of the element of vector @p v whose bytes equal those at @p item, adding it if there
 * is none. The element type has no padding, and element 0 is never found.
 */
#define CLEW_INTERN(table, v, item)                                                                       \
	({                                                                                                \
		uint64_t hash_ = clew_hash(item, sizeof(*(v)->items));                                    \
		struct clew_slot *slot_ = clew_table_probe(table, hash_);                                 \
		while (slot_->value && memcmp(&(v)->items[slot_->value], item, sizeof(*(v)->items)) != 0) \
			slot_ = clew_table_probe_next(table, slot_);                                      \
		if (!slot_->value) {                                                                      \
			clew_table_fill(table, slot_, hash_, (uint32_t)(v)->count);                       \
			CLEW_PUSH(v, *(item));                                                            \
		}                                                                                         \
		(uint32_t) slot_->value;                                                                  \
	})

#endif
