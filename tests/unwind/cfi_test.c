#include "made_up.h"

enum {
	SECTION = 0x10000,
	HEADER = 0x20000,
	START = 0x1000,
	SIZE = 0x20000 - START,
	REGISTER = 3,
};

static const struct clew_arch *const both_sizes[] = { &clew_arch_x86_64, &clew_arch_x86 };

static size_t open_record(clew_buffer *out)
{
	put_number(out, 0, 4);
	return out->count;
}

static void close_record(clew_buffer *out, size_t start)
{
	memcpy(out->items + start - 4, &(uint32_t){ (uint32_t)(out->count - start) }, 4);
}

/** Factors of 1 and -4. The CFA is r4 + 16, and r3 is saved at -8. */
static void put_cie(clew_buffer *out)
{
	static const char body[] = "\0\0\0\0\1zR\0\x01\x7c\x08\1\x03\x0c\x04\x10\x83\x02";
	size_t start = open_record(out);
	clew_put(out, body, sizeof(body) - 1);
	close_record(out, start);
}

static void put_fde(clew_buffer *out, uint32_t address, uint32_t size, struct clew_bytes program)
{
	size_t start = open_record(out);
	put_number(out, start, 4);
	put_number(out, address, 4);
	put_number(out, size, 4);
	clew_put_byte(out, 0);
	clew_put(out, program.data, program.size);
	close_record(out, start);
}

static enum clew_outcome run_program(const struct clew_arch *arch, struct clew_bytes program, uint64_t offset,
				     struct clew_row *ret)
{
	CLEW_AUTO(vector) clew_buffer out = { 0 };
	put_cie(&out);
	put_fde(&out, START, SIZE, program);
	struct clew_cfi_table table = { .section = {
						.arch = arch, .bytes = bytes_of(&out), .address = SECTION } };
	struct clew_fde fde;
	return clew_cfi_table_row(&table, START + offset, &fde, ret);
}

TEST(each_opcode_sets_its_rule)
{
	static const struct {
		const char *name;
		struct clew_bytes program;
		struct clew_rule want;
	} cases[] = {
		{ "nop", BYTES("\0"), { CLEW_RULE_SAVED, -8 } },
		{ "offset", BYTES("\x83\x05"), { CLEW_RULE_SAVED, -20 } },
		{ "offset_extended", BYTES("\x05\x03\x80\x01"), { CLEW_RULE_SAVED, -512 } },
		{ "offset_extended_sf", BYTES("\x11\x03\x7e"), { CLEW_RULE_SAVED, 8 } },
		{ "negative_offset_extended", BYTES("\x2f\x03\x03"), { CLEW_RULE_SAVED, 12 } },
		{ "val_offset", BYTES("\x14\x03\x01"), { CLEW_RULE_CFA_PLUS, -4 } },
		{ "val_offset_sf", BYTES("\x15\x03\x7f"), { CLEW_RULE_CFA_PLUS, 4 } },
		{ "undefined", BYTES("\x07\x03"), { CLEW_RULE_UNDEFINED, 0 } },
		{ "same_value", BYTES("\x08\x03"), { CLEW_RULE_SAME, 0 } },
		{ "register", BYTES("\x09\x03\x06"), { CLEW_RULE_REGISTER, 6 } },
		{ "restore", BYTES("\x07\x03\xc3"), { CLEW_RULE_SAVED, -8 } },
		{ "restore_extended", BYTES("\x07\x03\x06\x03"), { CLEW_RULE_SAVED, -8 } },
		{ "expression", BYTES("\x10\x03\x01\x30"), { CLEW_RULE_SAVED_EXPRESSION, 41 } },
		{ "val_expression", BYTES("\x16\x03\x01\x30"), { CLEW_RULE_EXPRESSION, 41 } },
		{ "restore_state", BYTES("\x0a\x07\x03\x0b"), { CLEW_RULE_SAVED, -8 } },
		{ "an open state", BYTES("\x0a\x83\x01\x0a\x07\x03\x0b"), { CLEW_RULE_SAVED, -4 } },
		{ "a register without a slot", BYTES("\x05\x7f\x01"), { CLEW_RULE_SAVED, -8 } },
	};
	for (size_t i = 0; i < 2 * CLEW_COUNT(cases); i++) {
		struct clew_row row;
		assert_int_equal(run_program(both_sizes[i % 2], cases[i / 2].program, 0, &row), CLEW_OK);
		struct clew_rule got = clew_row_rule(&row, REGISTER);
		if (got.kind != cases[i / 2].want.kind || got.value != cases[i / 2].want.value)
			fail_msg("%s: got rule %d, %d", cases[i / 2].name, got.kind, got.value);
	}
}

