#include "disasm/derive.h"

#include "disasm/arm_guess.h"
#include "disasm/methods.h"
#include "support/buffer.h"

/* How many instructions each method may decode. */
enum {
	BUDGET = 20000,
	EDGE_BUDGET = 400,
};

enum {
	OP_DEREF = 0x06,
	OP_CONST4S = 0x0d,
	OP_PLUS = 0x22,
	OP_BREG0 = 0x70,
};

/*
 * The walk caches only the common shapes of rows. It asks for the others, and at places that have none,
 * with every sample.
 */
struct answer {
	enum clew_outcome outcome;
	struct clew_row row;
};

enum {
	MOST_ANSWERS = 1024
};

struct clew_deriver {
	const struct clew_arch *arch;
	struct clew_table fates;
	CLEW_VECTOR(struct answer) answers;
	struct clew_table answers_by_place;
	CLEW_VECTOR(clew_buffer) expressions; /**< Those of one row each. */
	struct clew_table expressions_by_hash;
};

struct clew_deriver *clew_deriver_create(const struct clew_arch *arch)
{
	struct clew_deriver *deriver = CLEW_NEW(struct clew_deriver);
	deriver->arch = arch;
	return deriver;
}

void clew_deriver_destroy(struct clew_deriver *deriver)
{
	if (!deriver)
		return;
	CLEW_EACH(expressions, &deriver->expressions)
		CLEW_RELEASE(expressions);
	CLEW_RELEASE(&deriver->expressions);
	clew_table_cleanup(&deriver->expressions_by_hash);
	clew_table_cleanup(&deriver->fates);
	CLEW_RELEASE(&deriver->answers);
	clew_table_cleanup(&deriver->answers_by_place);
	free(deriver);
}

static void put_operations(clew_buffer *out, const struct clew_terms *terms, struct clew_value value)
{
	if (value.term >= CLEW_TERM_LOAD) {
		put_operations(out, terms, clew_terms_address(terms, value.term));
		clew_put_byte(out, OP_DEREF);
	} else {
		clew_put_byte(out, OP_BREG0 + value.term - CLEW_TERM_REGISTER);
		clew_put_byte(out, 0);
	}
	clew_put_byte(out, OP_CONST4S);
	clew_put(out, &value.offset, sizeof(value.offset));
	clew_put_byte(out, OP_PLUS);
}

/** Returns the expression's offset, which is never 0. */
static int32_t put_expression(clew_buffer *out, const struct clew_terms *terms, struct clew_value value)
{
	if (!out->count)
		clew_put_byte(out, 0);
	size_t offset = out->count;
	clew_put_byte(out, 0);
	put_operations(out, terms, value);
	out->items[offset] = (char)(out->count - offset - 1);
	return (int32_t)offset;
}

/** Returns a lasting copy, and may take the buffer for that. */
static struct clew_bytes keep_expressions(struct clew_deriver *deriver, clew_buffer *made)
{
	uint64_t hash = clew_hash(made->items, made->count);
	struct clew_table *table = &deriver->expressions_by_hash;
	struct clew_slot *slot = clew_table_probe(table, hash);
	for (; slot->value; slot = clew_table_probe_next(table, slot)) {
		const clew_buffer *kept = &deriver->expressions.items[slot->value - 1];
		if (kept->count == made->count && memcmp(kept->items, made->items, made->count) == 0)
			return (struct clew_bytes){ (const uint8_t *)kept->items, kept->count };
	}
	CLEW_PUSH(&deriver->expressions, *made);
	clew_table_fill(table, slot, hash, (uint32_t)deriver->expressions.count);
	return (struct clew_bytes){ (const uint8_t *)CLEW_TAKE(made->items), made->count };
}

static struct clew_rule make_rule(const struct clew_terms *terms, unsigned slot, struct clew_value value,
				  struct clew_value cfa, clew_buffer *expressions)
{
	unsigned origin = clew_terms_origin(terms, value);
	struct clew_value address = clew_terms_address(terms, value.term);
	if (origin == CLEW_NO_SLOT || value.offset)
		return (struct clew_rule){ CLEW_RULE_UNDEFINED, 0 };
	if (!clew_value_is_known(address))
		return (struct clew_rule){ origin == slot ? CLEW_RULE_SAME : CLEW_RULE_REGISTER,
					   (int32_t)origin };
	if (address.term == cfa.term)
		return (struct clew_rule){ CLEW_RULE_SAVED,
					   clew_value_plus(address, -(int64_t)cfa.offset).offset };
	return (struct clew_rule){ CLEW_RULE_SAVED_EXPRESSION, put_expression(expressions, terms, address) };
}

