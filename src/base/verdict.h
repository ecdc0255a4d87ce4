#ifndef CLEW_BASE_VERDICT_H
#define CLEW_BASE_VERDICT_H

#include "base/macros.h"
#include "stackclew/verdict.h"

enum {
	CLEW_VERDICT_COUNT = CLEW_VERDICT_BAD_FRAME + 1
};

static inline bool clew_verdict_is_whole(enum clew_verdict verdict)
{
	return verdict <= CLEW_VERDICT_NO_USER_STACK;
}

static inline const char *clew_verdict_words(enum clew_verdict verdict)
{
	static const char words[CLEW_VERDICT_COUNT][24] = {
		"root", "no user stack", "stack cut", "no unwind information", "unknown code", "bad frame",
	};
	return (unsigned)verdict < CLEW_VERDICT_COUNT ? words[verdict] : "unknown verdict";
}

#endif