TEST(the_cfa_changes_at_the_right_address)
{
	static const struct {
		const char *name;
		struct clew_bytes program;
		uint32_t from;
		uint8_t slot;
		int32_t offset;
	} cases[] = {
		{ "advance_loc, def_cfa", BYTES("\x45\x0c\x05\x20"), 5, 5, 32 },
		{ "advance_loc1, def_cfa_sf", BYTES("\x02\xf0\x12\x05\x7e"), 0xf0, 5, 8 },
		{ "advance_loc2, def_cfa_register", BYTES("\x03\x01\x02\x0d\x06"), 0x201, 6, 16 },
		{ "advance_loc4, def_cfa_offset", BYTES("\x04\0\0\x01\0\x0e\x80\x02"), 0x10000, 4, 256 },
		{ "advance_loc8, def_cfa_offset_sf", BYTES("\x1d\x09\0\0\0\0\0\0\0\x13\x7d"), 9, 4, 12 },
		{ "set_loc", BYTES("\x01\x07\x10\0\0\x0e\x01"), 7, 4, 1 },
		{ "restore_state", BYTES("\x0e\x01\x0a\x0e\x10\x42\x0b"), 2, 4, 1 },
	};
	for (size_t i = 0; i < 2 * CLEW_COUNT(cases); i++) {
		struct clew_row before, after;
		__auto_type c = &cases[i / 2];
		assert_int_equal(run_program(both_sizes[i % 2], c->program, c->from - 1, &before), CLEW_OK);
		assert_int_equal(run_program(both_sizes[i % 2], c->program, c->from, &after), CLEW_OK);
		if (before.cfa_slot != 4 || before.cfa_offset != 16 || after.cfa_slot != c->slot ||
		    after.cfa_offset != c->offset)
			fail_msg("%s: got r%d + %d", c->name, after.cfa_slot, after.cfa_offset);
	}
}

TEST(the_other_opcodes_mark_the_row)
{
	struct clew_row row;
	struct clew_bytes program = BYTES("\x2d\x2e\x18\x0f\x01\x30\x41\x2d\x0d\x05");
	assert_int_equal(run_program(&clew_arch_aarch64, program, 0, &row), CLEW_OK);
	assert_true(row.is_return_signed && row.arguments_size == 24 && row.cfa_expression);
	assert_int_equal(run_program(&clew_arch_aarch64, program, 1, &row), CLEW_OK);
	assert_true(!row.is_return_signed && !row.cfa_expression);
}

TEST(senseless_programs_are_malformed)
{
	static const struct clew_bytes programs[] = {
		BYTES("\x0b"),	   BYTES("\x2d"),	  BYTES("\x3f\x01"),
		BYTES("\x0e\x80"), BYTES("\x0f\x05\x30"), BYTES("\x0e\x80\x80\x80\x80\x10"),
	};
	for (size_t i = 0; i < CLEW_COUNT(programs); i++) {
		struct clew_row row;
		assert_int_equal(run_program(&clew_arch_x86_64, programs[i], 0, &row), CLEW_MALFORMED);
	}
}

