/* The ring into which the kernel writes one CPU's perf records. */
#ifndef CLEW_RECORD_PERF_RING_H
#define CLEW_RECORD_PERF_RING_H

#include <linux/perf_event.h>

#include "support/buffer.h"

/** All zeros is one that is not mapped. */
struct clew_perf_ring {
	struct perf_event_mmap_page *control;
	int fd;
	size_t size;
	uint64_t position, mark;
	clew_buffer unwrapped;
};

/** @p size is a power of two, and at least a page. On failure, errno says why. */
bool clew_perf_ring_map(struct clew_perf_ring *ring, int fd, size_t size);
void clew_perf_ring_cleanup(struct clew_perf_ring *ring);

/** Starts a round: what the kernel adds from now on waits for the next. */
void clew_perf_ring_mark(struct clew_perf_ring *ring);

/** Gives the round's next record, which is valid until the next call, or no bytes at its end. */
struct clew_bytes clew_perf_ring_next(struct clew_perf_ring *ring);

#endif
