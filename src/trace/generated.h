/* The code that one process made while it ran. Addresses are run-time. */
#ifndef CLEW_TRACE_GENERATED_H
#define CLEW_TRACE_GENERATED_H

#include "symbols/jit.h"
#include "trace/location.h"
#include "unwind/walk.h"

struct clew_generated {
	struct clew_jit *jit; /**< The naming thread uses it too. */
	uint64_t named_batch; /**< The naming thread's own: the last batch for which it read new names. */

	uint32_t live_pid;  /**< 0 if the code cannot be read. */
	uint32_t inner_pid; /**< As the process sees it. */
	uid_t owner;
	int root_fd;
	struct clew_table notes;
};

/** As clew_space's find_row, for the code that was there at @p time_ns. */
enum clew_outcome clew_generated_find_row(struct clew_generated *generated, const struct clew_arch *arch,
					  struct clew_place place, uint64_t time_ns, struct clew_row *ret);
/** As clew_space's derive_row. */
enum clew_outcome clew_generated_derive_row(const struct clew_generated *generated,
					    const struct clew_arch *arch, struct clew_place place,
					    struct clew_row *ret);
/**
 * The same for code that keeps no frame pointer, as PCRE's: it follows the instructions as far as in a
 * binary.
 * @param lowest Where its mapping starts.
 */
enum clew_outcome clew_generated_analyse(const struct clew_generated *generated, const struct clew_arch *arch,
					 struct clew_place place, uint64_t lowest, struct clew_row *ret);

#endif
