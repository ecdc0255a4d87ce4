#include "analysis/patterns.h"

#include "analysis/presets.h"
#include "analysis/shorten.h"
#include "fixture.h"

TEST(patterns_match_as_in_perfview)
{
	static const struct {
		const char *pattern, *name;
		bool matches;
	} cases[] = {
		{ "MALLOC", "libc!malloc", true },
		{ "^libc", "/usr/lib/libc!malloc", false },
		{ "^x|libc", "/usr/lib/libc!malloc", true },
		{ "a*z", "a-/ z", true },
		{ "^a%z", "a._?9z", true },
		{ "^a%z", "a-z", false },
		{ "^a%z", "aéz", true },
		{ "f(int)$[]+\\.", "f(int)$[]+\\.", true },
		{ "a.c", "abc", false },
		{ " ; x ;; ", "x", true },
		{ ";", "x", false },
		{ "É", "é", true },
		{ "b",
		  "a\xff"
		  "b",
		  true },
		{ "@^a\\d{2,3}$", "a123", true },
		{ "@^a\\d{2,3}$", "a1234", false },
		{ "@a$", "a\n", false },
		{ "@{lambda}", "f::{lambda}", true },
		{ "@[]x]", "]", true },
		{ "@[[:alpha:]]", "b", false },
		{ "@^[\\w-.]+$", "a-b.c", true },
		{ "@^(?!std)(?:\\w+?)\\x3b", "own;", true },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(patterns) struct clew_patterns patterns;
		clew_patterns_parse(cases[i].pattern, false, &patterns);
		bool matches = clew_patterns_match_any(
			&patterns, (struct clew_string){ cases[i].name, strlen(cases[i].name) });
		if (patterns.fault || matches != cases[i].matches)
			fail_msg("%s on %s: %s", cases[i].pattern, cases[i].name,
				 patterns.fault ? patterns.fault : "wrong");
	}
}

TEST(a_fault_is_marked_where_it_is)
{
	static const char *const cases[][2] = {
		{ "ok; a{b", "     ^" }, { "a}", " ^" },
		{ "é{", " ^" },		 { "@a(b", "  ^" },
		{ "@a)", "  ^" },	 { "@*a", " ^" },
		{ "@a*+", "   ^" },	 { "@[a", " ^" },
		{ "@[z-a]", "  ^" },	 { "@\\Aa", " ^" },
		{ "@(?<=a)b", " ^" },	 { "@(?i)a", " ^" },
		{ "@a\\", "  ^" },	 { "@(a)\\1", "    ^" },
		{ "@a{3,2}", "  ^" },	 { "[c] x->y;{->z", "         ^" },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(patterns) struct clew_patterns patterns;
		clew_patterns_parse(cases[i][0], true, &patterns);
		CLEW_AUTO(error) struct clew_error *error = clew_patterns_error(&patterns);
		if (!error || strcmp(strrchr(error->message, '\n') + 1, cases[i][1]) != 0)
			fail_msg("%s: %s", cases[i][0], error ? error->message : "accepted");
	}
}

TEST(no_text_crashes_the_parser)
{
	static const char alphabet[] = "@\\[]^-(){}?*+|,;%$=>x19b \xc3\xa9";
	uint64_t seed = 1;
	size_t accepted = 0;
	for (int round = 0; round < 20000; round++) {
		char text[12] = { round % 2 ? '@' : 'x' };
		for (size_t i = 1, length = next_random(&seed) % sizeof(text); i < length; i++)
			text[i] = alphabet[next_random(&seed) % (sizeof(alphabet) - 1)];
		CLEW_AUTO(patterns) struct clew_patterns patterns;
		clew_patterns_parse(text, round % 3 == 0, &patterns);
		assert_true(patterns.fault_offset <= strlen(text));
		accepted += !patterns.fault;
		free(clew_filter_describe(text));
	}
	assert_in_range(accepted, 1000, 19000);
}

