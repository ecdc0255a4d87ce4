# With no sizes and no tables, and stripped: only the instructions say where `exported` ends.
	.text
	.globl exported
	.type exported, @function
exported:
	mov %rdi, %rax
1:	dec %rax
	jnz 1b
	sub $8, %rsp
	call hidden
	add $8, %rsp
	ret

hidden:
	dec %rdi
	jnz hidden
	ret

	.section .note.GNU-stack, "", @progbits
