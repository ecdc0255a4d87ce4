#include "runtime/arch/common.inc"

#define SLOT(number) (8 * (number))
#define SP SLOT(7)
#define PC SLOT(16)

/* These run a macro on each register and its slot. */
	.macro each_kept action, base
	\action %rbx, SLOT(3)(\base)
	\action %rbp, SLOT(6)(\base)
	.irp n, 12, 13, 14, 15
	\action %r\n, SLOT(\n)(\base)
	.endr
	.endm

	.macro each_scratch action, base
	\action %rax, SLOT(0)(\base)
	\action %rdx, SLOT(1)(\base)
	\action %rcx, SLOT(2)(\base)
	\action %rsi, SLOT(4)(\base)
	.irp n, 8, 9
	\action %r\n, SLOT(\n)(\base)
	.endr
	\action %rdi, SLOT(5)(\base)
	.endm

	.macro store register, place:vararg
	mov \register, \place
	.endm

	.macro load register, place:vararg
	mov \place, \register
	.endm

/* The return address is `depth` bytes above the stack pointer. */
	.macro capture cursor, depth
	each_kept store, \cursor
	lea \depth + 8(%rsp), %rax
	mov %rax, SP(\cursor)
	mov \depth(%rsp), %rax
	mov %rax, PC(\cursor)
	movq $0, CLEW_CURSOR_FLAGS_AT(\cursor)
	.endm

	.macro entry name, function, argument
	public \name
	.cfi_startproc
	sub $CLEW_ENTRY_ROOM, %rsp
	.cfi_adjust_cfa_offset CLEW_ENTRY_ROOM
	capture %rsp, CLEW_ENTRY_ROOM
	mov %rsp, \argument
	call \function
	add $CLEW_ENTRY_ROOM, %rsp
	.cfi_adjust_cfa_offset -CLEW_ENTRY_ROOM
	ret
	.cfi_endproc
	end \name
	.endm

	entry_points %rsi, %rdx, %rcx

	public unw_getcontext
	.cfi_startproc
	each_scratch store, %rdi
	mov %r10, SLOT(10)(%rdi)
	mov %r11, SLOT(11)(%rdi)
	capture %rdi, 0
	xor %eax, %eax
	ret
	.cfi_endproc
	end unw_getcontext

/*
 * Nothing is read after the stack pointer moves, because a signal may then overwrite the cursor.
 * To a backtrace that interrupts it, its caller is the cursor's frame. It is marked as a signal frame
 * because that pc is no return address.
 */
	private clew_cursor_install
	.cfi_startproc
	.cfi_signal_frame
	.cfi_remember_state
	.cfi_def_cfa %rdi, 0
	.cfi_offset %rsp, SP
	.cfi_offset %rip, PC
	.cfi_offset %rbx, SLOT(3)
	.cfi_offset %rbp, SLOT(6)
	.irp n, 12, 13, 14, 15
	.cfi_offset %r\n, SLOT(\n)
	.endr
	mov PC(%rdi), %r11
	debugger_probe "8@$0 8@%r11"
	mov SP(%rdi), %r10
	each_kept load, %rdi
	.cfi_restore_state
	.cfi_def_cfa %r10, 0
	.cfi_register %rip, %r11
	each_scratch load, %rdi
	mov %r10, %rsp
	jmp *%r11
	.cfi_endproc
	end clew_cursor_install

	private clew_system_call
	.cfi_startproc
	mov 8(%rsp), %rax
	mov %rcx, %r10
	syscall
	ret
	.cfi_endproc
	end clew_system_call
