#include "scratch.h"
#include "support/text.h"
#include "symbols/demangle.h"
#include "symbols/kallsyms.h"
#include "symbols/ranges.h"

TEST(symbols_read_as_their_source_spells_them)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "parse.isra.0.cold", "parse" },
		{ "parse.llvm.1234567890", "parse" },
		{ "counter.1", "counter.1" },
		{ "io.part.Read", "io.part.Read" },
		{ ".plt", ".plt" },
		{ "_Z9short", "_Z9short" },
		{ "_ZN4llvm5APIntC2Ejm.cold", "llvm::APInt::APInt" },
		{ "_ZNKSt6vectorIiSaIiEE4sizeEv", "std::vector<int, std::allocator<int> >::size" },
		{ "_Z3maxIiET_S0_S0_", "max<int>" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN8workload4leaf17h0123456789abcdefE.llvm.77", "workload::leaf" },
		{ "_RNvCs1FGabcdefg_1a11CFGSimplify", "a::CFGSimplify" },
		{ "_RINvC1a1fFG_RL0_hEuE", "a::f::<for<'a> fn(&'a u8)>" },
		{ "_RNvC1a1fINvC1a1gFGzzzzzzzzzz_EuE", "_RNvC1a1fINvC1a1gFGzzzzzzzzzz_EuE" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(vector) clew_buffer text = { 0 };
		clew_put_demangled(&text, cases[i][0]);
		assert_string_equal(clew_buffer_text(&text), cases[i][1]);
	}
}

TEST(a_long_symbol_is_demangled)
{
	CLEW_AUTO(vector) clew_buffer symbol = { 0 }, text = { 0 };
	clew_put_text(&symbol, "_ZN1aI");
	for (int i = 0; i < 400; i++)
		clew_put_text(&symbol, "4type");
	clew_put_text(&symbol, "E3runEv");
	clew_put_demangled(&text, clew_buffer_text(&symbol));
	assert_true(clew_ends_with(clew_buffer_text(&text), "type, type>::run"));
}

TEST(a_symbol_that_doubles_with_each_part_is_cut_short)
{
	CLEW_AUTO(vector) clew_buffer symbol = { 0 }, text = { 0 };
	clew_put_text(&symbol, "_Z1fI1pIiiE");
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		clew_put_format(&symbol, "S0_IS%c_S%c_E", *last, *last);
	clew_put_text(&symbol, "Evv");
	clew_put_demangled(&text, clew_buffer_text(&symbol));
	assert_true(clew_starts_with(clew_buffer_text(&text), "f<p<int, int>, p<p<int, int>"));
	assert_in_range(text.count, 1, 20000);
}

TEST(an_address_goes_to_the_last_range_to_start_that_holds_it)
{
	uint64_t seed = 1;
	for (int round = 0; round < 200; round++) {
		struct clew_interval given[30];
		CLEW_AUTO(vector) clew_ranges ranges = { 0 };
		uint64_t base = next_random(&seed) / 2;
		for (uint32_t i = 0; i < CLEW_COUNT(given); i++) {
			given[i] = (struct clew_interval){ base + next_random(&seed) % 1000,
							   next_random(&seed) % 90, i };
			clew_ranges_add(&ranges, given[i].start, clew_range_end(&given[i]), i);
		}
		clew_ranges_flatten(&ranges);
		for (uint64_t address = base; address < base + 1100; address++) {
			const struct clew_interval *wanted = NULL,
						   *found = clew_ranges_find(&ranges, address);
			for (size_t i = 0; i < CLEW_COUNT(given); i++) {
				if (clew_range_holds(&given[i], address) &&
				    (!wanted || given[i].start >= wanted->start))
					wanted = &given[i];
			}
			assert_int_equal(found ? found->value + 1 : 0, wanted ? wanted->value + 1 : 0);
		}
	}
}

static void assert_kernel_name(struct clew_kallsyms *kallsyms, uint64_t address, const char *wanted)
{
	struct clew_symbol symbol;
	const char *module;
	CLEW_AUTO(free)
	char *name = clew_kallsyms_find(kallsyms, address, &symbol, &module)
			     ? clew_format("%s!%s", module ? module : "kernel", symbol.name)
			     : clew_copy_text("none");
	assert_string_equal(name, wanted);
}

TEST(kernel_functions_end_at_the_next_symbol)
{
	append_text("kallsyms", "0000000000000000 A fixed_percpu_data\n"
				"ffffffff81000000 T __sched_text_start\n"
				"ffffffff81000000 t __schedule\n"
				"ffffffff81000100 T __pfx_vfs_read\n"
				"ffffffff81000110 T vfs_read\r\n"
				"\n"
				"ffffffff81000200 T _etext\n"
				"ffffffff81000300 D jiffies\n"
				"ffffffffc0100000 t bpf_prog_1\t[bpf]\n"
				"ffffffffc0000000 t ext4_read\t[ext4]");
	CLEW_AUTO(kallsyms) struct clew_kallsyms *kallsyms = NULL;
	assert_no_error(clew_kallsyms_open("kallsyms", &kallsyms));
	assert_kernel_name(kallsyms, 0x10, "none");
	assert_kernel_name(kallsyms, 0xffffffff81000001, "kernel!__schedule");
	assert_kernel_name(kallsyms, 0xffffffff810001ff, "kernel!vfs_read");
	assert_kernel_name(kallsyms, 0xffffffff81000200, "none");
	assert_kernel_name(kallsyms, 0xffffffff81000300, "none");
	assert_kernel_name(kallsyms, 0xffffffffc0000010, "ext4!ext4_read");
	assert_kernel_name(kallsyms, 0xffffffffc00f0000, "none");
	assert_kernel_name(kallsyms, 0xffffffffc0100010, "bpf!bpf_prog_1");
}

TEST(hidden_kernel_addresses_name_nothing)
{
	append_text("kallsyms", "0000000000000000 T _stext\n0000000000000000 T vfs_read\n");
	CLEW_AUTO(kallsyms) struct clew_kallsyms *kallsyms = NULL;
	assert_no_error(clew_kallsyms_open("kallsyms", &kallsyms));
	assert_kernel_name(kallsyms, 0, "none");
	assert_kernel_name(kallsyms, 0xffffffff81000001, "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_read_as_their_source_spells_them),
		cmocka_unit_test(a_long_symbol_is_demangled),
		cmocka_unit_test(a_symbol_that_doubles_with_each_part_is_cut_short),
		cmocka_unit_test(an_address_goes_to_the_last_range_to_start_that_holds_it),
		SCRATCH_TEST(kernel_functions_end_at_the_next_symbol),
		SCRATCH_TEST(hidden_kernel_addresses_name_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
