/*
 * The local unwinding interface of LLVM's libunwind, as libstackclew-unwind provides it. Names, numbers and
 * sizes are the same, so a program built with either header runs with this library.
 */
#ifndef STACKCLEW_LIBUNWIND_H
#define STACKCLEW_LIBUNWIND_H

#include <stddef.h>
#include <stdint.h>

/* In 64-bit words. */
#if defined(__x86_64__)
#define _LIBUNWIND_CONTEXT_SIZE 21
#define _LIBUNWIND_CURSOR_SIZE 33
#elif defined(__aarch64__)
#define _LIBUNWIND_CONTEXT_SIZE 66
#define _LIBUNWIND_CURSOR_SIZE 78
#elif defined(__arm__)
#define _LIBUNWIND_ARM_EHABI
#define _LIBUNWIND_CONTEXT_SIZE 42
#define _LIBUNWIND_CURSOR_SIZE 49
#else
#error "libstackclew-unwind is for x86-64, AArch64 and 32-bit ARM"
#endif

enum {
	UNW_ESUCCESS = 0,
	UNW_EUNSPEC = -6540,
	UNW_ENOMEM = -6541,
	UNW_EBADREG = -6542,
	UNW_EREADONLYREG = -6543,
	UNW_ESTOPUNWIND = -6544,
	UNW_EINVALIDIP = -6545,
	UNW_EBADFRAME = -6546,
	UNW_EINVAL = -6547,
	UNW_EBADVERSION = -6548,
	UNW_ENOINFO = -6549
};

typedef struct unw_context_t {
	uint64_t data[_LIBUNWIND_CONTEXT_SIZE];
} unw_context_t;

typedef struct unw_cursor_t {
	uint64_t data[_LIBUNWIND_CURSOR_SIZE];
} unw_cursor_t;

typedef struct unw_addr_space *unw_addr_space_t;
typedef int unw_regnum_t;
typedef uintptr_t unw_word_t;
#ifdef __arm__
typedef uint64_t unw_fpreg_t;
#else
typedef double unw_fpreg_t;
#endif

typedef struct unw_proc_info_t {
	unw_word_t start_ip, end_ip;
	unw_word_t lsda, handler; /**< The language-specific data and the personality routine, or 0. */
	unw_word_t gp;		  /**< The size of the arguments that are on the stack for this call. */
	unw_word_t flags;	  /**< On ARM, 1 if the table entry is inline. */
	uint32_t format, unwind_info_size;
	unw_word_t unwind_info; /**< The FDE, or on ARM the table entry. */
	unw_word_t extra;
} unw_proc_info_t;

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Unless a comment says otherwise, these return UNW_ESUCCESS or one of the errors above. */
int unw_getcontext(unw_context_t *context);
int unw_init_local(unw_cursor_t *cursor, unw_context_t *context);
/** Returns 1 once in the caller, and 0 if there is no caller that has a table. */
int unw_step(unw_cursor_t *cursor);
/** Continues in the cursor's frame, and does not return. */
int unw_resume(unw_cursor_t *cursor);

int unw_get_reg(unw_cursor_t *cursor, unw_regnum_t number, unw_word_t *value);
int unw_set_reg(unw_cursor_t *cursor, unw_regnum_t number, unw_word_t value);
/** Of the floating-point registers, only d8 to d15 are followed from frame to frame. */
int unw_get_fpreg(unw_cursor_t *cursor, unw_regnum_t number, unw_fpreg_t *value);
int unw_set_fpreg(unw_cursor_t *cursor, unw_regnum_t number, unw_fpreg_t value);
const char *unw_regname(unw_cursor_t *cursor, unw_regnum_t number);

/* These two return 1 or 0. */
int unw_is_fpreg(unw_cursor_t *cursor, unw_regnum_t number);
int unw_is_signal_frame(unw_cursor_t *cursor);

int unw_get_proc_info(unw_cursor_t *cursor, unw_proc_info_t *info);
/** Knows the names that dladdr knows. */
int unw_get_proc_name(unw_cursor_t *cursor, char *name, size_t size, unw_word_t *offset);

#ifdef __arm__
/** Has no effect: each opcode says which format its registers were stored in. */
void unw_save_vfp_as_X(unw_cursor_t *cursor);
#endif

extern unw_addr_space_t unw_local_addr_space;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* Registers have their DWARF numbers. */
// clang-format off
#define UNW_RUN_8_(name) name##0, name##1, name##2, name##3, name##4, name##5, name##6, name##7
#define UNW_RUN_10_(name) UNW_RUN_8_(name), name##8, name##9
#define UNW_RUN_16_(name) UNW_RUN_10_(name), name##10, name##11, name##12, name##13, name##14, name##15
#define UNW_RUN_31_(name) UNW_RUN_10_(name), UNW_RUN_10_(name##1), UNW_RUN_10_(name##2), name##30

enum { UNW_REG_IP = -1, UNW_REG_SP = -2 };

enum {
	UNW_X86_64_RAX, UNW_X86_64_RDX, UNW_X86_64_RCX, UNW_X86_64_RBX, UNW_X86_64_RSI, UNW_X86_64_RDI,
	UNW_X86_64_RBP, UNW_X86_64_RSP, UNW_X86_64_R8, UNW_X86_64_R9, UNW_X86_64_R10, UNW_X86_64_R11,
	UNW_X86_64_R12, UNW_X86_64_R13, UNW_X86_64_R14, UNW_X86_64_R15, UNW_X86_64_RIP,
	UNW_RUN_16_(UNW_X86_64_XMM)
};

enum {
	UNW_RUN_31_(UNW_AARCH64_X), UNW_AARCH64_X31, UNW_AARCH64_PC,
	UNW_AARCH64_FP = 29, UNW_AARCH64_LR, UNW_AARCH64_SP, UNW_AARCH64_RA_SIGN_STATE = 34,
	UNW_AARCH64_BEFORE_V0_ = 63, UNW_RUN_31_(UNW_AARCH64_V), UNW_AARCH64_V31
};

enum {
	UNW_RUN_31_(UNW_ARM64_X), UNW_ARM64_X31, UNW_ARM64_PC,
	UNW_ARM64_FP = 29, UNW_ARM64_LR, UNW_ARM64_SP, UNW_ARM64_RA_SIGN_STATE = 34,
	UNW_ARM64_BEFORE_D0_ = 63, UNW_RUN_31_(UNW_ARM64_D), UNW_ARM64_D31
};

enum {
	UNW_RUN_16_(UNW_ARM_R),
	UNW_ARM_SP = 13, UNW_ARM_LR, UNW_ARM_IP, /* The instruction pointer, not r12. */
	UNW_ARM_BEFORE_D0_ = 255, UNW_RUN_31_(UNW_ARM_D), UNW_ARM_D31
};
// clang-format on

#endif
