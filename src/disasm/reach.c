#include "disasm/reach.h"

#include "disasm/explorer.h"

enum {
	BUDGET = 20000
};

static bool reaches_as(const struct clew_isa *isa, struct clew_window code, uint64_t address)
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
	bool is_reached = false;
	while (!is_reached && clew_explorer_next(&explorer))
		is_reached = address - explorer.path.address < explorer.instruction.size;
	clew_terms_cleanup(&analysis.terms);
	return is_reached;
}

bool clew_code_reaches(const struct clew_arch *arch, struct clew_window code, uint64_t address)
{
	return reaches_as(clew_isa_of(arch, false), code, address) ||
	       (arch == &clew_arch_arm && reaches_as(clew_isa_of(arch, true), code, address));
}
