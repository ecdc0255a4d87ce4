/* A C++ exception, as the Itanium C++ ABI lays it out. */
#ifndef CLEW_RUNTIME_DWARF_CXX_H
#define CLEW_RUNTIME_DWARF_CXX_H

#include "runtime/dwarf/abi.h"

typedef struct _Unwind_Exception clew_exception;

/** __cxa_exception, which the thrown object follows. */
struct clew_cxx_exception {
	uintptr_t type; /**< In the rethrown kind, the object instead. */
	uintptr_t destructor, unexpected_handler, terminate_handler, next;
	int handler_count, selector;
	uintptr_t action, lsda, landing_pad, caught;
	clew_exception unwind;
};

/** What the personality routine leaves in an exception when it finds the handler. */
struct clew_findings {
	int selector;
	uintptr_t action, lsda, landing_pad, caught;
};

CLEW_INLINE uint64_t clew_exception_class(const clew_exception *exception)
{
	return exception->class;
}

CLEW_INLINE struct clew_cxx_exception *clew_cxx_header(const clew_exception *exception)
{
	return (struct clew_cxx_exception *)(exception + 1) - 1;
}

CLEW_INLINE struct clew_findings clew_findings_get(const clew_exception *exception)
{
	const struct clew_cxx_exception *header = clew_cxx_header(exception);
	return (struct clew_findings){ header->selector, header->action, header->lsda, header->landing_pad,
				       header->caught };
}

CLEW_INLINE void clew_findings_put(clew_exception *exception, const struct clew_cursor *cursor CLEW_UNUSED,
				   const struct clew_findings *findings)
{
	struct clew_cxx_exception *header = clew_cxx_header(exception);
	header->selector = findings->selector;
	header->action = findings->action;
	header->lsda = findings->lsda;
	header->landing_pad = findings->landing_pad;
	header->caught = findings->caught;
}

#endif
