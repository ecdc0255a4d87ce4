/*
 * A sequence counter guards a record that threads and signal handlers share. Nobody waits: a reader that
 * meets a write throws its copy away, and a writer that meets one skips its own. That makes fork safe too.
 */
#ifndef CLEW_UNWIND_SEQUENCE_H
#define CLEW_UNWIND_SEQUENCE_H

#include <stdatomic.h>

#include "base/macros.h"

struct clew_sequence {
	atomic_uint count; /**< Odd during a write. 16 bits would wrap while a reader is preempted. */
};

CLEW_INLINE unsigned clew_sequence_begin_read(const struct clew_sequence *sequence)
{
	return atomic_load_explicit(&sequence->count, memory_order_acquire) & ~1U;
}

/** Whether what was read since clew_sequence_begin_read() gave @p begun is of one piece. */
CLEW_INLINE bool clew_sequence_end_read(const struct clew_sequence *sequence, unsigned begun)
{
	atomic_thread_fence(memory_order_acquire);
	return atomic_load_explicit(&sequence->count, memory_order_relaxed) == begun;
}

/** Returns false if another write is under way. */
CLEW_INLINE bool clew_sequence_begin_write(struct clew_sequence *sequence)
{
	bool was_busy = atomic_fetch_or_explicit(&sequence->count, 1, memory_order_acquire) & 1;
	atomic_thread_fence(memory_order_release);
	return !was_busy;
}

CLEW_INLINE void clew_sequence_end_write(struct clew_sequence *sequence)
{
	unsigned count = atomic_load_explicit(&sequence->count, memory_order_relaxed);
	atomic_store_explicit(&sequence->count, count + 1, memory_order_release);
}

#endif
