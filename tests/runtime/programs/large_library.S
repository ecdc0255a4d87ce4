/* FUNCTIONS functions that call their argument. Neighbours differ, so each has an index entry of its own. */
	.syntax unified
	.arm
	.section .note.GNU-stack, "", %progbits
	.text
	.globl functions
	.type functions, %function
functions:
	.set pad, 0
	.rept FUNCTIONS
	.set pad, pad % 56 + 8
	.fnstart
	push {r4, lr}
	.save {r4, lr}
	sub sp, #pad
	.pad #pad
	blx r0
	udf #0
	.fnend
	.endr
