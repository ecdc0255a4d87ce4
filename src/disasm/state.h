/* Registers and stack slots along one path, in terms of the registers where the path began. */
#ifndef CLEW_DISASM_STATE_H
#define CLEW_DISASM_STATE_H

#include "disasm/instruction.h"
#include "support/table.h"
#include "support/vector.h"

enum {
	CLEW_TERM_UNKNOWN,
	CLEW_TERM_SPOILED, /**< The link register after a call. */
	CLEW_TERM_ZERO,
	CLEW_TERM_REGISTER, /**< Plus a slot: what that held at the beginning. */
	CLEW_TERM_LOAD = CLEW_TERM_REGISTER + CLEW_TRACKED_SLOTS, /**< Plus an index in clew_terms. */
	CLEW_MOST_STORES = 28,
};

struct clew_value {
	uint32_t term;
	int32_t offset;
};

/**
 * The terms that stand for the word that was at an address at the beginning. One whose address is unknown
 * stands for a stack pointer that was realigned or moved by a computed amount.
 */
struct clew_terms {
	CLEW_VECTOR(struct clew_value) addresses;
	struct clew_table by_address;
};

struct clew_state {
	struct clew_value registers[CLEW_TRACKED_SLOTS + 1];
	size_t store_count;
	struct clew_store {
		struct clew_value address, value;
	} stores[CLEW_MOST_STORES];
};

static inline struct clew_value clew_initial_value(unsigned slot)
{
	return (struct clew_value){ CLEW_TERM_REGISTER + slot, 0 };
}

static inline bool clew_value_is_known(struct clew_value value)
{
	return value.term > CLEW_TERM_SPOILED;
}

static inline bool clew_values_equal(struct clew_value a, struct clew_value b)
{
	return a.term == b.term && a.offset == b.offset;
}

static inline struct clew_value clew_value_plus(struct clew_value value, int64_t more)
{
	return clew_value_is_known(value) ? (struct clew_value){ value.term, (int32_t)(value.offset + more) }
					  : value;
}

/** The CFA, on a path that began at the function's start. */
static inline struct clew_value clew_entry_cfa(const struct clew_isa *isa)
{
	return clew_value_plus(clew_initial_value(isa->arch->sp),
			       clew_isa_pushes_return(isa) ? isa->arch->word_size : 0);
}

/** The word that was at @p address at the beginning. */
struct clew_value clew_terms_load(struct clew_terms *terms, struct clew_value address);
/** The address of a load, or else an unknown value. */
struct clew_value clew_terms_address(const struct clew_terms *terms, uint32_t term);
/** The slot of the register that a value is worked out from, or CLEW_NO_SLOT. */
unsigned clew_terms_origin(const struct clew_terms *terms, struct clew_value value);
void clew_terms_cleanup(struct clew_terms *terms);

void clew_state_start(struct clew_state *state);
void clew_state_store(struct clew_state *state, struct clew_value address, struct clew_value value);
struct clew_value clew_state_load(const struct clew_state *state, struct clew_terms *terms,
				  struct clew_value address);
/** Returns false if the instruction saves a spoiled link register, as only another function would. */
bool clew_state_execute(struct clew_state *state, struct clew_terms *terms, const struct clew_isa *isa,
			const struct clew_instruction *instruction);
/** Forgets all registers but the stack pointer and those in @p kept. */
void clew_state_pass_call(struct clew_state *state, const struct clew_isa *isa, uint64_t kept);
/** Does what the function that is jumped to does in the end. */
void clew_state_return(struct clew_state *state, struct clew_terms *terms, const struct clew_isa *isa);

#endif
