#include "disasm/methods.h"

enum {
	GENERATED_BUDGET = 128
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

bool clew_follow_generated(struct clew_analysis *analysis, struct clew_state *ret)
{
	const struct clew_arch *arch = analysis->isa->arch;
	CLEW_AUTO(explorer) struct clew_explorer explorer;
	analysis->budget = GENERATED_BUDGET;
	clew_explorer_start(&explorer, analysis);
	clew_path_start(&explorer.path, analysis->place.pc);
	if (analysis->place.is_return)
		clew_state_pass_call(&explorer.path.state, analysis->isa, analysis->isa->preserved);
	clew_explorer_add(&explorer, &explorer.path);
	while (clew_explorer_next(&explorer)) {
		const struct clew_instruction *instruction = &explorer.instruction;
		if (instruction->flow == CLEW_FLOW_RETURN) {
			clew_explorer_exit(&explorer, ret);
		} else if (sets_frame_pointer(arch, instruction) && !analysis->place.is_return) {
			leave_by_record(&explorer, ret);
		} else {
			// A callee may pop its arguments.
			explorer.is_live = instruction->flow != CLEW_FLOW_CALL;
			continue;
		}
		// A callee may have extended its caller's frame too, so a frame record is the safer way.
		struct clew_value record =
			clew_terms_address(&analysis->terms, ret->registers[arch->fp].term);
		if (analysis->place.is_return && clew_value_is_known(record))
			return false;
		return clew_settle_exit(analysis, &explorer.path, ret);
	}
	return false;
}
