/* Assembler macros for all three architectures. */
#include "runtime/arch/layout.h"

	.section .note.GNU-stack, "", %progbits
	.text

	.macro public name
	.balign 16
	.globl \name
	.type \name, %function
\name:
	.endm

	.macro private name
	.hidden \name
	public \name
	.endm

	.macro end name
	.size \name, . - \name
	.endm

/* The SystemTap probe by which gdb's "next" and "finish" follow an exception to its landing pad. */
	.macro debugger_probe arguments
.Lprobe:
	nop
	.pushsection .note.stapsdt, "", %note
	.balign 4
	.long 8, 2f - 1f, 3
	.asciz "stapsdt"
1:	.dc.a .Lprobe, _.stapsdt.base, 0
	.asciz "libgcc", "unwind", "\arguments"
2:	.balign 4
	.popsection
	.pushsection .stapsdt.base, "aG", %progbits, .stapsdt.base, comdat
	.weak _.stapsdt.base
	.hidden _.stapsdt.base
_.stapsdt.base:
	.space 1
	.popsection
	.endm

/* Each entry point calls its C function with its own arguments, and then the caller's registers. */
	.macro entry_points second, third, fourth
	entry _Unwind_RaiseException, clew_enter_raise, \second
	entry _Unwind_Resume, clew_enter_resume, \second
	entry _Unwind_Resume_or_Rethrow, clew_enter_rethrow, \second
	entry _Unwind_ForcedUnwind, clew_enter_forced_unwind, \fourth
	entry _Unwind_Backtrace, clew_enter_trace, \third
	entry backtrace, clew_enter_libc_backtrace, \third
	entry __backtrace, clew_enter_libc_backtrace, \third
	entry clew_backtrace, clew_enter_backtrace, \fourth
	entry clew_print_backtrace, clew_enter_print, \third
	.endm
