/* Steps by address, direct-mapped. Any threads and signal handlers may share one. */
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

CLEW_INLINE struct clew_cache_entry *clew_cache_entry(const struct clew_cache *cache, uint64_t address)
{
	return &cache->entries[(size_t)(address ^ address >> 13) & cache->mask];
}

CLEW_INLINE bool clew_cache_find(const struct clew_cache *cache, uint64_t address, struct clew_site *ret)
{
	struct clew_cache_entry *entry = clew_cache_entry(cache, address);
	unsigned begun = clew_sequence_begin_read(&entry->sequence);
	bool matches = entry->address == address && entry->owner == cache->owner;
	*ret = entry->site;
	return matches && clew_sequence_end_read(&entry->sequence, begun);
}

static inline void clew_cache_store(const struct clew_cache *cache, uint64_t address, struct clew_site site)
{
	struct clew_cache_entry *entry = clew_cache_entry(cache, address);
	if (!clew_sequence_begin_write(&entry->sequence))
		return;
	entry->owner = cache->owner;
	entry->address = address;
	entry->site = site;
	clew_sequence_end_write(&entry->sequence);
}

#endif
