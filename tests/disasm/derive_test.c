#include "disasm/derive.h"

#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "testing.h"

enum {
	CODE = 0x1000,
	RCX = 2,
	RSP = CLEW_X86_64_RSP,
	RBP = CLEW_X86_64_RBP,
	/* In place of a slot. */
	ROOT = 100,
	EXPRESSION,
	TRY_RECORD,
	NOTHING,
};

enum {
	NAMED = 1,
	RETURN = 2,
	GENERATED = 4,
	ENTRY = 8,
	THUMB = 16,
	IN_CHILD = 32, /**< The row must say is_root_in_child. */
};

#define TEXT(text) (const uint8_t *)(text), sizeof(text) - 1
/** The code before the place, and from it on. */
#define AROUND(before, after) { TEXT(before after) }, sizeof(before) - 1

struct example {
	const char *name;
	struct clew_bytes code;
	size_t at;
	unsigned flags, slot;
	int offset;
};

static enum clew_outcome derive(struct clew_deriver *deriver, struct clew_bytes code, size_t at,
				unsigned flags, struct clew_row *ret)
{
	struct clew_function_code function = {
		.code = { CODE, code },
		.start = CODE,
		.size = flags & NAMED ? code.size : 0,
		.entry = flags & ENTRY ? CODE : 0,
		.is_generated = flags & GENERATED,
	};
	struct clew_place place = { .pc = CODE + at, .is_return = flags & RETURN, .is_thumb = flags & THUMB };
	return clew_derive_row(deriver, &function, place, ret);
}

static void check(const struct clew_arch *arch, const struct example *examples, size_t count)
{
	for (const struct example *e = examples; e < examples + count; e++) {
		struct clew_deriver *deriver = clew_deriver_create(arch);
		struct clew_row row = { 0 };
		enum clew_outcome outcome = derive(deriver, e->code, e->at, e->flags, &row);
		// The second answer is the one that it remembers.
		row = (struct clew_row){ 0 };
		assert_int_equal(derive(deriver, e->code, e->at, e->flags, &row), outcome);
		clew_deriver_destroy(deriver);
		unsigned slot = outcome == CLEW_NOT_COVERED ? TRY_RECORD
				: outcome != CLEW_OK	    ? NOTHING
				: clew_row_is_root(&row)    ? ROOT
				: row.cfa_expression	    ? EXPRESSION
							    : row.cfa_slot;
		if (slot != e->slot || (slot < ROOT && row.cfa_offset != e->offset) ||
		    row.is_root_in_child != !!(e->flags & IN_CHILD))
			fail_msg("%s: got %u + %d", e->name, slot, row.cfa_offset);
	}
}

#define PUSH_RBX "\x53"
#define POP_RBX "\x5b"
#define PUSH_RAX "\x50"
#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define SET_RBP "\x48\x89\xe5"
#define SUB_32 "\x48\x83\xec\x20"
#define ADD_8 "\x48\x83\xc4\x08"
#define ADD_32 "\x48\x83\xc4\x20"
#define CALL_RAX "\xff\xd0"
#define JUMP_RAX "\xff\xe0"
#define LEAVE "\xc9"
#define RET "\xc3"
#define SPIN "\xeb\xfe"
#define CLONE "\xb0\x38\x0f\x05"
#define TEST_AND_SKIP "\x85\xc0\x75\x04" // test %eax, %eax; jnz over the child
#define CHILD "\x5f" CALL_RAX "\xf4"