TEST(a_pattern_that_backtracks_without_end_is_an_error)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	add_sample(&f, 0, 1, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");
	f.source = clew_source_create(f.profile, f.metric);
	struct clew_fault fault;
	struct clew_query query = { .filters[CLEW_FILTER_FOLD] = "x;@^(a|aa)+$" };
	CLEW_AUTO(error) struct clew_error *error = clew_query_run(f.source, &query, &fault, &f.result);
	assert_non_null(error);
	assert_int_equal(fault.filter, CLEW_FILTER_FOLD);
	assert_int_equal(fault.offset, 2);
}

TEST(presets_suit_linux)
{
	static const char *const cases[][3] = {
		{ "my-code",
		  "/usr/lib/gcc/cc1!main;/usr/lib/libz.so.1!a;/lib/libc.so.6!b;vmlinux!c;/home/me/libmine.so!d",
		  "cc1!main=1 OTHER <<libz.so.1!a>>=1 libmine.so!d=1" },
		{ "modules", "Process a (1) Args: hi!;/usr/lib/libstdc++.so.6!a;[vdso]!b;?!?",
		  "Process a (1) Args: hi!=1 module libstdc++.so.6=1 module [vdso]=1 module ?=1" },
		{ "module-entries", "/lib/ld-linux-x86-64.so.2!a;/lib/ld-linux-x86-64.so.2!b",
		  "module ld-linux-x86-64.so.2 <<ld-linux-x86-64.so.2!a>>=1" },
		{ "namespaces", "a!f(std::string);a!void std::sort<int>(int);a!<serde::de::X as core::Y>::z",
		  "a!f(std::string)=1 namespace std=1 namespace serde=1" },
		{ "classes",
		  "a!n::Grid::step(std::string);a!std::vector<n::Grid>::size() const;a!<x::Y as core::Z>::w",
		  "class n::Grid=1 class std::vector=1 class x::Y=1" },
		{ "no-kernel", "a!read;vmlinux!sys_read;[kernel]!f;/lib/modules/ext4.ko.xz!g", "a!read=1" },
		{ "wait-sites", "a!read;vmlinux!schedule;BLOCKED_TIME;WOKEN_BY a (1)", "a!read=1" },
		{ "merge-threads", "Thread (1) CPU=5ms;a!Thread (x)", "Threads=1 a!Thread (x)=1" },
		{ "merge-processes", "Process32 my app (12) Args: x (3);Thread (12)",
		  "Process my app=1 Threads=1" },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		const struct clew_preset *preset = &clew_presets[i];
		assert_string_equal(preset->name, cases[i][0]);
		CLEW_AUTO(fixture) struct fixture f = new_fixture();
		add_sample(&f, 0, 1, cases[i][1]);
		struct clew_query query = { 0 };
		query.filters[preset->filter] = "unused";
		CLEW_AUTO(free) char *with = clew_preset_toggle(&query, preset);
		query.filters[preset->filter] = with;
		assert_tree(&f, query, cases[i][2]);
		CLEW_AUTO(free) char *without = clew_preset_toggle(&query, preset);
		assert_string_equal(without, "unused");
	}
}

