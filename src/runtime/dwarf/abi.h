/* The unwinding interface of the Itanium C++ ABI, as libgcc has it. */
#ifndef CLEW_RUNTIME_DWARF_ABI_H
#define CLEW_RUNTIME_DWARF_ABI_H

#include "runtime/plan.h"

enum clew_reason {
	_URC_NO_REASON,
	_URC_FOREIGN_EXCEPTION_CAUGHT,
	_URC_FATAL_PHASE2_ERROR,
	_URC_FATAL_PHASE1_ERROR,
	_URC_END_OF_STACK = 5,
	_URC_HANDLER_FOUND,
	_URC_INSTALL_CONTEXT,
	_URC_CONTINUE_UNWIND,
};

enum {
	_UA_SEARCH_PHASE = 1,
	_UA_CLEANUP_PHASE = 2,
	_UA_HANDLER_FRAME = 4,
	_UA_FORCE_UNWIND = 8,
	_UA_END_OF_STACK = 16,

	CLEW_ABI_VERSION = 1,
	CLEW_EXCEPTION_SLOT = 0, /**< Where a landing pad finds the exception, and what it is to do. */
	CLEW_SELECTOR_SLOT = 1,
#ifdef __aarch64__
	CLEW_COLUMN_COUNT = 98,
#else
	CLEW_COLUMN_COUNT = 18,
#endif
};

struct _Unwind_Exception {
	uint64_t class;
	void (*cleanup)(enum clew_reason reason, struct _Unwind_Exception *exception);
	uintptr_t private_1; /**< The stop function of a forced unwind, or 0. */
	uintptr_t private_2; /**< Its argument, or else the identity of the handler's frame. */
};

struct clew_bases {
	uintptr_t text, data, function;
};

/*
 * The layout is libgcc's, which is frozen because several copies of libgcc can meet in one process. glibc
 * starts and resumes unwinds in libgcc_s whatever is preloaded, and libraries bring hidden copies. With
 * one layout, anyone's accessors work on anyone's context, and nothing has to be forwarded.
 */
struct _Unwind_Context {
	union {
		uintptr_t columns[CLEW_COLUMN_COUNT]; /**< By DWARF number: a value, or where it is. */
		struct clew_cursor cursor;
	};
	uintptr_t cfa, ip, lsda;
	struct clew_bases bases;
	uintptr_t flags, version, arguments_size;
	bool is_value[CLEW_COLUMN_COUNT];
};
_Static_assert(sizeof(struct _Unwind_Context) <= CLEW_ENTRY_ROOM, "an entry point has room for it");

#define CLEW_CONTEXT_IS_INTERRUPTED ((uintptr_t)1 << 63)
#define CLEW_CONTEXT_HAS_VALUES ((uintptr_t)1 << 62)

/** Fills in what the accessors read, from the cursor and its plan. */
CLEW_INLINE void clew_context_publish(struct _Unwind_Context *context, const struct clew_plan *plan)
{
	context->cfa = context->cursor.r[CLEW_SP];
	context->ip = context->cursor.r[CLEW_PC];
	context->lsda = plan->lsda;
	context->bases = (struct clew_bases){ plan->text_base, plan->data_base, plan->start };
	context->flags =
		CLEW_CONTEXT_HAS_VALUES | context->cursor.is_interrupted * CLEW_CONTEXT_IS_INTERRUPTED;
	__builtin_memset(context->is_value, true, sizeof(context->is_value));
#ifdef __aarch64__
	for (size_t i = 0, d8 = CLEW_NATIVE.others[0].dwarf_number; i < CLEW_DOUBLE_COUNT; i++) {
		context->columns[d8 + i] = (uintptr_t)&context->cursor.d[i];
		context->is_value[d8 + i] = false;
	}
#endif
}

typedef enum clew_reason clew_personality(int version, int actions, uint64_t class,
					  struct _Unwind_Exception *exception,
					  struct _Unwind_Context *context);
typedef enum clew_reason clew_stop_function(int version, int actions, uint64_t class,
					    struct _Unwind_Exception *exception,
					    struct _Unwind_Context *context, void *argument);
typedef enum clew_reason clew_trace_function(struct _Unwind_Context *context, void *argument);

CLEW_EXPORT uintptr_t _Unwind_GetGR(struct _Unwind_Context *context, int column);
CLEW_EXPORT void _Unwind_SetGR(struct _Unwind_Context *context, int column, uintptr_t value);
CLEW_EXPORT uintptr_t _Unwind_GetIP(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetIPInfo(struct _Unwind_Context *context, int *is_interrupted);
CLEW_EXPORT void _Unwind_SetIP(struct _Unwind_Context *context, uintptr_t ip);
CLEW_EXPORT uintptr_t _Unwind_GetCFA(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetLanguageSpecificData(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetRegionStart(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetDataRelBase(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetTextRelBase(struct _Unwind_Context *context);
CLEW_EXPORT void _Unwind_DeleteException(struct _Unwind_Exception *exception);
CLEW_EXPORT const void *_Unwind_Find_FDE(uintptr_t address, struct clew_bases *bases);
CLEW_EXPORT uintptr_t _Unwind_FindEnclosingFunction(uintptr_t return_address);
CLEW_EXPORT clew_personality __gcc_personality_v0;

/* What the assembly entry points call. Only the context's cursor is set. */
enum clew_reason clew_enter_raise(struct _Unwind_Exception *exception, struct _Unwind_Context *context);
_Noreturn void clew_enter_resume(struct _Unwind_Exception *exception, struct _Unwind_Context *context);
enum clew_reason clew_enter_rethrow(struct _Unwind_Exception *exception, struct _Unwind_Context *context);
enum clew_reason clew_enter_forced_unwind(struct _Unwind_Exception *exception, clew_stop_function *stop,
					  void *argument, struct _Unwind_Context *context);
enum clew_reason clew_enter_trace(clew_trace_function *trace, void *argument,
				  struct _Unwind_Context *context);

#endif
