/*
 * The plans that the process remembers. They are stored in the order in which they were first needed,
 * so a caller's usually follows its callee's. A walk tries that place before the index, and then does
 * not have to wait for one return address in order to find the next plan.
 */
#ifndef CLEW_RUNTIME_MEMO_H
#define CLEW_RUNTIME_MEMO_H

#include "runtime/hash.h"
#include "runtime/plan.h"
#include "runtime/racy.h"
#include "unwind/sequence.h"

/** A plan, packed. Offsets count from the address, and 0 stands for a null pointer. */
struct clew_memo {
	uintptr_t address;
	struct clew_sequence sequence;
	struct clew_stride stride;
	uintptr_t personality;
	uint32_t start_distance : 24, argument_words : 8;
	int32_t lsda_offset;
	union {
		int32_t landing_offset; /**< If it is permanent. */
		struct clew_witness witness;
	};
};

#ifndef CLEW_MEMO_KIB
#define CLEW_MEMO_KIB 888
#endif

enum {
	CLEW_MEMO_CAPACITY = CLEW_MEMO_KIB * (size_t)1024 / sizeof(struct clew_memo),
	CLEW_MEMO_WAYS = 4,
	CLEW_MEMO_BUCKET_BITS = 13,
	CLEW_MEMO_FIRST_BUCKET_BITS = 6,
};

/* A first throw is mostly page faults. It has a small index of its own, and touches only the first page. */
struct clew_memos {
	_Alignas(64) atomic_uint tickets;
	_Alignas(64) atomic_bool has_grown;
	atomic_ushort first_index[1 << CLEW_MEMO_FIRST_BUCKET_BITS][CLEW_MEMO_WAYS];
	_Alignas(64) struct clew_memo memos[1 + CLEW_MEMO_CAPACITY + 1]; /**< The ends stay empty. */
	atomic_ushort index[1 << CLEW_MEMO_BUCKET_BITS][CLEW_MEMO_WAYS];
};
extern CLEW_INTERNAL struct clew_memos clew_memos;

CLEW_INLINE void clew_trail_start(struct clew_trail *trail, bool may_lock)
{
	trail->memo = clew_memos.memos;
	trail->image.start = trail->image.end = 0;
	trail->may_lock = may_lock;
}

CLEW_INLINE atomic_ushort *clew_memo_bucket(uintptr_t address)
{
	return atomic_load_explicit(&clew_memos.has_grown, memory_order_relaxed)
		       ? clew_memos.index[clew_scatter(address, CLEW_MEMO_BUCKET_BITS)]
		       : clew_memos.first_index[clew_scatter(address, CLEW_MEMO_FIRST_BUCKET_BITS)];
}

/** Begins to read @p memo, and says whether it is that of @p address. */
CLEW_INLINE bool clew_memo_begin(const struct clew_memo *memo, uintptr_t address, unsigned *begun)
{
	*begun = clew_sequence_begin_read(&memo->sequence);
	return CLEW_RACY(memo->address) == address;
}

/** Begins to read @p address's memo, or returns NULL. Address 0 finds an empty one, with no shortcut. */
CLEW_INLINE const struct clew_memo *clew_memo_look_up(uintptr_t address, unsigned *begun)
{
	const atomic_ushort *bucket = clew_memo_bucket(address);
	for (size_t way = 0; way < CLEW_MEMO_WAYS; way++) {
		const struct clew_memo *memo =
			&clew_memos.memos[atomic_load_explicit(&bucket[way], memory_order_relaxed)];
		if (clew_memo_begin(memo, address, begun))
			return memo;
	}
	return NULL;
}

/** The same in a walk that has just used @p last. */
CLEW_INLINE const struct clew_memo *clew_memo_find(const struct clew_memo *last, uintptr_t address,
						   unsigned *begun)
{
	if (CLEW_LIKELY(clew_memo_begin(last + 1, address, begun)))
		return last + 1;
	return clew_memo_begin(last, address, begun) ? last : clew_memo_look_up(address, begun);
}

CLEW_INLINE uintptr_t clew_memo_pointer(uintptr_t address, int32_t offset)
{
	return offset ? clew_offset_by(address, offset) : 0;
}

/** Ends a read of @p memo with all that it holds. Returns false if a write came in between. */
CLEW_INLINE bool clew_memo_unpack(const struct clew_memo *memo, unsigned begun, struct clew_plan *ret)
{
	uintptr_t address = CLEW_RACY(memo->address);
	ret->stride = CLEW_RACY(memo->stride);
	ret->arguments_size = CLEW_RACY(memo->argument_words * (uint32_t)CLEW_WORD);
	ret->personality = CLEW_RACY(memo->personality);
	ret->start = CLEW_RACY(address - memo->start_distance);
	ret->lsda = clew_memo_pointer(address, CLEW_RACY(memo->lsda_offset));
	ret->landing_pad = clew_memo_pointer(address, CLEW_RACY(memo->landing_offset));
	ret->text_base = ret->data_base = 0;
	ret->witness = CLEW_RACY(memo->witness);
	return clew_sequence_end_read(&memo->sequence, begun);
}

/** Remembers a plan, if it can, in place of @p stale unless that is NULL. Returns the memo or NULL. */
const struct clew_memo *clew_memo_store(uintptr_t address, const struct clew_plan *plan,
					const struct clew_memo *stale);

#endif
