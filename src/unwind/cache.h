/*
 * Steps by address, direct-mapped. Any threads and signal handlers may share one. Nobody waits: a reader
 * that meets a write takes it for a miss, and a writer that meets one skips its own.
 */
#ifndef CLEW_UNWIND_CACHE_H
#define CLEW_UNWIND_CACHE_H

#include <stdatomic.h>

#include "unwind/step.h"

/** What is known of one address. */
struct clew_site {
	struct clew_step step;
	uint32_t note; /**< Whatever the owner wants back with each frame. */
};

struct clew_cache_entry {
	_Alignas(32) atomic_uint version; /**< Odd during a write. */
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
	unsigned version = atomic_load_explicit(&entry->version, memory_order_acquire);
	bool matches = entry->address == address && entry->owner == cache->owner;
	*ret = entry->site;
	atomic_thread_fence(memory_order_acquire);
	return matches && atomic_load_explicit(&entry->version, memory_order_relaxed) == (version & ~1U);
}

static inline void clew_cache_store(const struct clew_cache *cache, uint64_t address, struct clew_site site)
{
	struct clew_cache_entry *entry = clew_cache_entry(cache, address);
	unsigned version = atomic_load_explicit(&entry->version, memory_order_relaxed) & ~1U;
	if (!atomic_compare_exchange_strong_explicit(&entry->version, &version, version + 1,
						     memory_order_acquire, memory_order_relaxed))
		return;
	atomic_thread_fence(memory_order_release);
	entry->owner = cache->owner;
	entry->address = address;
	entry->site = site;
	atomic_store_explicit(&entry->version, version + 2, memory_order_release);
}

#endif