TEST(an_action_hits_its_row_and_no_other)
{
	static const struct {
		enum clew_action action;
		const char *row, *groups, *want, *description;
	} cases[] = {
		{ CLEW_ACTION_FOLD, "c++.so!f{1}", "", "a!m=3 c++.so!f{1}x=2 xc++.so!f{1}=1", "c++.so!f{1}" },
		{ CLEW_ACTION_EXCLUDE, "c++.so!f{1}x", "", "a!m=1 c++.so!f{1}=1 xc++.so!f{1}=1",
		  "c++.so!f{1}x" },
		{ CLEW_ACTION_INCLUDE, "xc++.so!f{1}", "", "a!m=1 c++.so!f{1}=1 xc++.so!f{1}=1",
		  "xc++.so!f{1}" },
		{ CLEW_ACTION_FOLD_MODULE, "c++.so!f{1}", "", "a!m=3 xc++.so!f{1}=1", "c++.so (module)" },
		{ CLEW_ACTION_GROUP_MODULE, "c++.so!f{1}", "", "a!m=3 module c++.so=3 xc++.so!f{1}=1",
		  "c++.so (module)" },
		{ CLEW_ACTION_UNGROUP, "X <<a!m>>", "!=>X", "a!m=3 X <<c++.so!f{1}x>>=2 X <<c++.so!f{1}>>=1",
		  "a (not grouped); !=>X" },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(fixture) struct fixture f = new_fixture();
		add_sample(&f, 0, 1, "a!m;/lib/c++.so!f{1};xc++.so!f{1}");
		add_sample(&f, 0, 2, "a!m;/lib/c++.so!f{1}x");
		struct clew_query query = { .filters[CLEW_FILTER_GROUP] = cases[i].groups };
		enum clew_filter filter;
		CLEW_AUTO(free)
		char *text = clew_action_apply(&query, cases[i].action, cases[i].row, &filter);
		query.filters[filter] = text;
		assert_tree(&f, query, cases[i].want);
		CLEW_AUTO(free) char *description = clew_filter_describe(text);
		assert_string_equal(description, cases[i].description);
	}
}

TEST(long_names_stay_recognisable)
{
	static const char method[] =
		"app!shop::db::Index<std::pair<int, std::vector<long> > >::find(std::string const&) const";
	static const struct {
		const char *name;
		size_t width;
		const char *want;
	} cases[] = {
		{ method, 100, method },
		{ method, 75, "app!shop::db::Index<std::pair<…> >::find(std::string const&) const" },
		{ method, 40, "app!shop::db::Index<…>::find(…) const" },
		{ method, 34, "app!…::db::Index<…>::find(…) const" },
		{ method, 20, "app!Index::find" },
		{ method, 12, "Index::find" },
		{ method, 5, "find" },
		{ "llvm::ModuleToPostOrderCGSCCPassAdaptor::run", 22, "ModuleToPostOrde…::run" },
		{ "std::sys::begin_backtrace::<<A as B>::f<C>::{closure#0}, ()>", 16, "begin_backtrace" },
		{ method, 3, "fi…" },
		{ "app!a::run()::{lambda(int)#1}::operator()(int) const", 12, "run()::{lam…" },
		{ "libcrypto.so.3!?", 10, "libcryp…!?" },
		{ "a!operator<< <std::char_traits<char> >(std::ostream&, int)", 45,
		  "a!operator<< <std::char_traits<…> >(…)" },
		{ "rg!<alloc::vec::Vec<alloc::string::String> as core::ops::Drop>::drop", 52,
		  "rg!<alloc::vec::Vec<…> as core::ops::Drop>::drop" },
		{ "System.Private.CoreLib!System.Runtime.Loader.Context.Start(int32)", 30,
		  "System.Private.…!Context.Start" },
		{ "Process a (1) Args: <x> --long", 25, "Process a (1) Args: <x> …" },
		{ "名前名前名前", 6, "名前…" },
		{ "\033[2J", 10, "\\x1b[2J" },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(vector) clew_buffer text = { 0 };
		clew_put_shortened(&text, cases[i].name, cases[i].width);
		assert_string_equal(clew_buffer_text(&text), cases[i].want);
		for (size_t width = 0; width < 100; width++)
			assert_true(clew_put_shortened(&text, cases[i].name, width) <= width);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_match_as_in_perfview),
		cmocka_unit_test(a_fault_is_marked_where_it_is),
		cmocka_unit_test(no_text_crashes_the_parser),
		cmocka_unit_test(a_pattern_that_backtracks_without_end_is_an_error),
		cmocka_unit_test(presets_suit_linux),
		cmocka_unit_test(an_action_hits_its_row_and_no_other),
		cmocka_unit_test(long_names_stay_recognisable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
