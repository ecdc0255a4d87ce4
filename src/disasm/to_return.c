#include "disasm/methods.h"

enum {
	MOST_GUESSED_CASES = 8,
	LARGEST_FRAME = 1 << 28
};

/** Returns false if the state is none that a function could return in. */
static bool settle_exit(const struct clew_analysis *analysis, const struct clew_code_path *path,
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
	if (!settle_exit(analysis, &explorer->path, ret))
		return CLEW_NOT_FOUND;
	if (explorer->instruction.flow == CLEW_FLOW_COMPUTED)
		return explorer->path.has_released ? CLEW_LIKELY_RIGHT : CLEW_POSSIBLE;
	// A stack pointer from any other register may be a jump to another context.
	unsigned origin = clew_terms_origin(&analysis->terms, ret->registers[arch->sp]);
	bool is_usual = origin == arch->sp || origin == analysis->isa->probe_end ||
			(analysis->isa->preserved & clew_slot_bit(origin));
	return is_usual ? CLEW_CONFIRMED : CLEW_LIKELY_RIGHT;
}

static void start_at_place(struct clew_explorer *explorer, struct clew_analysis *analysis)
{
	clew_explorer_start(explorer, analysis);
	clew_path_start(&explorer->path, analysis->place.pc);
	if (!analysis->place.is_return) {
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
			if (explorer.instruction.flow == CLEW_FLOW_SWITCH && !first_case.address &&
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
		return settle_exit(analysis, &explorer.path, ret);
	}
	return false;
}
