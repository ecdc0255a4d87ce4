#include "unwind/walk.h"

#include "made_up.h"

/* What kind of function an address is in. Each has a call that ends at RETURN, and none at NO_CALL. */
enum {
	ROOT = 0x100000,
	PLAIN = ROOT + 0x40,   /**< A frame of two words: the frame pointer and the return address. */
	FRAMED = PLAIN + 0x40, /**< The same, found through the frame pointer. */
	BY_REGISTER =
		FRAMED + 0x40, /**< The same, found through a register that only PLAIN's row restores. */
	UNCOVERED = BY_REGISTER + 0x40,
	MALFORMED = UNCOVERED + 0x40,
	STUCK = MALFORMED + 0x40, /**< Its caller's stack pointer is its own. */
	SIGNAL = STUCK + 0x40,	  /**< Has the interrupted stack pointer and pc on the stack. */
	CLONE = SIGNAL + 0x40,
	LEAF = CLONE + 0x40, /**< Its return address stays in a register. */
	CODE_END = LEAF + 0x40,
	RETURN = 0x10,
	NO_CALL = 0x30,
	SPARE = 3,
	STACK = 0x7000000,
	WORDS = 16,
};

static const struct clew_arch *arch;
static uint8_t code[CODE_END - ROOT];

static enum clew_outcome find_row(void *context CLEW_UNUSED, struct clew_place place,
				  struct clew_code *notes CLEW_UNUSED, struct clew_row *ret)
{
	uint64_t function = clew_place_address(place) & ~UINT64_C(0x3f);
	int word = arch->word_size;
	if (function < ROOT || function >= CODE_END)
		return CLEW_UNMAPPED;
	clew_row_start(ret, arch, arch->pc);
	ret->cfa_slot = function == FRAMED ? arch->fp : function == BY_REGISTER ? SPARE : arch->sp;
	ret->cfa_offset = function == STUCK ? 0 : 2 * word;
	ret->is_signal_frame = function == SIGNAL;
	ret->is_root_in_child = function == CLONE;
	clew_row_set(ret, arch->pc, function == ROOT ? CLEW_RULE_UNDEFINED : CLEW_RULE_SAVED, -word);
	clew_row_set(ret, function == SIGNAL ? arch->sp : arch->fp, CLEW_RULE_SAVED, -2 * word);
	if (function == LEAF)
		ret->return_slot = CLEW_RESULT_SLOT;
	if (function == PLAIN)
		clew_row_set(ret, SPARE, CLEW_RULE_SAVED, -2 * word);
	return function == UNCOVERED ? CLEW_NOT_COVERED : function == MALFORMED ? CLEW_MALFORMED : CLEW_OK;
}

static struct clew_window find_code(void *context CLEW_UNUSED, uint64_t address CLEW_UNUSED)
{
	return (struct clew_window){ ROOT, { code, sizeof(code) } };
}

static void choose(const struct clew_arch *chosen)
{
	arch = chosen;
	const char *call = arch == &clew_arch_arm	? "\0\x01\0\0\xeb"
			   : arch == &clew_arch_aarch64 ? "\0\x01\0\0\x94"
							: "\xe8\x01\0\0\0";
	for (size_t at = RETURN; at < sizeof(code); at += 0x40)
		memcpy(code + at - 5, call, 5);
}

/** A number below WORDS stands for the address of that word of the stack. The frame pointer is at word 2. */
struct scene {
	const char *name;
	uint64_t pc, stack[WORDS];
	enum clew_verdict verdict;
	size_t frames;
	size_t copied_words; /**< 0 if the copy reaches the top. */
	uint64_t result, code_end;
};

