#include "runtime/arch/common.inc"

#define SLOT(number) (4 * (number))
#define SP SLOT(13)
#define LR SLOT(14)
#define PC SLOT(15)
#define D8 SLOT(16)

	.syntax unified
	.arm
	.fpu vfpv3
	/* Only clew_vfp_get and clew_vfp_set name d16 to d31, so do not demand them of every processor. */
	.eabi_attribute Tag_FP_arch, 4

/* r12 holds the caller's stack pointer. */
	.macro capture cursor
	str r12, [\cursor, #SP]
	stm \cursor, {r0-r12}
	str lr, [\cursor, #LR]
	str lr, [\cursor, #PC]
	add r12, \cursor, #D8
	vstm r12, {d8-d15}
	mov r12, #0
	str r12, [\cursor, #CLEW_CURSOR_FLAGS_AT]
	.endm

	.macro entry name, function, argument
	public \name
	.fnstart
	mov r12, sp
	push {r4, lr}
	.save {r4, lr}
	sub sp, #CLEW_ENTRY_ROOM
	.pad #CLEW_ENTRY_ROOM
	capture sp
	mov \argument, sp
	bl \function
	add sp, #CLEW_ENTRY_ROOM
	pop {r4, pc}
	.fnend
	end \name
	.endm

	entry_points r1, r2, r3

	public unw_getcontext
	.fnstart
	mov r12, sp
	capture r0
	mov r0, #0
	bx lr
	.fnend
	end unw_getcontext

/* The pc travels on the new stack, because a signal may overwrite the cursor once the stack pointer moves. */
	private clew_cursor_install
	.fnstart
	.cantunwind
	ldr r1, [r0, #PC]
	debugger_probe "4@#0 4@r1"
	add r12, r0, #D8
	vldm r12, {d8-d15}
	ldr r12, [r0, #SP]
	ldr lr, [r0, #LR]
	str r1, [r12, #-4]!
	ldm r0, {r0-r11}
	mov sp, r12
	pop {pc}
	.fnend
	end clew_cursor_install

	private clew_call_with_vfp
	.fnstart
	push {r4, lr}
	.save {r4, lr}
	vpush {d8-d15}
	.vsave {d8-d15}
	ldr r4, [sp, #72] /* The fifth argument, above the ten saved registers. */
	vldm r4, {d8-d15}
	blx r3
	vstm r4, {d8-d15}
	vpop {d8-d15}
	pop {r4, pc}
	.fnend
	end clew_call_with_vfp

/* A table of two instructions for each of d0 to d31. The pc reads two instructions ahead. */
	.macro vfp_table name, action
	private \name
	.fnstart
	add pc, pc, r0, lsl #3
	nop
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\action d\n, [r1]
	bx lr
	.endr
	.fnend
	end \name
	.endm

	vfp_table clew_vfp_get, vstr
	vfp_table clew_vfp_set, vldr

	private clew_system_call
	.fnstart
	mov r12, sp
	push {r4, r5, r7, lr}
	.save {r4, r5, r7, lr}
	ldm r12, {r4, r5, r7}
	svc #0
	pop {r4, r5, r7, pc}
	.fnend
	end clew_system_call
