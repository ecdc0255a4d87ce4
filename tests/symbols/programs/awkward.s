# Symbols as assembly leaves them. Each part is 16 bytes long.
	.text
	.globl sizeless, outer, __outer, after_gap
	.weak weak_name
sizeless:
	.skip 16
	.type hidden, @function
hidden:
	.skip 16
	.size hidden, 16

	.type outer, @function
	.type __outer, @function
	.type o, @function
__outer:
outer:
o:
	.skip 16
label_in_outer:
	.skip 16
	.type nested, @function
nested:
	.skip 16
	.size nested, 16
	.skip 16
	.size outer, . - outer
	.size __outer, . - outer
	.size o, . - outer

	.skip 16
	.type after_gap, @function
after_gap:
weak_name:
	.skip 16
	.size after_gap, 16
	.size weak_name, 16