/** Returns false if the caller's stack pointer or pc cannot be put as a rule. */
static bool make_row(struct clew_deriver *deriver, const struct clew_analysis *analysis,
		     const struct clew_state *caller, struct clew_row *ret)
{
	const struct clew_isa *isa = analysis->isa;
	const struct clew_terms *terms = &analysis->terms;
	struct clew_value cfa = caller->registers[isa->arch->sp];
	unsigned origin = clew_terms_origin(terms, cfa);
	if (origin == CLEW_NO_SLOT)
		return false;
	CLEW_AUTO(vector) clew_buffer expressions = { 0 };
	clew_row_start(ret, isa->arch, isa->link);
	ret->source = CLEW_ROW_INSTRUCTIONS;
	ret->cfa_slot = (uint8_t)origin;
	ret->cfa_offset = cfa.offset;
	if (cfa.term >= CLEW_TERM_LOAD)
		ret->cfa_expression = put_expression(&expressions, terms, cfa);
	for (uint64_t left = isa->preserved | clew_slot_bit(isa->link); left; left &= left - 1) {
		uint8_t slot = (uint8_t)__builtin_ctzll(left);
		struct clew_value value = caller->registers[slot == isa->link ? isa->arch->pc : slot];
		struct clew_rule rule = make_rule(terms, slot, value, cfa, &expressions);
		clew_row_set(ret, slot, rule.kind, rule.value);
	}
	if (expressions.count)
		ret->expressions = keep_expressions(deriver, &expressions);
	return !clew_row_is_root(ret);
}

/** Whether the frame pointer is popped from just under the return address, with no use made of it. */
static bool may_have_frame_record(const struct clew_analysis *analysis, const struct clew_state *caller)
{
	const struct clew_arch *arch = analysis->isa->arch;
	struct clew_value cfa = caller->registers[arch->sp];
	struct clew_value saved_at = clew_terms_address(&analysis->terms, caller->registers[arch->fp].term);
	return cfa.term == clew_initial_value(arch->sp).term &&
	       clew_values_equal(saved_at, clew_value_plus(cfa, -2 * arch->word_size));
}

static enum clew_confidence follow_from_start(struct clew_analysis *analysis, struct clew_state *ret)
{
	analysis->budget = BUDGET;
	return clew_follow_from_start(analysis, ret);
}

static bool is_frameless(const struct clew_analysis *analysis, const struct clew_state *caller)
{
	return clew_isa_pushes_return(analysis->isa) &&
	       clew_values_equal(caller->registers[analysis->isa->arch->sp], clew_entry_cfa(analysis->isa));
}

/*
 * A frame record is best. Next comes the way to a return, because a symbol may stand at a cold part or at a
 * label that is no start. Looking for a start is slow, and comes last.
 */
static bool find_caller(struct clew_analysis *analysis, struct clew_state *ret)
{
	if (analysis->place.lacks_fp)
		return follow_from_start(analysis, ret) == CLEW_RECORDED;
	bool has_start = analysis->function->size;
	enum clew_confidence from_start = has_start ? follow_from_start(analysis, ret) : CLEW_NOT_FOUND;
	if (from_start == CLEW_RECORDED)
		return true;
	analysis->budget = BUDGET;
	struct clew_state caller;
	enum clew_confidence to_return = clew_follow_to_return(analysis, &caller);
	if (!has_start && (to_return < CLEW_CONFIRMED || may_have_frame_record(analysis, &caller)))
		from_start = follow_from_start(analysis, ret);
	if (to_return >= from_start && to_return)
		*ret = caller;
	// V8's builtins move the return address with the stack pointer, by a variable amount, and jump on.
	bool is_tail_call = has_start && to_return && !from_start && !analysis->place.is_return &&
			    is_frameless(analysis, ret);
	return is_tail_call || to_return + from_start > CLEW_POSSIBLE;
}

static enum clew_outcome derive(struct clew_deriver *deriver, struct clew_analysis *analysis,
				struct clew_row *ret)
{
	struct clew_state caller;
	if (analysis->function->is_generated) {
		bool is_found =
			clew_follow_generated(analysis, &caller) && make_row(deriver, analysis, &caller, ret);
		return is_found && !ret->expressions.size ? CLEW_OK : CLEW_NOT_COVERED;
	}
	analysis->budget = BUDGET;
	enum clew_root root = clew_find_root(analysis);
	if (root == CLEW_ROOT) {
		clew_row_start_root(ret, deriver->arch);
		ret->source = CLEW_ROW_INSTRUCTIONS;
		return CLEW_OK;
	}
	// Without knowing that the function keeps a frame record, a step by it could skip a caller.
	if (!find_caller(analysis, &caller) || !make_row(deriver, analysis, &caller, ret))
		return CLEW_UNKNOWN_REGISTER;
	ret->is_root_in_child = root == CLEW_ROOT_IN_CHILD;
	return CLEW_OK;
}

static struct clew_analysis start_analysis(struct clew_deriver *deriver,
					   const struct clew_function_code *function, struct clew_place place)
{
	return (struct clew_analysis){
		.isa = clew_isa_of(deriver->arch, place.is_thumb),
		.function = function,
		.place = place,
		.fates = &deriver->fates,
	};
}

static void clew_analysis_cleanup(struct clew_analysis *analysis)
{
	clew_terms_cleanup(&analysis->terms);
}

