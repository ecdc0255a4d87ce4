/* A C++ exception, as libstdc++ lays it out on ARM. */
#ifndef CLEW_RUNTIME_EHABI_CXX_H
#define CLEW_RUNTIME_EHABI_CXX_H

#include "runtime/ehabi/abi.h"

typedef struct _Unwind_Control_Block clew_exception;

/** __cxa_exception, which the thrown object follows. */
struct clew_cxx_exception {
	uintptr_t type; /**< In the rethrown kind, the object instead. */
	uintptr_t destructor, unexpected_handler, terminate_handler, next;
	int handler_count;
	uintptr_t next_propagating;
	int propagation_count;
	clew_exception unwind;
};

/** What the personality routine leaves in the barrier's pattern when it finds the handler. */
struct clew_findings {
	uintptr_t caught;
	int selector;
	uintptr_t lsda, landing_pad;
};

CLEW_INLINE uint64_t clew_exception_class(const clew_exception *exception)
{
	return __builtin_bswap64(clew_load_u64(exception->class));
}

CLEW_INLINE struct clew_cxx_exception *clew_cxx_header(const clew_exception *exception)
{
	return (struct clew_cxx_exception *)(exception + 1) - 1;
}

CLEW_INLINE struct clew_findings clew_findings_get(const clew_exception *exception)
{
	struct clew_findings findings;
	__builtin_memcpy(&findings, exception->barrier.pattern, sizeof(findings));
	return findings;
}

CLEW_INLINE void clew_findings_put(clew_exception *exception, const struct clew_cursor *cursor,
				   const struct clew_findings *findings)
{
	exception->barrier.sp = cursor->r[CLEW_SP];
	__builtin_memcpy(exception->barrier.pattern, findings, sizeof(*findings));
}

#endif
