#include "disasm/methods.h"

enum {
	LARGEST_FUNCTION = 1 << 16, /**< Of those whose start has to be looked for. */
	MOST_DOUBTED_STARTS = 64,
};

/** One attempt, from an address that is taken to be a function's start. */
struct attempt {
	struct clew_explorer explorer;
	bool is_reached, is_reached_doubtfully, is_confirmed, is_refuted;
	bool has_varying_frame;
	struct clew_state at_place;
	struct clew_code_path at_switch; /**< Its address is 0 until one is met. */
	CLEW_VECTOR(uint64_t) cases;	 /**< Addresses that nothing falls through to. */
};

static void clew_attempt_cleanup(struct attempt *attempt)
{
	clew_explorer_cleanup(&attempt->explorer);
	CLEW_RELEASE(&attempt->cases);
}

/** Where @p value is stored, unless that part of the stack has been given back. */
static const struct clew_store *find_saved(const struct clew_state *state, const struct clew_isa *isa,
					   struct clew_value value)
{
	struct clew_value sp = state->registers[isa->arch->sp];
	for (const struct clew_store *store = state->stores; store < state->stores + state->store_count;
	     store++) {
		bool is_live = store->address.term == sp.term
				       ? store->address.offset >= sp.offset
				       : store->address.term == clew_entry_cfa(isa).term ||
						 store->address.term >= CLEW_TERM_LOAD;
		if (is_live && clew_values_equal(store->value, value))
			return store;
	}
	return NULL;
}

static bool has_frame_record(const struct clew_state *state, const struct clew_isa *isa)
{
	struct clew_value fp = state->registers[isa->arch->fp];
	const struct clew_store *record = find_saved(state, isa, clew_initial_value(isa->arch->fp));
	const struct clew_store *link = find_saved(state, isa, clew_initial_value(isa->link));
	return record && link && clew_values_equal(record->address, fp) &&
	       clew_values_equal(link->address, clew_value_plus(fp, isa->arch->word_size));
}

/** The register that is best to reckon @p term from, or CLEW_NO_SLOT. */
static unsigned find_holder(const struct clew_state *state, const struct clew_isa *isa, uint32_t term)
{
	const struct clew_arch *arch = isa->arch;
	// With a frame record, the stack pointer is free to differ from path to path.
	if (state->registers[arch->fp].term == term && has_frame_record(state, isa))
		return arch->fp;
	const uint64_t choices[] = { clew_slot_bit(arch->sp), clew_slot_bit(arch->fp), isa->preserved,
				     UINT64_MAX };
	for (size_t i = 0; i < CLEW_COUNT(choices); i++) {
		for (unsigned slot = 0; slot < arch->pc; slot++) {
			if ((choices[i] & clew_slot_bit(slot)) && state->registers[slot].term == term)
				return slot;
		}
	}
	return CLEW_NO_SLOT;
}

/** Restates a value that is in terms of the function's start in terms of a register at the place. */
static struct clew_value from_register(const struct clew_state *state, const struct clew_isa *isa,
				       struct clew_value value)
{
	unsigned slot = find_holder(state, isa, value.term);
	if (slot == CLEW_NO_SLOT)
		return (struct clew_value){ CLEW_TERM_UNKNOWN, 0 };
	return clew_value_plus(clew_initial_value(slot),
			       (int64_t)value.offset - state->registers[slot].offset);
}

/** The same, also through a word of a realigned stack. */
static struct clew_value restate(struct clew_analysis *analysis, const struct clew_state *state,
				 struct clew_value value)
{
	const struct clew_isa *isa = analysis->isa;
	struct clew_value direct = from_register(state, isa, value);
	unsigned slot = clew_terms_origin(&analysis->terms, direct);
	if (slot == isa->arch->sp || slot == isa->arch->fp)
		return direct;
	for (const struct clew_store *store = state->stores; store < state->stores + state->store_count;
	     store++) {
		if (store->value.term != value.term || store->address.term == value.term)
			continue;
		struct clew_value word =
			clew_terms_load(&analysis->terms, from_register(state, isa, store->address));
		if (clew_value_is_known(word))
			return clew_value_plus(word, (int64_t)value.offset - store->value.offset);
	}
	return direct;
}

/** Where the value is now that @p slot had at the function's start. */
static struct clew_value recover(struct clew_analysis *analysis, const struct clew_state *state,
				 unsigned slot)
{
	struct clew_value value = clew_initial_value(slot);
	const struct clew_store *saved = find_saved(state, analysis->isa, value);
	if (saved)
		return clew_terms_load(&analysis->terms, restate(analysis, state, saved->address));
	return clew_values_equal(state->registers[slot], value) ? value
								: from_register(state, analysis->isa, value);
}

