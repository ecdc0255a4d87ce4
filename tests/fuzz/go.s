# Go 1.20's tables for two functions, one with an inlined call. Go's own programs are too large to mutate.
	.text
	.globl start
start:	sub $24, %rsp
	call mcall
	add $24, %rsp
	ret
mcall:	.fill 16, 1, 0x90
end:

	.section .gopclntab, "a"
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8	# The sizes of an instruction and of a word.
	.quad 2, 1, 0		# Functions, files, and a start that is left to the module.
	.quad names - table, units - table, files - table, values - table, index - table
names:	.asciz "main.main"
1:	.asciz "runtime.mcall"
2:	.asciz "main.inlined"
units:	.long 0
files:	.asciz "main.go"
# Pairs of a zigzag change and a length.
values:	.byte 0
sizes:	.byte 2, 4, 48, 9, 47, 1, 0
file:	.byte 2, 16, 0
lines:	.byte 20, 4, 2, 12, 0
calls:	.byte 0, 4, 2, 5, 1, 5, 0
index:	.long 0, first - index, mcall - start, second - index, end - start
first:	.long 0, 0, 0, 0, sizes - values, file - values, lines - values, 3, 0, 1
	.byte 0, 0, 0, 4	# Kind, flags, padding, and how many pieces of function data.
	.long 0, 0, calls - values, -1, -1, -1, 0
second:	.long mcall - start, 1b - names, 0, 0, sizes - values, file - values, lines - values, 0, 0, 1
	.byte 0, 2, 0, 0
tree:	.long 0, 2b - names, 0, 1

	.section .noptrdata, "aw"
	.quad table, names
	.fill 20, 8, 0
	.quad start
	.fill 17, 8, 0
	.quad tree
