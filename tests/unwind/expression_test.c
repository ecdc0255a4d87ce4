#include "unwind/expression.h"

#include "made_up.h"

enum {
	MEMORY = 0x1000,
	BIAS = 0x500
};

static enum clew_outcome evaluate(const struct clew_arch *arch, struct clew_bytes operations, uint64_t *ret)
{
	CLEW_AUTO(vector) clew_buffer block = { 0 };
	clew_put_uleb(&block, operations.size);
	clew_put(&block, operations.data, operations.size);
	struct clew_registers registers = { .known = 3, .values = { 40, MEMORY } };
	struct clew_memory memory = { .window = { MEMORY, BYTES("\x01\x02\x03\x04\x05\x06\x07\x08") } };
	struct clew_expression_input input = { arch, &registers, &memory, BIAS };
	return clew_expression_run(clew_reader_at(bytes_of(&block), 0), &input, NULL, ret);
}

TEST(each_operation_gives_its_value)
{
	static const struct {
		const char *name;
		struct clew_bytes operations;
		int64_t want;
	} cases[] = {
		{ "lit", BYTES("\x4f"), 31 },
		{ "const1u", BYTES("\x08\xfe"), 254 },
		{ "const1s", BYTES("\x09\xfe"), -2 },
		{ "const2u", BYTES("\x0a\xfe\xff"), 0xfffe },
		{ "const2s", BYTES("\x0b\xfe\xff"), -2 },
		{ "const4u", BYTES("\x0c\xfe\xff\xff\xff"), 0xfffffffe },
		{ "const4s", BYTES("\x0d\xfe\xff\xff\xff"), -2 },
		{ "const8u", BYTES("\x0e\x01\0\0\0\x01\0\0\0"), 0x100000001 },
		{ "const8s", BYTES("\x0f\xfe\xff\xff\xff\xff\xff\xff\xff"), -2 },
		{ "constu", BYTES("\x10\x80\x01"), 128 },
		{ "consts", BYTES("\x11\x7e"), -2 },
		{ "reg", BYTES("\x50"), 40 },
		{ "regx", BYTES("\x90\0"), 40 },
		{ "breg", BYTES("\x70\x7e"), 38 },
		{ "bregx", BYTES("\x92\x01\x02"), MEMORY + 2 },
		{ "deref", BYTES("\x51\x06"), 0x0807060504030201 },
		{ "deref_size", BYTES("\x51\x94\x03"), 0x030201 },
		{ "dup", BYTES("\x33\x12\x22"), 6 },
		{ "drop", BYTES("\x33\x34\x13"), 3 },
		{ "over", BYTES("\x33\x34\x14"), 3 },
		{ "pick", BYTES("\x33\x34\x35\x15\x02"), 3 },
		{ "swap", BYTES("\x33\x35\x16\x1c"), 2 },
		{ "rot, top", BYTES("\x31\x32\x33\x17"), 2 },
		{ "rot, bottom", BYTES("\x31\x32\x33\x17\x13\x13"), 3 },
		{ "abs", BYTES("\x11\x7b\x19"), 5 },
		{ "and", BYTES("\x36\x33\x1a"), 2 },
		{ "div", BYTES("\x11\x79\x32\x1b"), -3 },
		{ "mod", BYTES("\x37\x34\x1d"), 3 },
		{ "mul", BYTES("\x37\x34\x1e"), 28 },
		{ "neg", BYTES("\x37\x1f"), -7 },
		{ "not", BYTES("\x37\x20"), -8 },
		{ "or", BYTES("\x36\x33\x21"), 7 },
		{ "plus_uconst", BYTES("\x36\x23\x80\x01"), 134 },
		{ "shl", BYTES("\x33\x32\x24"), 12 },
		{ "shr", BYTES("\x3c\x32\x25"), 3 },
		{ "shr of everything", BYTES("\x3c\x08\x40\x25"), 0 },
		{ "shra", BYTES("\x11\x78\x32\x26"), -2 },
		{ "xor", BYTES("\x36\x33\x27"), 5 },
		{ "eq", BYTES("\x31\x31\x29"), 1 },
		{ "ge", BYTES("\x11\x7f\x31\x2a"), 0 },
		{ "gt", BYTES("\x31\x11\x7f\x2b"), 1 },
		{ "le", BYTES("\x31\x31\x2c"), 1 },
		{ "lt", BYTES("\x31\x31\x2d"), 0 },
		{ "ne", BYTES("\x31\x32\x2e"), 1 },
		{ "skip, nop", BYTES("\x31\x2f\x01\0\x32\x96"), 1 },
		{ "bra, in a loop", BYTES("\x39\x33\x31\x1c\x12\x28\xfa\xff\x22"), 9 },
	};
	for (size_t i = 0; i < 2 * CLEW_COUNT(cases); i++) {
		const struct clew_arch *arch = i % 2 ? &clew_arch_arm : &clew_arch_x86_64;
		uint64_t got = 0;
		if (evaluate(arch, cases[i / 2].operations, &got) != CLEW_OK ||
		    got != clew_wrap((uint64_t)cases[i / 2].want, arch->word_size))
			fail_msg("%s: got %#llx", cases[i / 2].name, (unsigned long long)got);
	}
}

