#include "record/perf_ring.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t mapped_size(size_t size)
{
	return (size_t)sysconf(_SC_PAGESIZE) + size;
}

bool clew_perf_ring_map(struct clew_perf_ring *ring, int fd, size_t size)
{
	void *memory = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	*ring = (struct clew_perf_ring){ .control = memory, .fd = fd, .size = size };
	return true;
}

void clew_perf_ring_cleanup(struct clew_perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, mapped_size(ring->size));
	free(ring->unwrapped.items);
	*ring = (struct clew_perf_ring){ 0 };
}

void clew_perf_ring_mark(struct clew_perf_ring *ring)
{
	if (ring->control)
		ring->mark = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

struct clew_bytes clew_perf_ring_next(struct clew_perf_ring *ring)
{
	if (ring->control)
		__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
	if (ring->position >= ring->mark)
		return (struct clew_bytes){ 0 };
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	size_t offset = (size_t)ring->position & (ring->size - 1);
	size_t size = ((const struct perf_event_header *)(data + offset))->size;
	ring->position += size;
	if (offset + size <= ring->size)
		return (struct clew_bytes){ data + offset, size };
	ring->unwrapped.count = 0;
	clew_put(&ring->unwrapped, data + offset, ring->size - offset);
	clew_put(&ring->unwrapped, data, offset + size - ring->size);
	return (struct clew_bytes){ (const uint8_t *)ring->unwrapped.items, size };
}
