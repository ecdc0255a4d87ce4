/* Finds a thread's goroutine in the memory of a Go program. The BPF program includes this too. */
#ifndef CLEW_TRACE_GOROUTINE_H
#define CLEW_TRACE_GOROUTINE_H

#include <stdbool.h>
#include <stdint.h>

/** What Go's runtime knew of a thread when it was sampled. Zeros for other threads. */
struct clew_goroutine {
	uint64_t low, high; /**< The stack of the goroutine that it runs, if it runs one. */
	uint64_t sp, pc;    /**< Where that left its stack, or else where the thread's scheduler started. */
};

/* The fields of Go's `g` and `m` that have kept their places since Go 1.4, in words. */
enum {
	CLEW_G_STACK_LOW = 0,
	CLEW_G_STACK_HIGH = 1,
	CLEW_G_M = 6,
	CLEW_G_SAVED_SP = 7,
	CLEW_G_SAVED_PC = 8,
	CLEW_M_G0 = 0,
	CLEW_M_FIRST_MOVING_FIELD = 9,
	CLEW_M_FIELDS_TO_TRY = 20,
};

/* BPF has no calls through pointers, so these are always inlined. */
#define CLEW_GO_READING static inline __attribute__((always_inline))

struct clew_go_memory {
	/** A word of the structure at @p address, or 0 if it cannot be read. */
	uint64_t (*field)(void *context, uint64_t address, uint64_t index);
	void *context;
};

CLEW_GO_READING uint64_t clew_go_field(struct clew_go_memory memory, uint64_t address, uint64_t index)
{
	return memory.field(memory.context, address, index);
}

/** The thread's own goroutine, g0, if @p g really is one of a thread's. Otherwise 0. */
CLEW_GO_READING uint64_t clew_go_find_g0(struct clew_go_memory memory, uint64_t g)
{
	uint64_t m = clew_go_field(memory, g, CLEW_G_M), g0 = clew_go_field(memory, m, CLEW_M_G0);
	if (!g0 || g0 == m || clew_go_field(memory, g0, CLEW_G_M) != m)
		return 0;
	return clew_go_field(memory, g0, CLEW_G_STACK_LOW) < clew_go_field(memory, g0, CLEW_G_STACK_HIGH) ? g0
													  : 0;
}

/** m.curg moves between releases, but always is the first of m's goroutines after m.gsignal. */
struct clew_go_search {
	uint64_t g0, m;
	uint64_t signal_g, current_g;
};

/** Looks at one of m's moving fields. Returns whether the search is over. */
CLEW_GO_READING bool clew_go_try_field(struct clew_go_memory memory, struct clew_go_search *search,
				       uint64_t index)
{
	uint64_t g = clew_go_field(memory, search->m, CLEW_M_FIRST_MOVING_FIELD + index);
	if (g == search->g0 || g == search->signal_g || clew_go_field(memory, g, CLEW_G_M) != search->m)
		return false;
	if (!search->signal_g) {
		search->signal_g = g;
		return false;
	}
	// A `p` can have its thread in the same place as a goroutine, but has no stack before that.
	if (clew_go_field(memory, g, CLEW_G_STACK_HIGH) - clew_go_field(memory, g, CLEW_G_STACK_LOW) <=
	    INT32_MAX)
		search->current_g = g;
	return true;
}

CLEW_GO_READING struct clew_goroutine clew_go_describe(struct clew_go_memory memory,
						       const struct clew_go_search *search)
{
	uint64_t g = search->current_g ? search->current_g : search->g0;
	struct clew_goroutine found = { .sp = clew_go_field(memory, g, CLEW_G_SAVED_SP),
					.pc = clew_go_field(memory, g, CLEW_G_SAVED_PC) };
	if (search->current_g) {
		found.low = clew_go_field(memory, g, CLEW_G_STACK_LOW);
		found.high = clew_go_field(memory, g, CLEW_G_STACK_HIGH);
	}
	return found;
}

#endif
