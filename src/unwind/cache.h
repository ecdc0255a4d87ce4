/* Steps by address. Any threads and signal handlers may share one. */
#ifndef CLEW_UNWIND_CACHE_H
#define CLEW_UNWIND_CACHE_H

#include "unwind/sequence.h"
#include "unwind/step.h"

/** What is known of one address. */
struct clew_site {
	struct clew_step step;
	uint32_t note; /**< Whatever the owner wants back with each frame. */
};

struct clew_cache_entry {
	_Alignas(32) struct clew_sequence sequence;
	uint32_t owner;
	uint64_t address;
	struct clew_site site;
};
_Static_assert(sizeof(struct clew_cache_entry) == 32, "two entries share a cache line");

struct clew_cache {
	struct clew_cache_entry *entries; /**< Zero-filled at first. */
	size_t mask;			  /**< Their count, a power of two, minus 1. */
	uint32_t owner; /**< Not 0. It stands for the mappings: change it, and what was stored is gone. */
};

/** An address lives in one of the two entries of a cache line. */
CLEW_INLINE struct clew_cache_entry *clew_cache_entry(const struct clew_cache *cache, uint64_t address,
						      size_t way)
{
	return &cache->entries[((size_t)(address ^ address >> 13) ^ way) & cache->mask];
}

CLEW_INLINE bool clew_cache_read(const struct clew_cache *cache, uint64_t address, size_t way,
				 struct clew_site *ret)
{
	const struct clew_cache_entry *entry = clew_cache_entry(cache, address, way);
	unsigned begun = clew_sequence_begin_read(&entry->sequence);
	bool matches = entry->address == address && entry->owner == cache->owner;
	*ret = entry->site;
	return matches && clew_sequence_end_read(&entry->sequence, begun);
}

CLEW_INLINE bool clew_cache_find(const struct clew_cache *cache, uint64_t address, struct clew_site *ret)
{
	return CLEW_LIKELY(clew_cache_read(cache, address, 0, ret)) ||
	       clew_cache_read(cache, address, 1, ret);
}

static inline void clew_cache_store(const struct clew_cache *cache, uint64_t address, struct clew_site site)
{
	// The first way is kept by whoever came first: outer frames, which nearly every stack has.
	struct clew_cache_entry *entry = clew_cache_entry(cache, address, 0);
	if (entry->owner == cache->owner && entry->address != address)
		entry = clew_cache_entry(cache, address, 1);
	if (!clew_sequence_begin_write(&entry->sequence))
		return;
	entry->owner = cache->owner;
	entry->address = address;
	entry->site = site;
	clew_sequence_end_write(&entry->sequence);
}

#endif
