#include "disasm/reach.h"

#include "disasm/explorer.h"

enum {
	BUDGET = 20000
};

static uint64_t reach_as(const struct clew_isa *isa, struct clew_window code)
{
	CLEW_AUTO(table) struct clew_table fates = { 0 };
	struct clew_function_code function = { .code = code };
	struct clew_analysis analysis = {
		.isa = isa, .function = &function, .fates = &fates, .budget = BUDGET
	};
	CLEW_AUTO(explorer) struct clew_explorer explorer;
	clew_explorer_start(&explorer, &analysis);
	clew_path_start(&explorer.path, code.address);
	clew_explorer_add(&explorer, &explorer.path);
	uint64_t reach = 0;
	while (clew_explorer_next(&explorer))
		reach = CLEW_MAX(reach, explorer.path.address + explorer.instruction.size - code.address);
	clew_terms_cleanup(&analysis.terms);
	return reach;
}

uint64_t clew_code_reach(const struct clew_arch *arch, struct clew_window code)
{
	uint64_t reach = reach_as(clew_isa_of(arch, false), code);
	uint64_t as_thumb = arch == &clew_arch_arm ? reach_as(clew_isa_of(arch, true), code) : 0;
	return CLEW_MAX(reach, as_thumb);
}
