/* Code that functions return to although it never called them: the kernel or libc planted its address. */
#ifndef CLEW_TRACE_PLANTED_H
#define CLEW_TRACE_PLANTED_H

#include "unwind/walk.h"

/** Gives the row at @p place if that is in a signal trampoline, or is the root of a makecontext() stack. */
bool clew_planted_row(const struct clew_arch *arch, const struct clew_window *code, struct clew_place place,
		      struct clew_row *ret);

/**
 * Whether @p sp points at the argument count that the kernel left for a new program. No frame lies above
 * that, even if the entry point only jumped and so left no return address, as musl's does on AArch64.
 */
bool clew_is_first_sp(const struct clew_arch *arch, uint64_t sp, struct clew_memory *memory);

/** The pages of code, without a file, that the kernel maps into every 32-bit ARM process. */
enum clew_arm_page {
	CLEW_NO_ARM_PAGE,
	CLEW_ARM_SIGPAGE,
	CLEW_ARM_VECTORS,
};

enum clew_arm_page clew_arm_page_named(const char *path);

/** The row anywhere in that page, whose bytes a recording may not hold. */
void clew_arm_page_row(enum clew_arm_page page, struct clew_row *ret);

#endif
