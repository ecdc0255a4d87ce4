#include "testing.h"

#include <stdlib.h>
#include <string.h>

#include "unwind/ehabi.h"

enum {
	MOST_BYTES = 8,
	INDEX_AT = 0x8000,
	ENTRIES_AT = 0x7000,
};

struct program {
	uint8_t bytes[MOST_BYTES];
	size_t size;
};

static struct clew_ehabi_opcodes opcodes_of(const struct program *program, uint8_t words[MOST_BYTES])
{
	for (size_t i = 0; i < MOST_BYTES; i++)
		words[i ^ 3] = program->bytes[i];
	return (struct clew_ehabi_opcodes){ words, 0, program->size };
}

TEST(each_opcode_decodes)
{
	static const struct {
		struct program program;
		struct clew_ehabi_operation want;
	} cases[] = {
		{ { { 0x3f }, 1 }, { CLEW_EHABI_ADD, 0, 256, 0 } },
		{ { { 0x41 }, 1 }, { CLEW_EHABI_ADD, 0, -8, 0 } },
		{ { { 0xb2, 0x81, 0x01 }, 3 }, { CLEW_EHABI_ADD, 0, 0x204 + 4 * 129, 0 } },
		{ { { 0x97 }, 1 }, { CLEW_EHABI_SET, 0, 0, 7 } },
		{ { { 0x88, 0x01 }, 2 }, { CLEW_EHABI_POP_CORE, 0x8010, 8, 0 } },
		{ { { 0xa7 }, 1 }, { CLEW_EHABI_POP_CORE, 0x0ff0, 32, 0 } },
		{ { { 0xa8 }, 1 }, { CLEW_EHABI_POP_CORE, 0x4010, 8, 0 } },
		{ { { 0xb1, 0x09 }, 2 }, { CLEW_EHABI_POP_CORE, 0x9, 8, 0 } },
		{ { { 0xb3, 0x21 }, 2 }, { CLEW_EHABI_POP_VFP, 0xc, 20, 0 } },
		{ { { 0xbf }, 1 }, { CLEW_EHABI_POP_VFP, 0xff00, 68, 0 } },
		{ { { 0xc8, 0x0f }, 2 }, { CLEW_EHABI_POP_VFP, 0xffff0000, 128, 0 } },
		{ { { 0xc9, 0xf0 }, 2 }, { CLEW_EHABI_POP_VFP, 0x8000, 8, 0 } },
		{ { { 0xd1 }, 1 }, { CLEW_EHABI_POP_VFP, 0x300, 16, 0 } },
		{ { { 0xc5 }, 1 }, { CLEW_EHABI_POP_WMMX_DATA, 0xfc00, 48, 0 } },
		{ { { 0xc6, 0x11 }, 2 }, { CLEW_EHABI_POP_WMMX_DATA, 0x6, 16, 0 } },
		{ { { 0xc7, 0x05 }, 2 }, { CLEW_EHABI_POP_WMMX_CONTROL, 0x5, 8, 0 } },
		{ { { 0xb0 }, 1 }, { CLEW_EHABI_FINISH, 0, 0, 0 } },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		uint8_t words[MOST_BYTES];
		struct clew_ehabi_opcodes opcodes = opcodes_of(&cases[i].program, words);
		struct clew_ehabi_operation got = clew_ehabi_next(&opcodes), want = cases[i].want;
		if (got.action != want.action || got.registers != want.registers || got.size != want.size ||
		    got.first != want.first || opcodes.pos != opcodes.end)
			fail_msg("%#x: got action %d, registers %#x, size %d", cases[i].program.bytes[0],
				 got.action, got.registers, got.size);
	}
}

TEST(spare_reserved_and_cut_opcodes_refuse)
{
	static const struct program cases[] = {
		{ { 0x80, 0x00 }, 2 }, { { 0x9d }, 1 },	      { { 0x9f }, 1 },	     { { 0xb1, 0x00 }, 2 },
		{ { 0xb1, 0x10 }, 2 }, { { 0xb4 }, 1 },	      { { 0xc7, 0x00 }, 2 }, { { 0xc8, 0xf1 }, 2 },
		{ { 0xca }, 1 },       { { 0xd8 }, 1 },	      { { 0xff }, 1 },	     { { 0x84 }, 1 },
		{ { 0xb1 }, 1 },       { { 0xb2, 0x80 }, 2 }, { { 0xc9 }, 1 },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		uint8_t words[MOST_BYTES];
		struct clew_row row;
		if (clew_ehabi_row(opcodes_of(&cases[i], words), &row) != CLEW_NOT_COVERED)
			fail_msg("case %zu gave a row", i);
	}
}

