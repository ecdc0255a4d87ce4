/* What personality routines call. The context may be libgcc's. */
#include <stdlib.h>

#include "runtime/dwarf/abi.h"
#include "runtime/lsda.h"

static uintptr_t *register_place(struct _Unwind_Context *context, int column)
{
	if ((unsigned)column >= CLEW_COLUMN_COUNT)
		abort();
	bool is_value = (context->flags & CLEW_CONTEXT_HAS_VALUES) && context->is_value[column];
	return is_value ? &context->columns[column] : (uintptr_t *)context->columns[column];
}

uintptr_t _Unwind_GetGR(struct _Unwind_Context *context, int column)
{
	return *register_place(context, column);
}

void _Unwind_SetGR(struct _Unwind_Context *context, int column, uintptr_t value)
{
	*register_place(context, column) = value;
}

uintptr_t _Unwind_GetIP(struct _Unwind_Context *context)
{
	return context->ip;
}

uintptr_t _Unwind_GetIPInfo(struct _Unwind_Context *context, int *is_interrupted)
{
	*is_interrupted = (context->flags & CLEW_CONTEXT_IS_INTERRUPTED) != 0;
	return context->ip;
}

void _Unwind_SetIP(struct _Unwind_Context *context, uintptr_t ip)
{
	context->ip = ip;
}

uintptr_t _Unwind_GetCFA(struct _Unwind_Context *context)
{
	return context->cfa;
}

uintptr_t _Unwind_GetLanguageSpecificData(struct _Unwind_Context *context)
{
	return context->lsda;
}

uintptr_t _Unwind_GetRegionStart(struct _Unwind_Context *context)
{
	return context->bases.function;
}

uintptr_t _Unwind_GetDataRelBase(struct _Unwind_Context *context)
{
	return context->bases.data;
}

uintptr_t _Unwind_GetTextRelBase(struct _Unwind_Context *context)
{
	return context->bases.text;
}

void _Unwind_DeleteException(struct _Unwind_Exception *exception)
{
	if (exception->cleanup)
		exception->cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
}

/* C has cleanups, and nothing that catches. */
enum clew_reason __gcc_personality_v0(int version, int actions, uint64_t class CLEW_UNUSED,
				      struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	if (version != CLEW_ABI_VERSION)
		return _URC_FATAL_PHASE1_ERROR;
	uintptr_t address = context->ip - !(context->flags & CLEW_CONTEXT_IS_INTERRUPTED);
	struct clew_call_site site;
	if (!(actions & _UA_CLEANUP_PHASE) || !context->lsda ||
	    !clew_lsda_find(context->lsda, context->bases.function, address, &site) || !site.landing_pad)
		return _URC_CONTINUE_UNWIND;
	*register_place(context, CLEW_EXCEPTION_SLOT) = (uintptr_t)exception;
	*register_place(context, CLEW_SELECTOR_SLOT) = 0;
	context->ip = site.landing_pad;
	return _URC_INSTALL_CONTEXT;
}