TEST(an_address_is_a_word_and_moves_with_its_module)
{
	uint64_t got;
	assert_int_equal(evaluate(&clew_arch_arm, (struct clew_bytes)BYTES("\x03\x07\0\0\0"), &got), CLEW_OK);
	assert_int_equal(got, BIAS + 7);
	assert_int_equal(evaluate(&clew_arch_x86_64, (struct clew_bytes)BYTES("\x03\x07\0\0\0"), &got),
			 CLEW_MALFORMED);
}

TEST(each_failure_has_its_outcome)
{
	static const struct {
		const char *name;
		struct clew_bytes operations;
		enum clew_outcome want;
	} cases[] = {
		{ "empty", BYTES(""), CLEW_MALFORMED },
		{ "too few operands", BYTES("\x31\x22"), CLEW_MALFORMED },
		{ "division by zero", BYTES("\x31\x30\x1b"), CLEW_MALFORMED },
		{ "an endless loop", BYTES("\x2f\xfd\xff"), CLEW_MALFORMED },
		{ "endless pushes", BYTES("\x31\x2f\xfc\xff"), CLEW_MALFORMED },
		{ "a jump out", BYTES("\x31\x2f\x80\xff"), CLEW_MALFORMED },
		{ "an unknown operation", BYTES("\x31\x31\xe0"), CLEW_MALFORMED },
		{ "a lost register", BYTES("\x72\0"), CLEW_UNKNOWN_REGISTER },
		{ "no such memory", BYTES("\x71\x01\x06"), CLEW_UNREADABLE },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		uint64_t value;
		enum clew_outcome got = evaluate(&clew_arch_x86_64, cases[i].operations, &value);
		if (got != cases[i].want)
			fail_msg("%s: got outcome %d", cases[i].name, got);
	}
}

TEST(random_operations_neither_crash_nor_hang)
{
	unsigned values = 0;
	for (uint64_t round = 0, seed = 1; round < 200000; round++) {
		uint8_t operations[8] = { 0x51, 0x11, 0x7f };
		for (size_t i = 3; i < sizeof(operations); i++)
			operations[i] = (uint8_t)(next_random(&seed) % (round % 2 ? 0x38 : 0x100));
		uint64_t value;
		values += evaluate(&clew_arch_x86_64, (struct clew_bytes){ operations, sizeof(operations) },
				   &value) == CLEW_OK;
	}
	assert_true(values > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_operation_gives_its_value),
		cmocka_unit_test(an_address_is_a_word_and_moves_with_its_module),
		cmocka_unit_test(each_failure_has_its_outcome),
		cmocka_unit_test(random_operations_neither_crash_nor_hang),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
