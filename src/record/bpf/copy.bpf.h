/* Sends a range of user memory to the ring, in pieces, leaving out the pages that were never touched. */
#ifndef CLEW_RECORD_BPF_COPY_BPF_H
#define CLEW_RECORD_BPF_COPY_BPF_H

#include "record/bpf/kernel.bpf.h"

/** Too large for the program's stack. */
struct lane {
	struct clew_bpf_sample sample;
	struct user_state user;
	struct clew_go_search go_search;
	__u64 next, end, filled, pages;
	__u32 claims;
	bool is_cut;
	/* After a very large stack, its thread is left in peace for a while. */
	__u32 resting_tid, resting_event, skipped;
	__u64 rest_until_ns;
	struct clew_bpf_piece piece;
	__u8 bytes[CLEW_BPF_PIECE_SIZE + PAGE_SIZE];
};

/* The recorder sets the sizes of both. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct lane);
} lanes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct clew_bpf_shared shared;

static __always_inline __u64 unread_bytes(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

/* The end of the ring is kept for samples: a cut stack is better than none. */
static __always_inline void send_piece(struct lane *lane)
{
	__u64 size = lane->filled;
	lane->filled = 0;
	KEEP_IN_REGISTER(size);
	if (!size || size > sizeof(lane->bytes))
		return;
	if (unread_bytes() >= shared.room_for_pieces ||
	    bpf_ringbuf_output(&ring, &lane->piece, sizeof(lane->piece) + size, BPF_RB_NO_WAKEUP))
		shared.has_cut_stacks = lane->is_cut = true;
}

static long copy_page(__u32 index, struct lane **context)
{
	struct lane *lane = *context;
	__u64 address = lane->next, filled = lane->filled, size = PAGE_SIZE - address % PAGE_SIZE;
	if (address >= lane->end || lane->is_cut)
		return 1;
	if (size > lane->end - address)
		size = lane->end - address;
	KEEP_IN_REGISTER(filled);
	KEEP_IN_REGISTER(size);
	if (filled >= CLEW_BPF_PIECE_SIZE || size > PAGE_SIZE)
		return 1;
	if (!filled)
		lane->piece.address = address;
	lane->next = address + size;
	lane->pages++;
	bool is_hole = bpf_probe_read_user(lane->bytes + filled, size, (void *)address);
	if (!is_hole)
		lane->filled = filled + size;
	if (is_hole || lane->filled >= CLEW_BPF_PIECE_SIZE)
		send_piece(lane);
	return 0;
}

/** Returns whether all of the range was dealt with. */
__noinline int copy_range(struct lane *lane, __u64 start, __u64 end)
{
	enum {
		MOST_PAGES = (64 << 20) / PAGE_SIZE
	};
	if (!lane)
		return false;
	lane->next = start;
	lane->end = end;
	bpf_loop(MOST_PAGES, copy_page, &lane, 0);
	send_piece(lane);
	return lane->next >= end && !lane->is_cut;
}

#endif