static void play(const struct scene *scene)
{
	CLEW_AUTO(vector) clew_buffer stack = { 0 };
	for (size_t i = 0; i < (scene->copied_words ? scene->copied_words : WORDS); i++) {
		uint64_t word = scene->stack[i];
		put_number(&stack, word < WORDS ? STACK + word * arch->word_size : word, arch->word_size);
	}
	struct clew_stack_copy copy = { &(struct clew_window){ STACK, bytes_of(&stack) }, 1,
					!scene->copied_words };
	struct clew_registers registers = { 0 };
	clew_register_set(&registers, arch->pc, scene->pc);
	clew_register_set(&registers, arch->sp, STACK);
	clew_register_set(&registers, arch->fp, STACK + 2U * arch->word_size);
	clew_register_set(&registers, CLEW_RESULT_SLOT, scene->result);
	struct clew_cache_entry entries[1024] = { 0 };
	struct clew_space space = { arch,      { entries, CLEW_COUNT(entries) - 1, 1 },
				    NULL,      find_row,
				    find_code, .code_end = scene->code_end };
	// The second walk takes its steps from the cache.
	for (int round = 0; round < 2; round++) {
		struct clew_walk_frame frames[WORDS];
		struct clew_walk walk = { .frames = frames, .capacity = WORDS };
		struct clew_memory memory = clew_stack_copy_memory(&copy);
		enum clew_verdict verdict = clew_walk(&space, &registers, false, &memory, &walk);
		if (verdict != scene->verdict || walk.count != scene->frames)
			fail_msg("%s, machine %d, walk %d: %zu frames, %s", scene->name, arch->machine, round,
				 walk.count, clew_verdict_words(verdict));
	}
}

static void play_on(size_t architectures, const struct scene *scenes, size_t count)
{
	const struct clew_arch *all[] = { &clew_arch_x86_64, &clew_arch_x86, &clew_arch_aarch64,
					  &clew_arch_arm };
	for (size_t i = 0; i < architectures * count; i++) {
		choose(all[i / count]);
		play(&scenes[i % count]);
	}
}

TEST(each_verdict_comes_when_it_is_due)
{
	static const struct scene scenes[] = {
		{ "whole",
		  PLAIN,
		  { 4, FRAMED + RETURN, 0, 0, 0, ROOT + RETURN },
		  CLEW_VERDICT_ROOT,
		  .frames = 3 },
		{ "a call ends the root", PLAIN, { 0, PLAIN }, CLEW_VERDICT_ROOT, .frames = 2 },
		{ "a replayed register",
		  PLAIN,
		  { 0, PLAIN + RETURN, 6, BY_REGISTER + RETURN, 0, 0, 0, ROOT + RETURN },
		  CLEW_VERDICT_ROOT,
		  .frames = 4 },
		{ "cut",
		  PLAIN,
		  { 0, PLAIN + RETURN },
		  CLEW_VERDICT_STACK_CUT,
		  .frames = 2,
		  .copied_words = 2 },
		{ "a wild pc", CODE_END, { 0 }, CLEW_VERDICT_UNKNOWN_CODE, .frames = 1 },
		{ "a wild return address", PLAIN, { 0, 0x41414140 }, CLEW_VERDICT_UNKNOWN_CODE, .frames = 1 },
		{ "a malformed table",
		  PLAIN,
		  { 0, MALFORMED + RETURN },
		  CLEW_VERDICT_BAD_FRAME,
		  .frames = 2 },
		{ "no progress", PLAIN, { 0, STUCK + RETURN }, CLEW_VERDICT_BAD_FRAME, .frames = 2 },
		{ "a loop of frames",
		  FRAMED,
		  { 0, 0, 2, FRAMED + RETURN },
		  CLEW_VERDICT_BAD_FRAME,
		  .frames = 2 },
		{ "past the top",
		  PLAIN,
		  { WORDS - 1, FRAMED + RETURN },
		  CLEW_VERDICT_BAD_FRAME,
		  .frames = 2 },
		{ "a lost register", BY_REGISTER, { 0 }, CLEW_VERDICT_BAD_FRAME, .frames = 1 },
		{ "no table, no record", UNCOVERED, { 0 }, CLEW_VERDICT_NO_UNWIND_INFO, .frames = 1 },
		{ "a signal at a function's start, from a lower stack",
		  FRAMED,
		  { 0, ROOT + RETURN, 0, SIGNAL + RETURN, 0, PLAIN },
		  CLEW_VERDICT_ROOT,
		  .frames = 4 },
		{ "a loop of signals", SIGNAL, { 0, SIGNAL }, CLEW_VERDICT_STACK_CUT, .frames = WORDS },
		{ "a leaf", LEAF, { 0 }, CLEW_VERDICT_ROOT, .frames = 2, .result = ROOT + RETURN },
		{ "a leaf as a caller",
		  LEAF,
		  { 0 },
		  CLEW_VERDICT_BAD_FRAME,
		  .frames = 2,
		  .result = LEAF + RETURN },
		{ "clone's child", CLONE, { 0, ROOT + RETURN }, CLEW_VERDICT_ROOT, .frames = 1 },
		{ "clone's parent",
		  CLONE,
		  { 0, ROOT + RETURN },
		  CLEW_VERDICT_ROOT,
		  .frames = 2,
		  .result = 77 },
	};
	play_on(4, scenes, CLEW_COUNT(scenes));
}