static bool find_caller(struct clew_analysis *analysis, const struct clew_state *state,
			struct clew_state *ret)
{
	const struct clew_isa *isa = analysis->isa;
	clew_state_start(ret);
	for (unsigned slot = 0; slot < isa->arch->pc; slot++) {
		if (isa->preserved & clew_slot_bit(slot))
			ret->registers[slot] = recover(analysis, state, slot);
	}
	struct clew_value cfa = restate(analysis, state, clew_entry_cfa(isa)),
			  pc = recover(analysis, state, isa->link);
	ret->registers[isa->arch->sp] = cfa;
	ret->registers[isa->arch->pc] = pc;
	return clew_value_is_known(cfa) && clew_value_is_known(pc) && !pc.offset;
}

static void refute(struct attempt *attempt)
{
	attempt->is_refuted |= !attempt->explorer.path.is_doubtful || !attempt->is_confirmed;
	attempt->explorer.is_live = false;
}

static void confirm(struct attempt *attempt)
{
	attempt->is_confirmed |= !attempt->explorer.path.is_doubtful;
}

/* A start in the middle of a function, or at its cold part, soon calls or returns without a fit frame. */
static void judge_call(struct attempt *attempt)
{
	struct clew_explorer *explorer = &attempt->explorer;
	const struct clew_isa *isa = explorer->analysis->isa;
	const struct clew_state *state = &explorer->path.state;
	struct clew_value sp = state->registers[isa->arch->sp], cfa = clew_entry_cfa(isa);
	int64_t frame = (int64_t)cfa.offset - sp.offset;
	bool is_fit = clew_isa_pushes_return(isa)
			      ? sp.term != cfa.term || frame % isa->call_alignment == 0
			      : find_saved(state, isa, clew_initial_value(isa->link)) != NULL;
	if (is_fit || has_frame_record(state, isa))
		confirm(attempt);
	else if (clew_fate_of(explorer->analysis, explorer->instruction.target) != CLEW_FATE_RETURNS)
		refute(attempt);
}

static void judge_exit(struct attempt *attempt)
{
	struct clew_explorer *explorer = &attempt->explorer;
	const struct clew_isa *isa = explorer->analysis->isa;
	struct clew_state exit;
	clew_explorer_exit(explorer, &exit);
	struct clew_value sp = exit.registers[isa->arch->sp];
	bool has_link = exit.registers[isa->arch->pc].term != CLEW_TERM_SPOILED;
	if (has_link && clew_values_equal(sp, clew_entry_cfa(isa))) {
		if (explorer->path.has_released || explorer->instruction.flow != CLEW_FLOW_COMPUTED)
			confirm(attempt);
	} else if (explorer->instruction.flow != CLEW_FLOW_COMPUTED && sp.term < CLEW_TERM_LOAD) {
		refute(attempt);
	}
}

static void note_cases(struct attempt *attempt)
{
	const struct clew_explorer *explorer = &attempt->explorer;
	const struct clew_instruction *instruction = &explorer->instruction;
	bool is_switch = clew_explorer_is_at_blind_switch(explorer) ||
			 (instruction->flow == CLEW_FLOW_COMPUTED && !explorer->path.has_released);
	if (is_switch && !attempt->at_switch.address)
		attempt->at_switch = explorer->path;
	uint64_t next = is_switch ? instruction->target : explorer->path.address + instruction->size;
	if ((is_switch || instruction->condition == CLEW_ALWAYS) &&
	    next <= clew_place_address(explorer->analysis->place))
		CLEW_PUSH(&attempt->cases, next);
}

static void observe(struct attempt *attempt)
{
	struct clew_explorer *explorer = &attempt->explorer;
	const struct clew_analysis *analysis = explorer->analysis;
	const struct clew_instruction *instruction = &explorer->instruction;
	struct clew_value sp = explorer->path.state.registers[analysis->isa->arch->sp],
			  cfa = clew_entry_cfa(analysis->isa);
	attempt->has_varying_frame |= sp.term != cfa.term;
	if (sp.term == cfa.term && sp.offset > cfa.offset)
		refute(attempt);
	else if (instruction->flow == CLEW_FLOW_CALL)
		judge_call(attempt);
	else if (clew_explorer_is_at_exit(explorer))
		judge_exit(attempt);
	if (instruction->flow != CLEW_FLOW_NEXT && !instruction->table)
		note_cases(attempt);

	struct clew_place place = analysis->place;
	bool is_here = place.is_return ? instruction->flow == CLEW_FLOW_CALL &&
						 explorer->path.address + instruction->size == place.pc
				       : explorer->path.address == place.pc;
	if (is_here && explorer->is_live && !attempt->is_reached) {
		attempt->is_reached = true;
		attempt->is_reached_doubtfully = explorer->path.is_doubtful;
		attempt->at_place = explorer->path.state;
		if (place.is_return)
			clew_state_pass_call(&attempt->at_place, analysis->isa, analysis->isa->preserved);
	}
}