TEST(each_pointer_encoding_is_read)
{
	static const struct {
		uint8_t encoding;
		struct clew_bytes bytes; /**< After one byte that is skipped. */
		int64_t want;
	} cases[] = {
		{ 0x00, BYTES(".\x34\x12\0\0\0\0\0\0"), 0x1234 },
		{ 0x01, BYTES(".\x80\x01"), 128 },
		{ 0x02, BYTES(".\xfe\xff"), 0xfffe },
		{ 0x03, BYTES(".\xfe\xff\xff\xff"), 0xfffffffe },
		{ 0x04, BYTES(".\x01\0\0\0\x01\0\0\0"), 0x100000001 },
		{ 0x08, BYTES(".\xfe\xff\xff\xff\xff\xff\xff\xff"), -2 },
		{ 0x09, BYTES(".\x7e"), -2 },
		{ 0x0a, BYTES(".\xfe\xff"), -2 },
		{ 0x0b, BYTES(".\xfe\xff\xff\xff"), -2 },
		{ 0x0c, BYTES(".\xfe\xff\xff\xff\xff\xff\xff\xff"), -2 },
		{ 0x19, BYTES(".\x7e"), SECTION + 1 - 2 },
		{ 0x21, BYTES(".\x02"), 0x102 },
		{ 0x31, BYTES(".\x02"), 0x202 },
		{ 0x41, BYTES(".\x02"), START + 2 },
		{ 0x50, BYTES(".\0\0\0\x07\0\0\0\x07\0\0\0\0\0\0\0"), 7 },
		{ 0x99, BYTES(".\x02"), SECTION + 3 },
		{ 0x11, BYTES(".\0"), 0 },
		{ 0xff, BYTES("."), 0 },
	};
	for (size_t i = 0; i < 2 * CLEW_COUNT(cases); i++) {
		struct clew_cfi_section section = {
			both_sizes[i % 2], cases[i / 2].bytes, SECTION, 0x100, 0x200, false
		};
		struct clew_reader r = clew_reader_at(section.bytes, 1);
		uint64_t got = clew_cfi_read_pointer(&r, &section, cases[i / 2].encoding, START);
		if (r.failed || got != clew_wrap((uint64_t)cases[i / 2].want, section.arch->word_size))
			fail_msg("%#x: got %#llx", cases[i / 2].encoding, (unsigned long long)got);
	}
}

/** Functions of 8 bytes at 0x1000, 0x1010, 0x1020 and 0x1030, out of order. */
static void put_functions(clew_buffer *frames, clew_buffer *header, uint8_t encoding, size_t field_size)
{
	static const uint32_t order[] = { 2, 0, 3, 1 };
	size_t offsets[CLEW_COUNT(order)];
	put_cie(frames);
	for (size_t i = 0; i < CLEW_COUNT(order); i++) {
		offsets[order[i]] = frames->count;
		put_fde(frames, START + 16 * order[i], 8,
			(struct clew_bytes)BYTES(
				"\x41\x0a\x0f\x04\x74\x08\x06\x96\x42\x0b\x16\x08\x02\x23\x01"));
	}
	clew_put(header, (uint8_t[]){ 1, 0x03, 0x03, encoding }, 4);
	put_number(header, SECTION, 4);
	put_number(header, CLEW_COUNT(order), 4);
	uint64_t base = encoding == CLEW_PE_DATA_RELATIVE_32 ? HEADER : 0;
	for (size_t i = 0; i < CLEW_COUNT(order); i++) {
		put_number(header, START + 16 * i - base, field_size);
		put_number(header, SECTION + offsets[i] - base, field_size);
	}
}

static void assert_finds_functions(const struct clew_cfi_table *table)
{
	for (uint64_t address = START - 8; address < START + 80; address++) {
		struct clew_fde fde;
		bool is_covered = address - START < 64 && address % 16 < 8;
		assert_int_equal(clew_cfi_table_find(table, address, &fde),
				 is_covered ? CLEW_OK : CLEW_NOT_COVERED);
		assert_true(!is_covered || fde.start == address - address % 16);
	}
}

