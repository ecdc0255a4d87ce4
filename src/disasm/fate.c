/* Whether a callee returns. */
#include "disasm/explorer.h"
#include "support/text.h"

enum {
	DEEPEST_CALLEE = 4,
	CALLEE_BUDGET = 400,
};

/** Of another module's function, there is only the name of its PLT entry to go by. */
static bool is_known_never_to_return(const char *name)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"errx",
		"verrx",
		"pthread_exit",
		"longjmp",
		"_longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__assert_fail",
		"__stack_chk_fail",
		"__chk_fail",
		"__libc_start_main",
		"__pthread_unwind_next",
		"_Unwind_Resume",
		"_ZSt9terminatev",
		"__cxa_throw",
		"__cxa_rethrow",
		"__cxa_end_cleanup",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"__cxa_call_unexpected",
		"__cxa_throw_bad_array_new_length",
	};
	size_t length = strcspn(name, "@");
	for (size_t i = 0; i < CLEW_COUNT(names); i++) {
		if (strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
			return true;
	}
	// std::__throw_length_error() and its like
	return clew_starts_with(name, "_ZSt") &&
	       clew_starts_with(name + strlen("_ZSt") + strspn(name + strlen("_ZSt"), "0123456789"),
				"__throw_");
}

static bool is_balanced(struct clew_explorer *explorer)
{
	const struct clew_isa *isa = explorer->analysis->isa;
	struct clew_state exit;
	clew_explorer_exit(explorer, &exit);
	return clew_values_equal(exit.registers[isa->arch->sp], clew_entry_cfa(isa));
}

static enum clew_fate find_fate(struct clew_analysis *analysis, uint64_t callee)
{
	CLEW_AUTO(explorer) struct clew_explorer explorer;
	clew_explorer_start(&explorer, analysis);
	clew_path_start(&explorer.path, callee & analysis->isa->arch->code_mask);
	clew_explorer_add(&explorer, &explorer.path);
	bool may_return = false;
	while (clew_explorer_next(&explorer)) {
		if (explorer.instruction.flow == CLEW_FLOW_RETURN && is_balanced(&explorer))
			return explorer.path.is_doubtful ? CLEW_FATE_UNKNOWN : CLEW_FATE_RETURNS;
		may_return |=
			clew_explorer_is_at_exit(&explorer) || explorer.instruction.flow == CLEW_FLOW_SWITCH;
	}
	return may_return || explorer.is_incomplete ? CLEW_FATE_UNKNOWN : CLEW_FATE_NEVER_RETURNS;
}

enum clew_fate clew_fate_of(struct clew_analysis *analysis, uint64_t callee)
{
	uint32_t fate = clew_table_get(analysis->fates, callee);
	if (fate)
		return fate;
	if (!callee || analysis->depth == DEEPEST_CALLEE || analysis->budget < CALLEE_BUDGET / 2)
		return CLEW_FATE_UNKNOWN;
	const struct clew_function_code *function = analysis->function;
	const struct clew_isa *isa = analysis->isa;
	// A callee spends a part of its caller's budget.
	unsigned kept = analysis->budget - CLEW_MIN(analysis->budget, (unsigned)CALLEE_BUDGET);
	analysis->budget -= kept;
	analysis->depth++;
	analysis->isa = clew_isa_of(isa->arch, callee & 1);
	const char *name = function->name_at
				   ? function->name_at(function->context, callee & isa->arch->code_mask)
				   : NULL;
	fate = name && is_known_never_to_return(name) ? CLEW_FATE_NEVER_RETURNS : find_fate(analysis, callee);
	analysis->isa = isa;
	analysis->depth--;
	analysis->budget += kept;
	clew_table_set(analysis->fates, callee, fate);
	return fate;
}
