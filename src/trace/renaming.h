/* Naming a finished profile again, with files that were not at hand when it was recorded. */
#ifndef CLEW_TRACE_RENAMING_H
#define CLEW_TRACE_RENAMING_H

#include "profile/profile.h"
#include "symbols/symbols.h"

/** Counts of distinct addresses. */
struct clew_renaming {
	struct clew_symbols *symbols; /**< Set by the caller; NULL leaves the module as it is. */
	size_t improved;	      /**< They gained a name, a line or inlined functions. */
	size_t unnamed;		      /**< They still have no name. */
};

/**
 * Rebuilds the stacks. No frame loses what it had.
 * @param modules An element for each module of @p profile.
 */
void clew_rename_frames(struct clew_profile *profile, struct clew_renaming *modules);

#endif