static void assert_saved_at(const struct clew_row *row, uint8_t slot, int32_t offset)
{
	assert_int_equal(clew_row_rule(row, slot).kind, CLEW_RULE_SAVED);
	assert_int_equal(clew_row_rule(row, slot).value, offset);
}

TEST(row_counts_from_the_callers_stack_pointer)
{
	// vsp = r7; vsp += 8; pop d7 and d8; pop r4 and lr
	uint8_t words[MOST_BYTES];
	struct clew_row row;
	struct program program = { { 0x97, 0x01, 0xc9, 0x71, 0xa8 }, 5 };
	assert_int_equal(clew_ehabi_row(opcodes_of(&program, words), &row), CLEW_OK);
	assert_true(row.cfa_slot == CLEW_ARM_R7 && row.cfa_offset == 32 && row.return_slot == CLEW_ARM_LR);
	assert_int_equal(__builtin_popcountll(row.changed), 3);
	assert_saved_at(&row, CLEW_ARM_D8, -16);
	assert_saved_at(&row, 4, -8);
	assert_saved_at(&row, CLEW_ARM_LR, -4);
}

TEST(stack_pointer_from_the_stack_must_come_last)
{
	// pop r4 and lr; vsp = r4; vsp += 4
	uint8_t words[MOST_BYTES];
	struct clew_row row;
	struct program program = { { 0xa8, 0x94, 0x00 }, 2 };
	assert_int_equal(clew_ehabi_row(opcodes_of(&program, words), &row), CLEW_OK);
	assert_saved_at(&row, CLEW_ARM_SP, -8);
	program.size++;
	assert_int_equal(clew_ehabi_row(opcodes_of(&program, words), &row), CLEW_UNKNOWN_REGISTER);
}

static uint32_t prel31(uint32_t target, uint32_t place)
{
	return (target - place) & INT32_MAX;
}

TEST(last_entry_ends_with_the_code)
{
	const uint32_t index[] = { prel31(0x100, INDEX_AT),	 0x80a8b0b0, prel31(0x200, INDEX_AT + 8), 1,
				   prel31(0x300, INDEX_AT + 16), 0x80a9b0b0 };
	struct clew_ehabi_table table = { { INDEX_AT, { (const uint8_t *)index, sizeof(index) } },
					  .code_end = 0x400 };
	static const struct {
		uint32_t address, start;
	} cases[] = { { 0xff, 0 },  { 0x100, 0x100 }, { 0x1ff, 0x100 },
		      { 0x200, 0 }, { 0x3ff, 0x300 }, { 0x400, 0 } };
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		struct clew_ehabi_entry entry;
		struct clew_row row;
		enum clew_outcome outcome = clew_ehabi_table_row(&table, cases[i].address, &entry, &row);
		assert_int_equal(outcome, cases[i].start ? CLEW_OK : CLEW_NOT_COVERED);
		assert_true(!cases[i].start || entry.start == cases[i].start);
	}
}

/* The sanitizers see a read outside these small blocks. */
TEST(random_tables_are_read_within_their_bounds)
{
	enum {
		WORDS = 4
	};
	uint32_t *index = malloc(2 * sizeof(*index)), *entries = malloc(WORDS * sizeof(*entries));
	struct clew_ehabi_table table = { { INDEX_AT, { (uint8_t *)index, 2 * sizeof(*index) } },
					  { ENTRIES_AT, { (uint8_t *)entries, WORDS * sizeof(*entries) } },
					  0x400 };
	size_t outcomes[CLEW_MALFORMED + 1] = { 0 };
	uint64_t seed = 1;
	for (int round = 0; round < 100000; round++) {
		for (size_t i = 0; i < WORDS; i++)
			entries[i] = (uint32_t)next_random(&seed) & (round & 1 ? 0x8303ffff : UINT32_MAX);
		index[0] = prel31(0x100, INDEX_AT);
		index[1] =
			round & 2 ? entries[0] : prel31(ENTRIES_AT - 4 + (uint32_t)round % 23, INDEX_AT + 4);
		struct clew_ehabi_entry entry;
		struct clew_row row;
		outcomes[clew_ehabi_table_row(&table, 0x100, &entry, &row)]++;
	}
	assert_true(outcomes[CLEW_OK] && outcomes[CLEW_NOT_COVERED] && outcomes[CLEW_MALFORMED]);
	free(index);
	free(entries);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_opcode_decodes),
		cmocka_unit_test(spare_reserved_and_cut_opcodes_refuse),
		cmocka_unit_test(row_counts_from_the_callers_stack_pointer),
		cmocka_unit_test(stack_pointer_from_the_stack_must_come_last),
		cmocka_unit_test(last_entry_ends_with_the_code),
		cmocka_unit_test(random_tables_are_read_within_their_bounds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