TEST(a_scan_an_index_and_a_header_find_the_same)
{
	for (size_t i = 0; i < 4; i++) {
		CLEW_AUTO(vector) clew_buffer frames = { 0 };
		CLEW_AUTO(vector) clew_buffer header = { 0 };
		put_functions(&frames, &header, i / 2 ? 0x04 : CLEW_PE_DATA_RELATIVE_32, i / 2 ? 8 : 4);
		const struct clew_arch *arch = both_sizes[i % 2];
		struct clew_cfi_table table = { .section = { .arch = arch,
							     .bytes = bytes_of(&frames),
							     .address = SECTION } },
				      indexed = table;
		assert_finds_functions(&table);

		struct clew_cfi_entry entries[4];
		assert_int_equal(clew_cfi_table_index_size(&indexed), 4);
		clew_cfi_table_index(&indexed, entries, 4);
		assert_finds_functions(&indexed);

		assert_true(clew_cfi_header_read(arch, bytes_of(&header), HEADER, &table.header));
		assert_int_equal(clew_cfi_table_index_size(&table), 0);
		assert_finds_functions(&table);
	}
}

/** A damaged copy of the exact size, so that a sanitizer sees any read past its end. */
static uint8_t *damage(const clew_buffer *sound, uint64_t *seed)
{
	uint8_t *copy = memcpy(malloc(sound->count), sound->items, sound->count);
	for (uint64_t left = next_random(seed) % 4; left--;)
		copy[next_random(seed) % sound->count] = (uint8_t)(next_random(seed) >> (56 + left));
	return copy;
}

TEST(damaged_tables_neither_crash_nor_hang)
{
	CLEW_AUTO(vector) clew_buffer frames = { 0 };
	CLEW_AUTO(vector) clew_buffer header = { 0 };
	put_functions(&frames, &header, CLEW_PE_DATA_RELATIVE_32, 4);
	static const uint8_t stack[256];
	unsigned outcomes[CLEW_UNKNOWN_REGISTER + 1] = { 0 };
	for (uint64_t round = 0, seed = 1; round < 200000; round++) {
		CLEW_AUTO(free) uint8_t *bad_frames = damage(&frames, &seed);
		CLEW_AUTO(free) uint8_t *bad_header = damage(&header, &seed);
		const struct clew_arch *arch = both_sizes[round % 2];
		struct clew_cfi_table table = {
			.section = { .arch = arch, .bytes = { bad_frames, frames.count }, .address = SECTION }
		};
		struct clew_cfi_entry entries[4];
		if (round % 3 == 1)
			clew_cfi_header_read(arch, (struct clew_bytes){ bad_header, header.count }, HEADER,
					     &table.header);
		else if (round % 3 == 2)
			clew_cfi_table_index(&table, entries, CLEW_COUNT(entries));
		struct clew_fde fde;
		struct clew_row row;
		struct clew_registers registers = { .known = 0x1ff }, caller;
		struct clew_memory memory = { .window = { 0, { stack, sizeof(stack) } } };
		enum clew_outcome outcome =
			clew_cfi_table_row(&table, START + next_random(&seed) % 64, &fde, &row);
		outcomes[outcome == CLEW_OK ? clew_row_apply(&row, arch, &registers, &memory, &caller)
					    : outcome]++;
	}
	assert_true(outcomes[CLEW_OK] && outcomes[CLEW_MALFORMED] && outcomes[CLEW_NOT_COVERED]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_opcode_sets_its_rule),
		cmocka_unit_test(the_cfa_changes_at_the_right_address),
		cmocka_unit_test(the_other_opcodes_mark_the_row),
		cmocka_unit_test(senseless_programs_are_malformed),
		cmocka_unit_test(each_pointer_encoding_is_read),
		cmocka_unit_test(a_scan_an_index_and_a_header_find_the_same),
		cmocka_unit_test(damaged_tables_neither_crash_nor_hang),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
