/* From one thread's registers and stack to its frames and a verdict. */
#ifndef CLEW_UNWIND_WALK_H
#define CLEW_UNWIND_WALK_H

#include "base/verdict.h"
#include "unwind/cache.h"

/** A place in the code. A return address is looked up one byte back, because a call can end a function. */
struct clew_place {
	uint64_t pc;
	bool is_return;
	bool is_thumb; /**< On 32-bit ARM, the pc was found with bit 0 set. */
	bool lacks_fp; /**< The frame pointer is unknown, so a derived row should do without it. */
};

CLEW_INLINE uint64_t clew_place_address(struct clew_place place)
{
	return place.pc - place.is_return;
}

/** What the owner of an address space says of a place, besides its row. It starts as zeros. */
struct clew_code {
	uint32_t note;
	bool needs_no_call; /**< A return address here is generated code's, or one that a runtime plants. */
	bool is_fleeting;   /**< Do not cache it. */
};

/** The code of one process. */
struct clew_space {
	const struct clew_arch *arch;
	struct clew_cache cache;
	void *context;
	/** Gives CLEW_OK with a row, CLEW_NOT_COVERED, CLEW_UNMAPPED or CLEW_MALFORMED. */
	enum clew_outcome (*find_row)(void *context, struct clew_place place, struct clew_code *code,
				      struct clew_row *ret);
	/** Gives the machine code around an address, or an empty window. */
	struct clew_window (*find_code)(void *context, uint64_t address);
	/**
	 * May be NULL. Where no table covers a place, it gives CLEW_OK with a row, CLEW_NOT_COVERED to have
	 * the frame pointer tried, or CLEW_UNKNOWN_REGISTER if that is known to be of no use.
	 */
	enum clew_outcome (*derive_row)(void *context, struct clew_place place, struct clew_row *ret);
	uint64_t code_end; /**< Of the highest executable mapping. If 0, AArch64's addresses have 48 bits. */
};

/** Whether a call ends just before @p raw_pc, a return address as it is stored. */
bool clew_follows_call(const struct clew_space *space, uint64_t raw_pc);

struct clew_walk_frame {
	uint64_t pc;
	uint32_t note;
	bool is_return;
};

struct clew_walk {
	struct clew_walk_frame *frames; /**< Innermost first. */
	size_t capacity;
	size_t count;	       /**< Set by the walk. */
	uint64_t outermost_sp; /**< Set by the walk. */
};

/**
 * @param registers The pc and the stack pointer must be known.
 * @param starts_at_return Whether that pc is a return address.
 */
enum clew_verdict clew_walk(const struct clew_space *space, const struct clew_registers *registers,
			    bool starts_at_return, struct clew_memory *memory, struct clew_walk *walk);

#endif
