#ifndef CLEW_RUNTIME_HASH_H
#define CLEW_RUNTIME_HASH_H

#include "base/reader.h"

#define CLEW_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/** Spreads an address over @p bits bits. */
CLEW_INLINE uint32_t clew_scatter(uintptr_t address, unsigned bits)
{
	return (uint32_t)address * (uint32_t)(CLEW_GOLDEN_RATIO >> 32) >> (32 - bits);
}

CLEW_INLINE uint64_t clew_stamp_word(uint64_t stamp, uint64_t word)
{
	stamp = (stamp ^ word) * CLEW_GOLDEN_RATIO;
	return stamp ^ stamp >> 32;
}

/** Mixes bytes into a stamp, which shows later whether they have changed. The size is at least 4. */
CLEW_INLINE uint64_t clew_stamp_bytes(uint64_t stamp, const void *bytes, size_t size)
{
	const uint8_t *at = bytes, *end = at + size;
	if (size < sizeof(uint64_t))
		return clew_stamp_word(stamp, clew_load_u32(at));
	for (; at + sizeof(uint64_t) < end; at += sizeof(uint64_t))
		stamp = clew_stamp_word(stamp, clew_load_u64(at));
	return clew_stamp_word(stamp, clew_load_u64(end - sizeof(uint64_t)));
}

#endif
