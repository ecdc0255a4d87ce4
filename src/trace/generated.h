/* The code that one process made while it ran. Addresses are run-time. */
#ifndef CLEW_TRACE_GENERATED_H
#define CLEW_TRACE_GENERATED_H

#include "symbols/jit.h"
#include "trace/hotspot.h"
#include "trace/location.h"
#include "unwind/walk.h"

/** The generated code that a process had from its parent. */
struct clew_inheritance {
	struct clew_generated *code; /**< NULL if there was none. */
	uint64_t fork_ns;
};

enum clew_need_of_names {
	CLEW_NAMES_MAY_BE_OLD,
	CLEW_NAMES_ARE_MISSING,
	CLEW_NAMES_ARE_MISSING_AT_END,
};

struct clew_generated {
	struct clew_jit *jit; /**< The naming thread uses it too. */
	struct clew_inheritance inherited;

	/* The naming thread's own: */
	uint64_t named_batch, asked_batch; /**< The last for which it read new names, and asked for some. */
	/** Set for a runtime that lists its code only when it is asked. Returns whether it has. */
	bool (*ask)(struct clew_generated *generated, enum clew_need_of_names need);
	uint64_t asked_ns, answered_ns; /**< Of the last time that it did ask. */

	uint32_t live_pid;  /**< 0 if the code cannot be read. */
	uint32_t inner_pid; /**< As the process sees it. */
	uid_t owner;
	int root_fd;
	struct clew_table notes;
	struct clew_hotspot hotspot;
	bool has_sought_hotspot;
};

/** As clew_space's find_row, for the code that was there at @p time_ns. */
enum clew_outcome clew_generated_find_row(struct clew_generated *generated, const struct clew_arch *arch,
					  struct clew_place place, uint64_t time_ns, struct clew_row *ret);
/**
 * As clew_space's derive_row.
 * @param lowest Where its mapping starts.
 */
enum clew_outcome clew_generated_derive_row(const struct clew_generated *generated,
					    const struct clew_arch *arch, struct clew_place place,
					    uint64_t lowest, struct clew_row *ret);
/**
 * The same for code that keeps no frame pointer, as PCRE's: it follows the instructions as far as in a
 * binary.
 */
enum clew_outcome clew_generated_analyse(const struct clew_generated *generated, const struct clew_arch *arch,
					 struct clew_place place, uint64_t lowest, struct clew_row *ret);

#endif
