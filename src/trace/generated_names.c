#include "trace/generated_names.h"

static void read_names(struct clew_generated *code, struct clew_naming_round round)
{
	code->named_batch = round.batch;
	(round.is_last ? clew_jit_finish : clew_jit_update)(code->jit);
}

static const char *find_name(struct clew_generated *code, uint64_t address, uint64_t time_ns,
			     struct clew_naming_round round)
{
	for (; code; time_ns = code->inherited.fork_ns, code = code->inherited.code) {
		if (code->named_batch != round.batch) {
			if (code->ask)
				code->ask(code, CLEW_NAMES_MAY_BE_OLD);
			read_names(code, round);
		}
		struct clew_symbol symbol;
		if (clew_jit_find(code->jit, address, time_ns, &symbol))
			return symbol.name;
	}
	return NULL;
}

const char *clew_generated_name(struct clew_generated *code, uint64_t address, uint64_t time_ns,
				struct clew_naming_round round, bool is_new)
{
	const char *name = find_name(code, address, time_ns, round);
	if (name || !code->ask || code->asked_batch == round.batch || !(is_new || round.is_last))
		return name;
	code->asked_batch = round.batch;
	if (code->ask(code, round.is_last ? CLEW_NAMES_ARE_MISSING_AT_END : CLEW_NAMES_ARE_MISSING))
		read_names(code, round);
	return find_name(code, address, time_ns, round);
}