/** Takes the nearest block before the place for a case of the switch. Returns false if there is none left. */
static bool guess_case(struct attempt *attempt)
{
	if (attempt->is_reached || !attempt->at_switch.address || !attempt->cases.count)
		return false;
	uint64_t *nearest = attempt->cases.items;
	CLEW_EACH(address, &attempt->cases) {
		if (*address > *nearest)
			nearest = address;
	}
	attempt->at_switch.address = *nearest;
	attempt->at_switch.is_doubtful = true;
	*nearest = attempt->cases.items[--attempt->cases.count];
	clew_explorer_add(&attempt->explorer, &attempt->at_switch);
	return true;
}

static bool is_decided(const struct attempt *attempt, bool is_guess)
{
	// An alloca on any path may come before the place.
	if (attempt->is_reached && attempt->explorer.analysis->place.lacks_fp)
		return attempt->has_varying_frame;
	if (attempt->is_reached)
		return attempt->is_confirmed || attempt->is_refuted;
	// Code with conventions of its own, such as V8's, may look refuted and still keep a frame record.
	return attempt->is_refuted && is_guess;
}

static bool has_fixed_frame(const struct attempt *attempt)
{
	return !attempt->has_varying_frame && !attempt->explorer.is_incomplete && !attempt->at_switch.address;
}

static enum clew_confidence try_start(struct clew_analysis *analysis, uint64_t start, uint64_t size,
				      struct clew_state *ret)
{
	const struct clew_isa *isa = analysis->isa;
	bool is_guess = !analysis->function->size;
	CLEW_AUTO(attempt) struct attempt attempt = { 0 };
	struct clew_explorer *explorer = &attempt.explorer;
	clew_explorer_start(explorer, analysis);
	// A start that is only a guess shows itself wrong in the code before it, too.
	explorer->low = is_guess ? start - CLEW_MIN(start, size) : start;
	explorer->high = start + size;
	clew_path_start(&explorer->path, start);
	if (clew_isa_pushes_return(isa))
		clew_state_store(&explorer->path.state, clew_initial_value(isa->arch->sp),
				 clew_initial_value(isa->link));
	clew_explorer_add(explorer, &explorer->path);
	do {
		while (!is_decided(&attempt, is_guess) && clew_explorer_next(explorer))
			observe(&attempt);
	} while (!is_decided(&attempt, is_guess) && analysis->budget && guess_case(&attempt));
	if (!attempt.is_reached)
		return CLEW_NOT_FOUND;
	bool has_record = has_frame_record(&attempt.at_place, isa);
	if (analysis->place.lacks_fp && has_fixed_frame(&attempt))
		attempt.at_place.registers[isa->arch->fp] = (struct clew_value){ CLEW_TERM_UNKNOWN, 0 };
	if (!find_caller(analysis, &attempt.at_place, ret))
		return CLEW_NOT_FOUND;
	if (has_record)
		return CLEW_RECORDED;
	if (attempt.is_refuted)
		return CLEW_NOT_FOUND;
	if (is_guess && !attempt.is_confirmed)
		return CLEW_POSSIBLE;
	// It may be an earlier function that has run on into this one.
	return is_guess && attempt.is_reached_doubtfully ? CLEW_LIKELY_RIGHT : CLEW_CONFIRMED;
}

enum clew_confidence clew_follow_from_start(struct clew_analysis *analysis, struct clew_state *ret)
{
	const struct clew_function_code *function = analysis->function;
	if (function->size)
		return try_start(analysis, function->start, function->size, ret);
	const struct clew_isa *isa = analysis->isa;
	uint64_t last = analysis->place.pc - (analysis->place.is_return ? isa->alignment : 0);
	enum clew_confidence best = CLEW_NOT_FOUND;
	for (uint64_t start = last, doubted = 0;
	     last - start < LARGEST_FUNCTION && analysis->budget && doubted < MOST_DOUBTED_STARTS &&
	     clew_window_holds(&function->code, start, 1);
	     start -= isa->alignment) {
		if (!isa->may_start_function(&function->code, start))
			continue;
		struct clew_state caller;
		enum clew_confidence found = try_start(analysis, start, LARGEST_FUNCTION, &caller);
		if (found > best) {
			best = found;
			*ret = caller;
		}
		if (best >= CLEW_LIKELY_RIGHT)
			break;
		doubted += found;
	}
	return best;
}
