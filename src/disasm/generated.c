#include "disasm/methods.h"

/* How many instructions may be decoded. A return address is analysed once, a sample's pc every time. */
enum {
	FULL_BUDGET = 1024,
	QUICK_BUDGET = 128,
};

static bool sets_frame_pointer(const struct clew_arch *arch, const struct clew_instruction *instruction)
{
	const struct clew_instruction_effect *effect = instruction->effects;
	return instruction->effect_count == 1 && effect->kind == CLEW_EFFECT_COPY &&
	       effect->slot == arch->fp && effect->base == arch->sp;
}

/** The caller's state according to the frame record that the present instruction points at. */
static void leave_by_record(struct clew_explorer *explorer, struct clew_state *ret)
{
	const struct clew_arch *arch = explorer->analysis->isa->arch;
	struct clew_terms *terms = &explorer->analysis->terms;
	*ret = explorer->path.state;
	struct clew_value record =
		clew_value_plus(ret->registers[arch->sp], explorer->instruction.effects[0].operand);
	ret->registers[arch->fp] = clew_state_load(ret, terms, record);
	ret->registers[arch->pc] = clew_state_load(ret, terms, clew_value_plus(record, arch->word_size));
	ret->registers[arch->sp] = clew_value_plus(record, 2 * arch->word_size);
}

/** Whether the function returns by popping the frame pointer from just under the return address. */
static bool pops_record(const struct clew_analysis *analysis, const struct clew_state *exit)
{
	const struct clew_arch *arch = analysis->isa->arch;
	struct clew_value fp_at = clew_terms_address(&analysis->terms, exit->registers[arch->fp].term);
	struct clew_value pc_at = clew_terms_address(&analysis->terms, exit->registers[arch->pc].term);
	// A return address that is not seen to come from the stack is no evidence against a record.
	return clew_value_is_known(fp_at) &&
	       (!clew_value_is_known(pc_at) ||
		clew_values_equal(clew_value_plus(fp_at, arch->word_size), pc_at));
}

bool clew_follow_generated(struct clew_analysis *analysis, struct clew_state *ret)
{
	const struct clew_arch *arch = analysis->isa->arch;
	bool has_no_records = analysis->function->has_no_records;
	CLEW_AUTO(explorer) struct clew_explorer explorer;
	analysis->budget = analysis->place.is_return || has_no_records ? FULL_BUDGET : QUICK_BUDGET;
	clew_explorer_start(&explorer, analysis);
	clew_path_start(&explorer.path, analysis->place.pc);
	if (analysis->place.is_return)
		clew_state_pass_call(&explorer.path.state, analysis->isa, analysis->isa->preserved);
	clew_explorer_add(&explorer, &explorer.path);
	while (clew_explorer_next(&explorer)) {
		const struct clew_instruction *instruction = &explorer.instruction;
		bool is_behind_call = analysis->place.is_return || explorer.calls_passed;
		if (instruction->flow == CLEW_FLOW_RETURN)
			clew_explorer_exit(&explorer, ret);
		else if (has_no_records || !sets_frame_pointer(arch, instruction))
			continue;
		else if (is_behind_call)
			return false;
		else
			leave_by_record(&explorer, ret);
		// A callee may pop its arguments or extend its caller's frame, so a record is the safer way.
		if (is_behind_call && !has_no_records && pops_record(analysis, ret))
			return false;
		return clew_settle_exit(analysis, &explorer.path, ret);
	}
	return false;
}
