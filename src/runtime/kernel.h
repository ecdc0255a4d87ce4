/* System calls without libc, whose wrappers write errno and may act on a cancellation. */
#ifndef CLEW_RUNTIME_KERNEL_H
#define CLEW_RUNTIME_KERNEL_H

#include <elf.h>
#include <errno.h>
#include <sys/syscall.h>

#include "base/macros.h"

/** Returns the result, or a negative errno. */
long clew_system_call(long a, long b, long c, long d, long e, long f, long number);

#define CLEW_SYSTEM_CALL(...) CLEW_SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CLEW_SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
	clew_system_call((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), number)

enum {
	CLEW_SMALLEST_PAGE = 4096
};

static inline uintptr_t clew_page_of(uintptr_t address)
{
	return address & -(uintptr_t)CLEW_SMALLEST_PAGE;
}

/** An entry of the auxiliary vector, or 0. */
uintptr_t clew_auxiliary_value(unsigned type);

/** Whether @p size bytes at @p address can be read just now. It costs a system call for each page. */
bool clew_is_readable(uintptr_t address, size_t size);

/** A private mapping of the start of @p fd, or of fresh memory if that is -1. Returns NULL on failure. */
void *clew_map(int fd, size_t size);
void clew_unmap(const void *mapping, size_t size);

#endif
