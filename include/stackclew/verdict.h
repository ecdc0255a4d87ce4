#ifndef STACKCLEW_VERDICT_H
#define STACKCLEW_VERDICT_H

/** Why a walk ended. The first two are whole stacks. Recordings store these numbers. */
enum clew_verdict {
	CLEW_VERDICT_ROOT = 0,		 /**< The outermost frame has no caller. */
	CLEW_VERDICT_NO_USER_STACK = 1,	 /**< The thread has no user stack just now. */
	CLEW_VERDICT_STACK_CUT = 2,	 /**< The copy of the stack, or the room for frames, ended first. */
	CLEW_VERDICT_NO_UNWIND_INFO = 3, /**< No table covers the address, and no caller passed the check. */
	CLEW_VERDICT_UNKNOWN_CODE = 4,	 /**< The address is in no executable mapping. */
	CLEW_VERDICT_BAD_FRAME = 5,	 /**< No progress, unreadable memory or a malformed table. */
};

#endif
