/* Functions with the table entries that compilers rarely or never write. Each calls its argument. */
	.syntax unified
	.fpu vfpv3
	.section .note.GNU-stack, "", %progbits
	.text

	.macro function name, set=arm
	.\set
	.balign 4
	.globl \name
	.type \name, %function
\name:
	.fnstart
	.endm

	.macro spoil registers:vararg
	.irp register, \registers
	mov \register, #0
	.endr
	.endm

	.macro spoil_vfp registers:vararg
	.irp register, \registers
	vmov.f64 \register, #1.0
	.endr
	.endm

/* keeps_registers(callback, argument) gives 1 if the call leaves r4 to r11 and d8 to d15 as they were. */
	function keeps_registers
	push {r3-r11, lr}
	.save {r3-r11, lr}
	vpush {d8-d15}
	.vsave {d8-d15}
	.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	mov r\n, #\n
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov.f64 d\n, #\n\().0
	.endr
	mov r2, r0
	mov r0, r1
	blx r2
	.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	cmp r\n, #\n
	movne r0, #0
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov.f64 d0, #\n\().0
	vcmp.f64 d0, d\n
	vmrs APSR_nzcv, fpscr
	movne r0, #0
	.endr
	vpop {d8-d15}
	pop {r3-r11, pc}
	.fnend

	function scattered_pops, thumb
	push {r0-r3}
	.save {r0-r3}
	push {r5, r8, r11, lr}
	.save {r5, r8, r11, lr}
	sub sp, #4096
	.pad #4096
	spoil r5, r8, r11
	blx r0
	.fnend

	function vfp_in_every_form
	push {r4, lr}
	.save {r4, lr}
	fstmdbx sp!, {d8-d9}
	.unwind_raw 20, 0xb9
	fstmdbx sp!, {d11-d12}
	.unwind_raw 20, 0xb3, 0xb1
	vpush {d16-d17}
	.unwind_raw 16, 0xc8, 0x01
	vpush {d6-d10}
	.unwind_raw 40, 0xc9, 0x64
	vpush {d13-d15}
	.vsave {d13-d15}
	spoil_vfp d8, d9, d10, d11, d12, d13, d14, d15
	blx r0
	.fnend

	function frame_pointer_r11
	push {r4, r10, r11, lr}
	.save {r4, r10, r11, lr}
	add r11, sp, #12
	.setfp r11, sp, #12
	sub sp, #200
	spoil r4, r10
	blx r0
	.fnend

/* vsp comes back from the stack, and more is popped after that. */
	function realigned
	push {r4, r5}
	.save {r4, r5}
	mov r4, sp
	.unwind_raw 0, 0x94
	bic r5, r4, #63
	mov sp, r5
	push {r4, lr}
	.save {r4, lr}
	spoil r4, r5
	blx r0
	.fnend

	function pops_sp_and_pc
	mov r12, sp
	sub sp, #52
	stm sp, {r6, r12, lr}
	.unwind_raw 0, 0x8a, 0x04
	spoil r6
	sub sp, #4
	.pad #4
	blx r0
	.fnend

	function refuses
	push {r4, lr}
	.unwind_raw 0, 0x80, 0x00
	blx r0
	.fnend

	function cannot_unwind
	.cantunwind
	push {r4, lr}
	blx r0
	.fnend

/* The kinds of descriptor, which are the low bits of a scope's length and offset. */
	.equ CLEANUP, 0
	.equ CATCH, 1
	.equ SPECIFICATION, 2

/* Calls r0, and returns 0. At `\name\()_catch` it returns the int that it has caught. */
	.macro guarded name, routine
	function \name
	.personalityindex \routine
	push {r4, lr}
	.save {r4, lr}
	blx r0
	mov r0, #0
	pop {r4, pc}
\name\()_cleanup:
	bl note_cleanup
	bl __cxa_end_cleanup
\name\()_catch:
	bl __cxa_begin_catch
	ldr r4, [r0]
	bl __cxa_end_catch
	mov r0, r4
	pop {r4, pc}
	.handlerdata
	.endm

	.macro scope unit, kind, offset=4, length=8
	.\unit \length + (\kind & 1), \offset + (\kind >> 1)
	.endm

	.macro pad label
	.reloc ., R_ARM_PREL31, \label
	.word 0
	.endm

	.irp routine, 0, 1, 2
	guarded catches_int_\routine, \routine
	.if \routine == 2
	.macro here kind, rest:vararg
	scope word, \kind, \rest
	.endm
	.else
	.macro here kind, rest:vararg
	scope short, \kind, \rest
	.endm
	.endif
	here CATCH, 16, 8 /* Not around the call. */
	pad catches_int_\routine\()_cleanup
	.word -1
	here CLEANUP
	pad catches_int_\routine\()_cleanup
	here CATCH
	pad catches_int_\routine\()_catch
	.word _ZTIi(TARGET2)
	.word 0
	.purgem here
	.fnend
	.endr

	guarded catches_all, 1
	scope short, CATCH
	pad catches_all_catch
	.word -1, 0
	.fnend

	guarded allows_only_char, 1
	scope short, SPECIFICATION
	.word 1, _ZTIc(TARGET2), 0
	.fnend

	guarded must_not_throw, 1
	scope short, CATCH
	.word 0, -2, 0
	.fnend

/* Its routine unwinds it through _Unwind_VRS_Pop, whatever the opcodes say. */
	function has_own_routine
	.personality own_routine
	.unwind_raw 0, 0x80, 0x00
	push {r6, lr}
	vpush {d9-d10}
	spoil r6
	spoil_vfp d9, d10
	blx r0
	.fnend
