/* Allocation for the tools. Running out of memory ends the process with a message: none returns NULL. */
#ifndef CLEW_SUPPORT_MEMORY_H
#define CLEW_SUPPORT_MEMORY_H

#include <stdarg.h>
#include <stdlib.h>

#include "base/macros.h"

_Noreturn void clew_out_of_memory(void);

/** Zero-filled room for @p count elements. */
CLEW_MUST_USE void *clew_allocate(size_t count, size_t size);
CLEW_MUST_USE void *clew_reallocate(void *memory, size_t count, size_t size);
CLEW_MUST_USE char *clew_copy_text(const char *text);
CLEW_MUST_USE CLEW_PRINTF(1, 2) char *clew_format(const char *format, ...);
CLEW_MUST_USE CLEW_PRINTF(1, 0) char *clew_vformat(const char *format, va_list arguments);

#define CLEW_NEW(type) ((type *)clew_allocate(1, sizeof(type)))
#define CLEW_NEW_ARRAY(type, count) ((type *)clew_allocate(count, sizeof(type)))

/** For CLEW_AUTO(free), on any pointer. */
static inline void clew_free_cleanup(void *variable)
{
	void *memory;
	__builtin_memcpy(&memory, variable, sizeof(memory));
	free(memory);
}

#endif