static enum clew_outcome derive_in_mode(struct clew_deriver *deriver,
					const struct clew_function_code *function, struct clew_place place,
					struct clew_row *ret)
{
	CLEW_AUTO(analysis) struct clew_analysis analysis = start_analysis(deriver, function, place);
	return derive(deriver, &analysis, ret);
}

/** A return address says whether it is Thumb code, but a sample's pc does not. */
static bool lacks_mode(const struct clew_deriver *deriver, const struct clew_function_code *function,
		       struct clew_place place)
{
	return deriver->arch == &clew_arch_arm && !place.is_return && !place.is_thumb && !function->is_arm;
}

static bool find_same_caller(const struct clew_row *a, const struct clew_row *b)
{
	struct clew_rule one = clew_row_rule(a, a->return_slot), other = clew_row_rule(b, b->return_slot);
	return a->cfa_slot == b->cfa_slot && a->cfa_offset == b->cfa_offset && !a->expressions.size &&
	       !b->expressions.size && one.kind == other.kind && one.value == other.value;
}

/** Code that is read in the wrong set may well lead to a return. So in doubt, the sets must not disagree. */
static enum clew_outcome derive_in_unknown_mode(struct clew_deriver *deriver,
						const struct clew_function_code *function,
						struct clew_place place, struct clew_row *ret)
{
	enum clew_arm_guess guess = clew_guess_arm_mode(&function->code, place.pc);
	place.is_thumb = guess >= CLEW_LIKELY_THUMB;
	enum clew_outcome outcome = derive_in_mode(deriver, function, place, ret);
	if (outcome != CLEW_OK || guess == CLEW_SURELY_ARM || guess == CLEW_SURELY_THUMB)
		return outcome;
	place.is_thumb = !place.is_thumb;
	struct clew_row other;
	bool is_disputed =
		derive_in_mode(deriver, function, place, &other) == CLEW_OK && !find_same_caller(ret, &other);
	return is_disputed ? CLEW_UNKNOWN_REGISTER : CLEW_OK;
}

static void remember(struct clew_deriver *deriver, uint64_t key, enum clew_outcome outcome,
		     const struct clew_row *row)
{
	if (deriver->answers.count == MOST_ANSWERS) {
		deriver->answers.count = 0;
		clew_table_cleanup(&deriver->answers_by_place);
	}
	CLEW_PUSH(&deriver->answers, (struct answer){ outcome, *row });
	clew_table_set(&deriver->answers_by_place, key, (uint32_t)deriver->answers.count);
}

enum clew_outcome clew_derive_row(struct clew_deriver *deriver, const struct clew_function_code *function,
				  struct clew_place place, struct clew_row *ret)
{
	uint64_t key = place.pc << 3 | (uint64_t)place.lacks_fp << 2 | (uint64_t)place.is_return << 1 |
		       place.is_thumb;
	uint32_t known = function->is_generated ? 0 : clew_table_get(&deriver->answers_by_place, key);
	if (known) {
		*ret = deriver->answers.items[known - 1].row;
		return deriver->answers.items[known - 1].outcome;
	}
	enum clew_outcome outcome = lacks_mode(deriver, function, place)
					    ? derive_in_unknown_mode(deriver, function, place, ret)
					    : derive_in_mode(deriver, function, place, ret);
	if (!function->is_generated)
		remember(deriver, key, outcome, ret);
	return outcome;
}

/** Whether the row says that the function has done nothing to its frame yet. */
static bool is_as_at_entry(const struct clew_row *row, const struct clew_arch *arch)
{
	return row->cfa_slot == arch->sp && !row->cfa_offset && !row->changed;
}

static bool derive_near_edge(struct clew_deriver *deriver, const struct clew_function_code *function,
			     struct clew_place place, struct clew_row *ret)
{
	CLEW_AUTO(analysis) struct clew_analysis analysis = start_analysis(deriver, function, place);
	analysis.budget = EDGE_BUDGET;
	struct clew_state caller;
	return clew_follow_to_near_return(&analysis, &caller) && make_row(deriver, &analysis, &caller, ret);
}

void clew_correct_row(struct clew_deriver *deriver, const struct clew_function_code *function,
		      struct clew_place place, struct clew_row *row)
{
	const struct clew_arch *arch = deriver->arch;
	if (row->is_signal_frame || row->cfa_expression || clew_row_is_root(row) ||
	    clew_row_rule(row, arch->sp).kind != CLEW_RULE_SAME)
		return;
	if (lacks_mode(deriver, function, place))
		place.is_thumb = clew_guess_arm_mode(&function->code, place.pc) >= CLEW_LIKELY_THUMB;
	struct clew_row derived;
	if (is_as_at_entry(row, arch) ? derive_in_mode(deriver, function, place, &derived) != CLEW_OK
				      : !derive_near_edge(deriver, function, place, &derived))
		return;
	// A table that reckons from a frame pointer holds until that is restored.
	bool holds = row->cfa_slot == derived.cfa_slot
			     ? row->cfa_offset == derived.cfa_offset
			     : clew_row_rule(&derived, row->cfa_slot).kind != CLEW_RULE_SAME;
	if (!holds || derived.is_root_in_child || clew_row_is_root(&derived))
		*row = derived;
}
