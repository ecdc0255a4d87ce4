/*
 * Backtraces that say whether they are whole, from libstackclew-unwind.
 *
 * All but clew_refresh_modules() are async-signal-safe from their first call, and so is the library's
 * backtrace(). They take no lock, call no malloc, keep errno, use under 8 KiB of stack and do not fault
 * on a corrupt stack.
 */
#ifndef STACKCLEW_BACKTRACE_H
#define STACKCLEW_BACKTRACE_H

#include <stddef.h>

#include "verdict.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Stores the calling thread's return addresses, the caller's first, and returns how many.
 * @param[out] verdict Why the walk ended; CLEW_VERDICT_STACK_CUT if more frames exist. May be NULL.
 */
size_t clew_backtrace(void **frames, size_t capacity, enum clew_verdict *verdict);

/**
 * The same for the code that a signal interrupted, starting with its exact pc.
 * @param context A ucontext_t, such as the third argument of an SA_SIGINFO handler.
 */
size_t clew_backtrace_from(const void *context, void **frames, size_t capacity, enum clew_verdict *verdict);

/**
 * Writes a line for each frame to @p fd, with its symbol, module, offset and build id, and then the verdict.
 * @param context As above, or NULL to start at the caller.
 */
void clew_print_backtrace(int fd, const void *context);

/**
 * Makes the modules that are loaded now known to the calls above. Call it after dlopen on Bionic, musl and
 * glibc before 2.35; there a backtrace otherwise ends at a late module that no throw has met. It takes the
 * loader's lock.
 */
void clew_refresh_modules(void);

#ifdef __cplusplus
}
#endif

#endif
