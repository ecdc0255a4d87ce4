#include "runtime/arch/common.inc"

#define SLOT(number) (8 * (number))
#define SP SLOT(31) /* The pc follows. */
#define D8 SLOT(33)
#define RECORD 16 /* x29 and x30 */

/* These are hints, which older processors skip. */
#define BTI_C hint 34
#define PACIASP hint 25
#define AUTIASP hint 29

/* Says that this file keeps to branch target identification and signs return addresses. */
	.pushsection .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5
	.asciz "GNU"
	.long 0xc0000000, 4, 3, 0
	.popsection

	.macro pairs action, base, kind, at, first, second, rest:vararg
	\action \kind\first, \kind\second, [\base, \at]
	.ifnb \rest
	pairs \action, \base, \kind, (\at + 16), \rest
	.endif
	.endm

	.macro each_kept action, base
	pairs \action, \base, x, SLOT(19), 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	pairs \action, \base, d, D8, 8, 9, 10, 11, 12, 13, 14, 15
	.endm

	.macro each_scratch action, base
	pairs \action, \base, x, SLOT(2), 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	pairs \action, \base, x, SLOT(0), 0, 1
	.endm

/* x16 and x17 hold the caller's stack pointer and pc. */
	.macro capture cursor
	each_kept stp, \cursor
	stp x16, x17, [\cursor, SP]
	str xzr, [\cursor, CLEW_CURSOR_FLAGS_AT]
	.endm

	.macro entry name, function, argument
	public \name
	.cfi_startproc
	BTI_C
	mov x16, sp
	mov x17, x30
	PACIASP
	.cfi_negate_ra_state
	stp x29, x30, [sp, -RECORD]!
	.cfi_def_cfa_offset RECORD
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	sub sp, sp, CLEW_ENTRY_ROOM
	.cfi_adjust_cfa_offset CLEW_ENTRY_ROOM
	mov x30, x17
	capture sp
	add x29, sp, CLEW_ENTRY_ROOM
	mov \argument, sp
	bl \function
	add sp, sp, CLEW_ENTRY_ROOM
	.cfi_def_cfa_offset RECORD
	ldp x29, x30, [sp], RECORD
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	AUTIASP
	.cfi_negate_ra_state
	ret
	.cfi_endproc
	end \name
	.endm

	entry_points x1, x2, x3

	public unw_getcontext
	.cfi_startproc
	BTI_C
	each_scratch stp, x0
	stp x16, x17, [x0, SLOT(16)]
	str x18, [x0, SLOT(18)]
	mov x16, sp
	mov x17, x30
	capture x0
	mov w0, 0
	ret
	.cfi_endproc
	end unw_getcontext

/*
 * Nothing is read after the stack pointer moves, because a signal may then overwrite the cursor. It ends
 * in a return, which needs no BTI mark at its target. x18 belongs to the platform.
 * To a backtrace that interrupts it, its caller is the cursor's frame. It is marked as a signal frame
 * because that pc is no return address.
 */
	private clew_cursor_install
	.cfi_startproc
	.cfi_signal_frame
	.cfi_return_column x17
	.cfi_remember_state
	.cfi_def_cfa x0, 0
	.cfi_offset x17, SP + SLOT(1)
	.irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	.cfi_offset \n, SLOT(\n)
	.endr
	ldp x16, x17, [x0, SP]
	debugger_probe "8@0 8@x17"
	each_kept ldp, x0
	.cfi_restore_state
	.cfi_def_cfa x16, 0
	each_scratch ldp, x0
	mov sp, x16
	ret x17
	.cfi_endproc
	end clew_cursor_install

	private clew_system_call
	.cfi_startproc
	mov x8, x6
	svc 0
	ret
	.cfi_endproc
	end clew_system_call

	.arch_extension sve
	private clew_sve_granules
	.cfi_startproc
	cntd x0
	ret
	.cfi_endproc
	end clew_sve_granules
