/*
 * The ways to learn a caller's registers. Each gives them as a state whose values are in terms of the
 * registers at the place.
 */
#ifndef CLEW_DISASM_METHODS_H
#define CLEW_DISASM_METHODS_H

#include "disasm/explorer.h"

enum clew_confidence {
	CLEW_NOT_FOUND,
	CLEW_POSSIBLE,
	CLEW_LIKELY_RIGHT,
	CLEW_CONFIRMED,
	CLEW_RECORDED, /**< By a frame record, which holds whatever has become of the stack pointer. */
};

/** Follows the instructions from the place to a return. */
enum clew_confidence clew_follow_to_return(struct clew_analysis *analysis, struct clew_state *ret);
/** The same, where the return address is in the link register by the first call, as in an epilogue. */
bool clew_follow_to_near_return(struct clew_analysis *analysis, struct clew_state *ret);
/** The same for generated code, only where that has no frame record at the place. */
bool clew_follow_generated(struct clew_analysis *analysis, struct clew_state *ret);
/** Follows the instructions from the function's start to the place. It looks for a start if none is known. */
enum clew_confidence clew_follow_from_start(struct clew_analysis *analysis, struct clew_state *ret);

/** Completes the state in which @p path leaves. Returns false if no function could return in that. */
bool clew_settle_exit(const struct clew_analysis *analysis, const struct clew_code_path *path,
		      struct clew_state *exit);

enum clew_root {
	CLEW_NOT_ROOT,
	CLEW_ROOT,
	CLEW_ROOT_IN_CHILD,
};

/** Whether the place is in the code that a process or thread starts in. */
enum clew_root clew_find_root(struct clew_analysis *analysis);

#endif
