#include "disasm/methods.h"

enum {
	MOST_GUESSED_CASES = 64,
	LARGEST_FRAME = 1 << 28
};

bool clew_settle_exit(const struct clew_analysis *analysis, const struct clew_code_path *path,
		      struct clew_state *exit)
{
	const struct clew_isa *isa = analysis->isa;
	const struct clew_arch *arch = isa->arch;
	struct clew_value pc = exit->registers[arch->pc], *cfa = &exit->registers[arch->sp];
	struct clew_value saved_at = clew_terms_address(&analysis->terms, pc.term);
	if (pc.offset || clew_terms_origin(&analysis->terms, pc) == CLEW_NO_SLOT)
		return false;
	// Some callees go on to pop their arguments, which are part of the caller's frame.
	if (clew_isa_pushes_return(isa) && clew_value_is_known(saved_at))
		*cfa = clew_value_plus(saved_at, arch->word_size);
	if (clew_terms_origin(&analysis->terms, *cfa) == CLEW_NO_SLOT)
		return false;
	if (cfa->term == clew_initial_value(arch->sp).term &&
	    (cfa->offset < (clew_value_is_known(saved_at) ? arch->word_size : 0) ||
	     cfa->offset > LARGEST_FRAME))
		return false;
	// Past a call that never returns lies another function, whose return leaves this one's frame
	// standing.
	int64_t frame = (int64_t)cfa->offset - path->call_sp.offset;
	return !path->is_doubtful || cfa->term != path->call_sp.term ||
	       (frame > 0 && frame % isa->call_alignment == 0);
}

static enum clew_confidence judge_exit(struct clew_explorer *explorer, struct clew_state *ret)
{
	const struct clew_analysis *analysis = explorer->analysis;
	const struct clew_arch *arch = analysis->isa->arch;
	clew_explorer_exit(explorer, ret);
	if (!clew_settle_exit(analysis, &explorer->path, ret))
		return CLEW_NOT_FOUND;
	if (explorer->instruction.flow == CLEW_FLOW_COMPUTED)
		return explorer->path.has_released ? CLEW_LIKELY_RIGHT : CLEW_POSSIBLE;
	// A stack pointer from any other register may be a jump to another context.
	unsigned origin = clew_terms_origin(&analysis->terms, ret->registers[arch->sp]);
	bool is_usual = origin == arch->sp || origin == analysis->isa->probe_end ||
			(analysis->isa->preserved & clew_slot_bit(origin));
	return is_usual ? CLEW_CONFIRMED : CLEW_LIKELY_RIGHT;
}

/** On the ARMs, whether the instruction before the place gives stack back. */
static bool follows_release(const struct clew_analysis *analysis)
{
	const struct clew_isa *isa = analysis->isa;
	for (unsigned size = isa->alignment; size <= isa->call_size && !clew_isa_pushes_return(isa);
	     size *= 2) {
		struct clew_instruction before;
		if (!clew_decode(isa, &analysis->function->code, analysis->place.pc - size, &before) ||
		    before.size != size || before.flow != CLEW_FLOW_NEXT || !before.effect_count)
			continue;
		struct clew_instruction_effect last = before.effects[before.effect_count - 1];
		if (last.kind == CLEW_EFFECT_COPY && last.slot == isa->arch->sp && last.base == last.slot &&
		    last.operand > 0)
			return true;
	}
	return false;
}

static void start_at_place(struct clew_explorer *explorer, struct clew_analysis *analysis)
{
	clew_explorer_start(explorer, analysis);
	clew_path_start(&explorer->path, analysis->place.pc);
	if (!analysis->place.is_return) {
		explorer->path.has_released = follows_release(analysis);
		clew_explorer_add(explorer, &explorer->path);
		return;
	}
	const struct clew_isa *isa = analysis->isa;
	struct clew_instruction call;
	bool is_direct =
		clew_decode(isa, &analysis->function->code, analysis->place.pc - isa->call_size, &call) &&
		call.flow == CLEW_FLOW_CALL && call.size == isa->call_size;
	clew_explorer_add_after_call(explorer, &explorer->path, is_direct ? call.target : 0);
}

enum clew_confidence clew_follow_to_return(struct clew_analysis *analysis, struct clew_state *ret)
{
	CLEW_AUTO(explorer) struct clew_explorer explorer;
	start_at_place(&explorer, analysis);
	enum clew_confidence best = CLEW_NOT_FOUND, most = CLEW_CONFIRMED;
	for (int guesses = 0; guesses < MOST_GUESSED_CASES; guesses++) {
		struct clew_code_path first_case = { 0 };
		while (best < most && clew_explorer_next(&explorer)) {
			if (clew_explorer_is_at_blind_switch(&explorer) && !first_case.address &&
			    !clew_table_get(&explorer.visited, explorer.instruction.target)) {
				first_case = explorer.path;
				first_case.address = explorer.instruction.target;
			}
			struct clew_state exit;
			enum clew_confidence found = clew_explorer_is_at_exit(&explorer)
							     ? judge_exit(&explorer, &exit)
							     : CLEW_NOT_FOUND;
			if (CLEW_MIN(found, most) > best) {
				best = CLEW_MIN(found, most);
				*ret = exit;
			}
		}
		// The table itself is not at hand, but a case usually follows the jump.
		most = CLEW_LIKELY_RIGHT;
		if (best >= most || !first_case.address)
			break;
		clew_explorer_add(&explorer, &first_case);
	}
	return best;
}

/** Whether the path has saved the link register, as the function does that a tail call leads to. */
static bool has_saved_link(const struct clew_explorer *explorer)
{
	const struct clew_state *state = &explorer->path.state;
	struct clew_value link = state->registers[explorer->analysis->isa->link];
	for (size_t i = 0; i < state->store_count; i++) {
		if (clew_value_is_known(link) && clew_values_equal(state->stores[i].value, link))
			return true;
	}
	return false;
}

bool clew_follow_to_near_return(struct clew_analysis *analysis, struct clew_state *ret)
{
	CLEW_AUTO(explorer) struct clew_explorer explorer;
	start_at_place(&explorer, analysis);
	while (clew_explorer_next(&explorer)) {
		if (explorer.instruction.flow == CLEW_FLOW_CALL && !explorer.calls_passed)
			explorer.is_live =
				has_saved_link(&explorer) || explorer.instruction.condition != CLEW_ALWAYS;
		else if (clew_explorer_is_at_exit(&explorer) &&
			 judge_exit(&explorer, ret) >= CLEW_LIKELY_RIGHT)
			return true;
	}
	return false;
}