TEST(x86_64_functions)
{
	static const struct example examples[] = {
		{ "a body", AROUND(PUSH_RBX SUB_32, ADD_32 POP_RBX RET), 0, RSP, 48 },
		{ "a prologue", AROUND(PUSH_RBX, SUB_32 CALL_RAX ADD_32 POP_RBX RET), 0, RSP, 16 },
		{ "a cold part with a symbol", AROUND("", ADD_32 POP_RBX RET), NAMED, RSP, 48 },
		{ "no return", AROUND(PUSH_RBX SUB_32 CALL_RAX, SPIN), RETURN, RSP, 48 },
		{ "a call before the next function", AROUND(PUSH_RBX CALL_RAX, PUSH_RBX POP_RBX RET), RETURN,
		  RSP, 16 },
		{ "alloca", AROUND(PUSH_RBP SET_RBP "\x48\x29\xc4", LEAVE RET), 0, RBP, 16 },
		// mov %rsp, %rax; and $-64, %rsp; push %rax; then mov (%rsp), %rsp
		{ "a saved stack pointer",
		  AROUND("\x48\x89\xe0\x48\x83\xe4\xc0" PUSH_RAX, "\x48\x8b\x24\x24" RET), 0, EXPRESSION, 0 },
		// mov %rsp, %rcx; and $-16, %rsp; call the last ret; then mov %rcx, %rsp
		{ "a private convention, as in x264",
		  AROUND("\x48\x89\xe1\x48\x83\xe4\xf0\xe8\x04\0\0\0", "\x48\x89\xcc" RET RET), RETURN, RCX,
		  8 },
		{ "a tail call", AROUND(PUSH_RBX, POP_RBX JUMP_RAX), 0, RSP, 16 },
		// test %rax, %rax; jle past the next; sub %r10, %rsp
		{ "a tail call with more arguments, as in V8",
		  AROUND("\x48\x85\xc0\x7e\x03\x4c\x29\xd4", JUMP_RAX), NAMED, RSP, 8 },
		{ "a jump table", AROUND(PUSH_RBX, "\x48\x01\xd0" JUMP_RAX POP_RBX RET), 0, RSP, 16 },
		{ "a case that never returns", AROUND(PUSH_RBX "\x48\x01\xd0" JUMP_RAX POP_RBX RET, SPIN),
		  NAMED, RSP, 16 },
		{ "the head of a PLT", AROUND("\xff\x35\0\0\0\0", "\xff\x25\0\0\0\0"), 0, RSP, 24 },
		{ "a callee pops the arguments, as in V8",
		  AROUND(PUSH_RBP SET_RBP, PUSH_RAX PUSH_RAX CALL_RAX POP_RBP RET), NAMED, RBP, 16 },
		{ "the same, stripped", AROUND(PUSH_RBP SET_RBP PUSH_RAX PUSH_RAX CALL_RAX, POP_RBP RET),
		  RETURN, RBP, 16 },
		{ "nothing to go by", AROUND("\x06", SPIN), 0, NOTHING, 0 },
	};
	check(&clew_arch_x86_64, examples, CLEW_COUNT(examples));
}

TEST(x86_64_roots)
{
	static const struct example examples[] = {
		{ "the entry point", AROUND("\x31\xed" CALL_RAX, "\xf4"), ENTRY | RETURN, ROOT, 0 },
		{ "a library's first function", AROUND(PUSH_RBX, POP_RBX RET), ENTRY, RSP, 16 },
		{ "after clone", AROUND(CLONE, TEST_AND_SKIP CHILD RET), IN_CHILD, RSP, 8 },
		{ "clone's child", AROUND(CLONE TEST_AND_SKIP, CHILD RET), 0, ROOT, 0 },
		{ "clone's parent", AROUND(CLONE TEST_AND_SKIP CHILD, RET), 0, RSP, 8 },
		{ "fork's child", AROUND(CLONE TEST_AND_SKIP, "\x90\x90\x90\x90" RET), 0, RSP, 8 },
	};
	check(&clew_arch_x86_64, examples, CLEW_COUNT(examples));
}

TEST(generated_code)
{
	static const struct example examples[] = {
		{ "the entry", AROUND("", PUSH_RBP SET_RBP CALL_RAX), GENERATED, RSP, 8 },
		{ "a prologue", AROUND("", SET_RBP CALL_RAX), GENERATED, RSP, 16 },
		{ "a body", AROUND("", CALL_RAX POP_RBP RET), GENERATED, TRY_RECORD, 0 },
		{ "a return to an epilogue", AROUND("", ADD_32 POP_RBP RET), GENERATED | RETURN, TRY_RECORD,
		  0 },
		{ "the last instruction", AROUND("", RET), GENERATED, RSP, 8 },
		{ "calls, and no record", AROUND("", CALL_RAX CALL_RAX ADD_8 RET), GENERATED, RSP, 16 },
		{ "a return there", AROUND("", CALL_RAX ADD_8 RET), GENERATED | RETURN, RSP, 16 },
		{ "the frame pointer as any register", AROUND("", CALL_RAX POP_RBP POP_RBX POP_RBX RET),
		  GENERATED, RSP, 32 },
		{ "a leaf after a call that never returns", AROUND("", CALL_RAX RET), GENERATED, TRY_RECORD,
		  0 },
		{ "a prologue after one", AROUND("", CALL_RAX PUSH_RBP SET_RBP), GENERATED, TRY_RECORD, 0 },
		{ "a trampoline with no record", AROUND("", ADD_32 RET), GENERATED | RETURN, RSP, 40 },
	};
	check(&clew_arch_x86_64, examples, CLEW_COUNT(examples));
}