TEST(a_frame_record_gives_only_a_checked_caller)
{
	static const struct scene scenes[] = {
		{ "after a call", UNCOVERED, { 0, 0, 0, ROOT + RETURN }, CLEW_VERDICT_ROOT, .frames = 2 },
		{ "after no call",
		  UNCOVERED,
		  { 0, 0, 0, ROOT + NO_CALL },
		  CLEW_VERDICT_NO_UNWIND_INFO,
		  .frames = 1 },
		{ "cached, but never checked",
		  PLAIN,
		  { 0, PLAIN + NO_CALL, 4, UNCOVERED + RETURN, 0, PLAIN + NO_CALL },
		  CLEW_VERDICT_NO_UNWIND_INFO,
		  .frames = 3 },
	};
	play_on(3, scenes, CLEW_COUNT(scenes));
}

TEST(a_record_on_aarch64_may_lie_anywhere_in_its_frame)
{
	static const struct scene scene = { "under two locals",
					    UNCOVERED,
					    { 0, 0, 6, PLAIN + RETURN, 0, PLAIN + RETURN, 0, ROOT + RETURN },
					    CLEW_VERDICT_ROOT,
					    .frames = 3 };
	choose(&clew_arch_aarch64);
	play(&scene);
}

TEST(a_signature_may_start_just_above_the_highest_code)
{
	static const struct scene scene = {
		"39 bits of address", PLAIN,	   { 0, UINT64_C(0x007fff8000000000) | (ROOT + RETURN) },
		CLEW_VERDICT_ROOT,    .frames = 2, .code_end = UINT64_C(0x7fb7ffe000)
	};
	choose(&clew_arch_aarch64);
	play(&scene);
}

TEST(an_arm_signal_frame_gives_the_thumb_bit)
{
	enum {
		PC_WORD = 8 + CLEW_ARM_PC,
		THUMB = 0x20
	};
	uint32_t context[32] = { [PC_WORD] = PLAIN, THUMB };
	struct clew_row row;
	assert_true(clew_arch_arm.trampoline_row((struct clew_bytes)BYTES("\x77\x27\0\xdf"), 0, &row));
	struct clew_memory memory = { .window = { STACK, { (const uint8_t *)context, sizeof(context) } } };
	struct clew_registers registers = { 0 }, interrupted;
	clew_register_set(&registers, CLEW_ARM_SP, STACK);
	assert_int_equal(clew_row_apply(&row, &clew_arch_arm, &registers, &memory, &interrupted), CLEW_OK);
	assert_int_equal(interrupted.values[CLEW_ARM_PC], PLAIN | 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_verdict_comes_when_it_is_due),
		cmocka_unit_test(a_frame_record_gives_only_a_checked_caller),
		cmocka_unit_test(a_record_on_aarch64_may_lie_anywhere_in_its_frame),
		cmocka_unit_test(a_signature_may_start_just_above_the_highest_code),
		cmocka_unit_test(an_arm_signal_frame_gives_the_thumb_bit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
