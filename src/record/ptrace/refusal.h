#ifndef CLEW_RECORD_PTRACE_REFUSAL_H
#define CLEW_RECORD_PTRACE_REFUSAL_H

#include "support/error.h"

/** Says why tracing process @p pid failed with @p os_code, and what mends it. */
CLEW_MUST_USE struct clew_error *clew_explain_ptrace_refusal(int os_code, uint32_t pid);

#endif
