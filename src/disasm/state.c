#include "disasm/state.h"

static const struct clew_value unknown = { CLEW_TERM_UNKNOWN, 0 };

static struct clew_value add_term(struct clew_terms *terms, struct clew_value address)
{
	CLEW_PUSH(&terms->addresses, address);
	return (struct clew_value){ CLEW_TERM_LOAD + (uint32_t)terms->addresses.count - 1, 0 };
}

struct clew_value clew_terms_load(struct clew_terms *terms, struct clew_value address)
{
	if (address.term < CLEW_TERM_REGISTER)
		return unknown;
	uint64_t key = clew_pair(address.term, (uint32_t)address.offset);
	struct clew_slot *slot = clew_table_probe(&terms->by_address, key);
	if (!slot->value)
		clew_table_fill(&terms->by_address, slot, key, add_term(terms, address).term);
	return (struct clew_value){ slot->value, 0 };
}

struct clew_value clew_terms_address(const struct clew_terms *terms, uint32_t term)
{
	return term >= CLEW_TERM_LOAD ? terms->addresses.items[term - CLEW_TERM_LOAD] : unknown;
}

unsigned clew_terms_origin(const struct clew_terms *terms, struct clew_value value)
{
	enum {
		MOST_LOADS = 3
	};
	for (int loads = 0; loads < MOST_LOADS && value.term >= CLEW_TERM_LOAD; loads++)
		value = clew_terms_address(terms, value.term);
	unsigned slot = value.term - CLEW_TERM_REGISTER;
	return slot < CLEW_TRACKED_SLOTS ? slot : CLEW_NO_SLOT;
}

void clew_terms_cleanup(struct clew_terms *terms)
{
	CLEW_RELEASE(&terms->addresses);
	clew_table_cleanup(&terms->by_address);
}

void clew_state_start(struct clew_state *state)
{
	for (unsigned slot = 0; slot < CLEW_TRACKED_SLOTS; slot++)
		state->registers[slot] = clew_initial_value(slot);
	state->registers[CLEW_ZERO_SLOT] = (struct clew_value){ CLEW_TERM_ZERO, 0 };
	state->store_count = 0;
}

static size_t find_store(const struct clew_state *state, struct clew_value address)
{
	size_t i = 0;
	while (i < state->store_count && !clew_values_equal(state->stores[i].address, address))
		i++;
	return i;
}

/* A prologue's stores come first, so those that find no room are spills, which do not matter. */
void clew_state_store(struct clew_state *state, struct clew_value address, struct clew_value value)
{
	if (!clew_value_is_known(address))
		return;
	size_t i = find_store(state, address);
	if (i == state->store_count && i < CLEW_MOST_STORES && value.term >= CLEW_TERM_REGISTER)
		state->store_count++;
	if (i < state->store_count)
		state->stores[i] = (struct clew_store){ address, value };
}

struct clew_value clew_state_load(const struct clew_state *state, struct clew_terms *terms,
				  struct clew_value address)
{
	size_t i = find_store(state, address);
	return i < state->store_count ? state->stores[i].value : clew_terms_load(terms, address);
}

static struct clew_value result_of(const struct clew_state *state, struct clew_terms *terms,
				   struct clew_instruction_effect effect)
{
	struct clew_value base = state->registers[effect.base];
	if (effect.kind == CLEW_EFFECT_COPY)
		return clew_value_plus(base, effect.operand);
	if (effect.kind == CLEW_EFFECT_LOAD)
		return clew_state_load(state, terms, clew_value_plus(base, effect.operand));
	struct clew_value other = state->registers[effect.operand];
	if (other.term != CLEW_TERM_ZERO)
		return unknown;
	return clew_value_plus(base, effect.kind == CLEW_EFFECT_ADD ? other.offset : -(int64_t)other.offset);
}

bool clew_state_execute(struct clew_state *state, struct clew_terms *terms, const struct clew_isa *isa,
			const struct clew_instruction *instruction)
{
	struct clew_value *registers = state->registers;
	for (size_t i = 0; i < instruction->effect_count; i++) {
		struct clew_instruction_effect effect = instruction->effects[i];
		if (effect.kind != CLEW_EFFECT_STORE)
			registers[effect.slot] = result_of(state, terms, effect);
		else if (registers[effect.slot].term == CLEW_TERM_SPOILED)
			return false;
		else
			clew_state_store(state, clew_value_plus(registers[effect.base], effect.operand),
					 registers[effect.slot]);
	}
	for (uint64_t left = instruction->clobbered & (clew_slot_bit(CLEW_TRACKED_SLOTS) - 1); left;
	     left &= left - 1)
		registers[__builtin_ctzll(left)] = unknown;
	if (!clew_value_is_known(registers[isa->arch->sp]))
		registers[isa->arch->sp] = add_term(terms, unknown);
	return true;
}

void clew_state_pass_call(struct clew_state *state, const struct clew_isa *isa, uint64_t kept)
{
	kept |= clew_slot_bit(isa->arch->sp);
	for (unsigned slot = 0; slot < isa->arch->integer_count; slot++) {
		if (!(kept & clew_slot_bit(slot)))
			state->registers[slot] = unknown;
	}
	state->registers[isa->link].term = CLEW_TERM_SPOILED;
}

void clew_state_return(struct clew_state *state, struct clew_terms *terms, const struct clew_isa *isa)
{
	struct clew_value *pc = &state->registers[isa->arch->pc], *sp = &state->registers[isa->arch->sp];
	if (clew_isa_pushes_return(isa)) {
		*pc = clew_state_load(state, terms, *sp);
		*sp = clew_value_plus(*sp, isa->arch->word_size);
	} else {
		*pc = state->registers[isa->link];
	}
}