TEST(other_architectures)
{
	// call to the next instruction; pop %eax
	static const struct example x86 = { "i386", AROUND(PUSH_RBX, "\xe8\0\0\0\0\x58" POP_RBX RET), 0,
					    CLEW_X86_ESP, 8 };
	check(&clew_arch_x86, &x86, 1);
	// mov x12, #0x2000; add sp, sp, x12; retaa
	static const struct example aarch64 = {
		"AArch64", AROUND("", "\x0c\x00\x84\xd2\xff\x63\x2c\x8b\xff\x0b\x5f\xd6"), 0, CLEW_AARCH64_SP,
		0x2000
	};
	check(&clew_arch_aarch64, &aarch64, 1);
	static const struct example arm[] = {
		// vpop {d8}; pop {r4, pc}
		{ "ARM", AROUND("", "\x02\x8b\xbd\xec\x10\x80\xbd\xe8"), 0, CLEW_ARM_SP, 16 },
		// itt eq; addeq sp, #8; popeq {r4, pc}; add sp, #8; pop {r4, pc}
		{ "a conditional epilogue", AROUND("", "\x04\xbf\x02\xb0\x10\xbd\x02\xb0\x10\xbd"), THUMB,
		  CLEW_ARM_SP, 16 },
	};
	check(&clew_arch_arm, arm, CLEW_COUNT(arm));
}

#define T_PUSH "\x10\xb5" // {r4, lr}
#define T_POP "\x10\xbd"  // {r4, pc}
#define T_CALL "\x98\x47" // blx r3
#define T_NOP "\x00\xbf"
#define T_TRAP "\x00\xde"
#define FILLER "\x01\0\0\0\x01\0\0\0" // Like literals, which say little of the set.
#define T_ADD_8 "\x02\xb0"

TEST(thumb_functions)
{
	static const struct example examples[] = {
		// cmp r0, #1; bhi to the trap; then tbb [pc, r0]
		{ "only the second case returns",
		  AROUND("\x01\x28\x02\xd8", "\xdf\xe8\x00\xf0\x01\x02" T_TRAP T_ADD_8 T_POP), THUMB,
		  CLEW_ARM_SP, 16 },
		// ldr.w r0, [lr, r0, lsl #2]; add lr, r0; then bx lr and one offset
		{ "a switch through lr", AROUND("\x5e\xf8\x20\x00\x86\x44", "\x70\x47\x05\0\0\0" T_POP),
		  THUMB, CLEW_ARM_SP, 8 },
		// orr r3, r3, #1; then bx r3
		{ "a computed goto", AROUND("\x43\xf0\x01\x03", "\x18\x47" T_ADD_8 T_POP), THUMB, CLEW_ARM_SP,
		  16 },
		// ldr r0, [pc, #4]. The literal reads as add sp, #8.
		{ "literals after a call", AROUND(T_PUSH "\x01\x48" T_NOP T_CALL, T_ADD_8 "\0\0" T_POP),
		  THUMB | RETURN, CLEW_ARM_SP, 8 },
		// it eq; ldreq sp, [sp, #76]; bne back
		{ "a loop whose last round restores the stack pointer",
		  AROUND("", "\x08\xbf\xdd\xf8\x4c\xd0\xfb\xd1" T_POP), THUMB, EXPRESSION, 0 },
		// add sp, sp, #0; bx lr.
		{ "ARM code that no symbol marks", AROUND("", "\x00\xd0\x8d\xe2\x1e\xff\x2f\xe1"), 0,
		  CLEW_ARM_SP, 0 },
		// As ARM code, this is popeq {r4, pc}. As Thumb code, it runs on to a pop of three words.
		{ "code that returns in both sets", AROUND("", "\x10\x80\xbd\x08" FILLER "\x30\xbd"), 0,
		  NOTHING, 0 },
	};
	check(&clew_arch_arm, examples, CLEW_COUNT(examples));
}

TEST(random_bytes_neither_crash_nor_hang)
{
	enum {
		SIZE = 512
	};
	const struct clew_arch *all[] = { &clew_arch_x86_64, &clew_arch_x86, &clew_arch_aarch64,
					  &clew_arch_arm };
	unsigned rows = 0;
	for (uint64_t round = 0, seed = 1; round < 20000; round++) {
		CLEW_AUTO(free) uint64_t *words = malloc(SIZE);
		for (size_t i = 0; i < SIZE / sizeof(*words); i++)
			words[i] = next_random(&seed);
		struct clew_deriver *deriver = clew_deriver_create(all[round % CLEW_COUNT(all)]);
		struct clew_row row;
		rows += derive(deriver, (struct clew_bytes){ (const uint8_t *)words, SIZE },
			       next_random(&seed) % SIZE & ~3U, next_random(&seed) % IN_CHILD,
			       &row) == CLEW_OK;
		clew_deriver_destroy(deriver);
	}
	assert_true(rows > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_64_functions), cmocka_unit_test(x86_64_roots),
		cmocka_unit_test(generated_code),   cmocka_unit_test(other_architectures),
		cmocka_unit_test(thumb_functions),  cmocka_unit_test(random_bytes_neither_crash_nor_hang),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
