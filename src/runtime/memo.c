#include "runtime/memo.h"

enum {
	FIRST_MEMOS = (CLEW_MEMO_WAYS << CLEW_MEMO_FIRST_BUCKET_BITS) / 3,
	/* Were every miss to evict, a program that cycles through too many addresses would never hit. */
	MISSES_PER_EVICTION = 8,
	FARTHEST_START = (1 << 24) - 1,
};

_Static_assert(CLEW_MEMO_CAPACITY < UINT16_MAX, "the index holds 16-bit numbers");

struct clew_memos clew_memos;

static bool pack_offset(uintptr_t address, uintptr_t pointer, int32_t *ret)
{
	intptr_t offset = pointer ? (intptr_t)(pointer - address) : 0;
	*ret = (int32_t)offset;
	return *ret == offset;
}

static bool pack(uintptr_t address, const struct clew_plan *plan, struct clew_memo *ret)
{
	uintptr_t start_distance = plan->start ? address - plan->start : 0;
	ret->start_distance = start_distance & FARTHEST_START;
	ret->argument_words = (uint8_t)(plan->arguments_size / CLEW_WORD);
	ret->witness = plan->witness;
	bool is_permanent = plan->stride.lifetime == CLEW_LIFETIME_PERMANENT;
	return plan->stride.lifetime != CLEW_LIFETIME_FLEETING && !plan->text_base && !plan->data_base &&
	       ret->argument_words * (uint32_t)CLEW_WORD == plan->arguments_size &&
	       start_distance <= FARTHEST_START && pack_offset(address, plan->lsda, &ret->lsda_offset) &&
	       (!is_permanent || pack_offset(address, plan->landing_pad, &ret->landing_offset));
}

/** Returns the number of the memo to overwrite, or 0 if this miss is not to be remembered. */
static unsigned claim(void)
{
	unsigned ticket = atomic_fetch_add_explicit(&clew_memos.tickets, 1, memory_order_relaxed);
	if (ticket == FIRST_MEMOS)
		atomic_store_explicit(&clew_memos.has_grown, true, memory_order_relaxed);
	if (ticket < CLEW_MEMO_CAPACITY)
		return 1 + ticket;
	ticket -= CLEW_MEMO_CAPACITY;
	return ticket % MISSES_PER_EVICTION ? 0 : 1 + ticket / MISSES_PER_EVICTION % CLEW_MEMO_CAPACITY;
}

static void add_to_index(uintptr_t address, unsigned number)
{
	atomic_ushort *bucket = clew_memo_bucket(address);
	size_t victim = number % CLEW_MEMO_WAYS;
	for (size_t way = 0; way < CLEW_MEMO_WAYS; way++) {
		unsigned held = atomic_load_explicit(&bucket[way], memory_order_relaxed);
		uintptr_t other = CLEW_RACY(clew_memos.memos[held].address);
		// A fork in the middle of a write leaves the child a memo that it can never read.
		if (!held || other == address || clew_memo_bucket(other) != bucket) {
			victim = way;
			break;
		}
	}
	atomic_store_explicit(&bucket[victim], (unsigned short)number, memory_order_relaxed);
}

const struct clew_memo *clew_memo_store(uintptr_t address, const struct clew_plan *plan,
					const struct clew_memo *stale)
{
	struct clew_memo packed;
	if (!pack(address, plan, &packed))
		return NULL;
	unsigned number = stale ? (unsigned)(stale - clew_memos.memos) : claim();
	struct clew_memo *memo = &clew_memos.memos[number];
	if (!number || !clew_sequence_begin_write(&memo->sequence))
		return NULL;
	memo->address = address;
	memo->stride = plan->stride;
	memo->personality = plan->personality;
	memo->start_distance = packed.start_distance;
	memo->argument_words = packed.argument_words;
	memo->lsda_offset = packed.lsda_offset;
	memo->witness = packed.witness;
	clew_sequence_end_write(&memo->sequence);
	if (!stale)
		add_to_index(address, number);
	return memo;
}
