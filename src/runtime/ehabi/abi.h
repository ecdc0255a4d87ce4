/* The unwinding interface of the ARM exception handling ABI, as libgcc has it. */
#ifndef CLEW_RUNTIME_EHABI_ABI_H
#define CLEW_RUNTIME_EHABI_ABI_H

#include "runtime/plan.h"
#include "unwind/ehabi.h"

enum clew_reason {
	_URC_OK,
	_URC_FOREIGN_EXCEPTION_CAUGHT,
	_URC_END_OF_STACK = 5,
	_URC_HANDLER_FOUND,
	_URC_INSTALL_CONTEXT,
	_URC_CONTINUE_UNWIND,
	_URC_FAILURE,
};

enum {
	_US_VIRTUAL_UNWIND_FRAME,
	_US_UNWIND_FRAME_STARTING,
	_US_UNWIND_FRAME_RESUME,
	_US_ACTION_MASK,
	_US_FORCE_UNWIND = 8,
	_US_END_OF_STACK = 16,

	CLEW_ABI_VERSION = 1,
	CLEW_EXCEPTION_SLOT = 0, /**< Where a landing pad finds the exception, and what it is to do. */
	CLEW_SELECTOR_SLOT = 1,
	CLEW_BLOCK_SLOT = 12, /**< The accessors find the control block through r12. */
};

enum clew_register_class {
	_UVRSC_CORE,
	_UVRSC_VFP,
	_UVRSC_WMMXD = 3,
	_UVRSC_WMMXC,
};

enum clew_representation {
	_UVRSD_UINT32,
	_UVRSD_VFPX,
	_UVRSD_UINT64 = 3,
	_UVRSD_DOUBLE = 5,
};

enum clew_vrs_result {
	_UVRSR_OK,
	_UVRSR_NOT_IMPLEMENTED,
	_UVRSR_FAILED,
};

/*
 * The start of libgcc's context, so that anyone's accessors work on anyone's: glibc starts and resumes
 * unwinds in libgcc_s whatever is preloaded. As there, the VFP registers are the processor's own.
 */
struct _Unwind_Context {
	uint32_t flags;
	uint32_t r[CLEW_INTEGER_COUNT];
	uint32_t cfa;
};

enum {
	CLEW_CONTEXT_KEEPS_VFP = 1 /**< libgcc is only looking, and has not saved the VFP registers. */
};

struct _Unwind_Control_Block;
typedef enum clew_reason clew_personality(int state, struct _Unwind_Control_Block *block,
					  struct _Unwind_Context *context);
typedef enum clew_reason clew_stop_function(int version, int state, const char *class,
					    struct _Unwind_Control_Block *block,
					    struct _Unwind_Context *context, void *argument);
typedef enum clew_reason clew_trace_function(struct _Unwind_Context *context, void *argument);

struct _Unwind_Control_Block {
	_Alignas(8) char class[8];
	void (*cleanup)(enum clew_reason reason, struct _Unwind_Control_Block *block);
	struct { // libgcc may resume what was started here, so these are its slots.
		clew_stop_function *stop;
		clew_personality *personality;
		uint32_t call_site;
		void *stop_argument;
		uint32_t unused;
	} unwinder;
	struct {
		uint32_t sp, pattern[5];
	} barrier;
	uint32_t cleanup_pattern[4];
	struct {
		uint32_t start, entry, is_inline, unused;
	} function;
};

CLEW_EXPORT enum clew_vrs_result _Unwind_VRS_Get(struct _Unwind_Context *context,
						 enum clew_register_class class, uint32_t number,
						 enum clew_representation form, void *value);
CLEW_EXPORT enum clew_vrs_result _Unwind_VRS_Set(struct _Unwind_Context *context,
						 enum clew_register_class class, uint32_t number,
						 enum clew_representation form, void *value);
CLEW_EXPORT enum clew_vrs_result _Unwind_VRS_Pop(struct _Unwind_Context *context,
						 enum clew_register_class class, uint32_t which,
						 enum clew_representation form);
CLEW_EXPORT enum clew_reason _Unwind_VRS_Interpret(struct _Unwind_Context *context, const uint8_t *words,
						   size_t pos, size_t end);
CLEW_EXPORT enum clew_reason __gnu_unwind_frame(struct _Unwind_Control_Block *block,
						struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetCFA(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetLanguageSpecificData(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetRegionStart(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetDataRelBase(struct _Unwind_Context *context);
CLEW_EXPORT uintptr_t _Unwind_GetTextRelBase(struct _Unwind_Context *context);
CLEW_EXPORT void _Unwind_Complete(struct _Unwind_Control_Block *block);
CLEW_EXPORT void _Unwind_DeleteException(struct _Unwind_Control_Block *block);
CLEW_EXPORT clew_personality __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1, __aeabi_unwind_cpp_pr2;
CLEW_EXPORT clew_personality __gcc_personality_v0;

/* The C++ library's. A C program has none. */
extern CLEW_EXPORT bool __cxa_begin_cleanup(struct _Unwind_Control_Block *block) __attribute__((weak));

/* What the assembly entry points call. */
enum clew_reason clew_enter_raise(struct _Unwind_Control_Block *block, struct clew_cursor *cursor);
_Noreturn void clew_enter_resume(struct _Unwind_Control_Block *block, struct clew_cursor *cursor);
enum clew_reason clew_enter_rethrow(struct _Unwind_Control_Block *block, struct clew_cursor *cursor);
enum clew_reason clew_enter_forced_unwind(struct _Unwind_Control_Block *block, clew_stop_function *stop,
					  void *argument, struct clew_cursor *cursor);
enum clew_reason clew_enter_trace(clew_trace_function *trace, void *argument, struct clew_cursor *cursor);

#endif
