#include "disasm/explorer.h"

#include "disasm/jump_table.h"

enum {
	MOST_WAITING_PATHS = 1024,
};

void clew_explorer_start(struct clew_explorer *explorer, struct clew_analysis *analysis)
{
	*explorer = (struct clew_explorer){ .analysis = analysis, .high = UINT64_MAX };
}

void clew_explorer_cleanup(struct clew_explorer *explorer)
{
	CLEW_RELEASE(&explorer->branches);
	CLEW_RELEASE(&explorer->behind_calls);
	clew_table_cleanup(&explorer->visited);
}

void clew_path_start(struct clew_code_path *path, uint64_t address)
{
	memset(path, 0, offsetof(struct clew_code_path, state));
	path->address = address;
	clew_state_start(&path->state);
}

void clew_explorer_add(struct clew_explorer *explorer, const struct clew_code_path *path)
{
	if (explorer->branches.count == MOST_WAITING_PATHS)
		explorer->is_incomplete = true;
	else if (!clew_table_get(&explorer->visited, path->address))
		*CLEW_EXTEND(&explorer->branches, 1) = *path;
}

static bool is_at_end(const struct clew_explorer *explorer, const struct clew_code_path *path)
{
	const struct clew_function_code *function = explorer->analysis->function;
	return function->size && path->address == function->start + function->size;
}

void clew_explorer_add_after_call(struct clew_explorer *explorer, const struct clew_code_path *path,
				  uint64_t callee)
{
	if (is_at_end(explorer, path))
		return;
	if (explorer->behind_calls.count == MOST_WAITING_PATHS) {
		explorer->is_incomplete = true;
		return;
	}
	struct clew_code_path *added = CLEW_EXTEND(&explorer->behind_calls, 1);
	*added = *path;
	added->callee = callee;
	added->has_released = false;
}

/* Only the starts of blocks are marked. A path that joins in the middle of one ends with it. */
static bool enter_block(struct clew_explorer *explorer)
{
	struct clew_slot *slot = clew_table_probe(&explorer->visited, explorer->path.address);
	return !slot->value && clew_table_fill(&explorer->visited, slot, explorer->path.address, true);
}

static bool pass_call(struct clew_explorer *explorer)
{
	struct clew_code_path *path = &explorer->path;
	enum clew_fate fate = clew_fate_of(explorer->analysis, path->callee);
	// Assembly may keep its stack pointer in any register that its own subroutines leave alone.
	const struct clew_isa *isa = explorer->analysis->isa;
	clew_state_pass_call(&path->state, isa,
			     fate == CLEW_FATE_RETURNS ? ~clew_slot_bit(CLEW_RESULT_SLOT) : isa->preserved);
	if (fate == CLEW_FATE_UNKNOWN && isa->starts_literals &&
	    isa->starts_literals(&explorer->analysis->function->code, path->address))
		return false;
	if (fate == CLEW_FATE_UNKNOWN && !path->is_doubtful) {
		path->is_doubtful = true;
		path->call_sp = path->state.registers[isa->arch->sp];
	}
	return fate != CLEW_FATE_NEVER_RETURNS;
}

static bool take_waiting_path(struct clew_explorer *explorer)
{
	while (explorer->branches.count) {
		explorer->path = explorer->branches.items[--explorer->branches.count];
		if (enter_block(explorer))
			return true;
	}
	while (explorer->calls_passed < explorer->behind_calls.count) {
		explorer->path = explorer->behind_calls.items[explorer->calls_passed++];
		if (!clew_table_get(&explorer->visited, explorer->path.address) && pass_call(explorer))
			return enter_block(explorer);
	}
	return false;
}

static bool fetch(struct clew_explorer *explorer)
{
	struct clew_analysis *analysis = explorer->analysis;
	struct clew_code_path *path = &explorer->path;
	if (path->address < explorer->low || path->address >= explorer->high)
		return false;
	if (!analysis->budget ||
	    !clew_decode(analysis->isa, &analysis->function->code, path->address, &explorer->instruction)) {
		explorer->is_incomplete = true;
		return false;
	}
	analysis->budget--;
	if (path->governed) {
		path->governed--;
		explorer->instruction.condition = CLEW_IF_OTHER;
	}
	path->governed |= explorer->instruction.governs;
	path->skipped_stack_change &=
		explorer->instruction.condition != CLEW_ALWAYS || explorer->instruction.governs;
	return true;
}

static bool execute(struct clew_explorer *explorer, struct clew_code_path *path)
{
	struct clew_analysis *analysis = explorer->analysis;
	const struct clew_value *sp = &path->state.registers[analysis->isa->arch->sp], before = *sp;
	if (!clew_state_execute(&path->state, &analysis->terms, analysis->isa, &explorer->instruction))
		return false;
	if (!clew_values_equal(*sp, before))
		path->has_released = sp->term == before.term && sp->offset > before.offset;
	return true;
}

/** The path takes a conditional instruction as not executed, and what it would have set as unknown. */
static void skip(struct clew_explorer *explorer)
{
	const struct clew_instruction *instruction = &explorer->instruction;
	uint64_t written = instruction->clobbered, sp = clew_slot_bit(explorer->analysis->isa->arch->sp);
	for (size_t i = 0; i < instruction->effect_count; i++) {
		if (instruction->effects[i].kind != CLEW_EFFECT_STORE)
			written |= clew_slot_bit(instruction->effects[i].slot);
	}
	explorer->path.skipped_stack_change |= (written & sp) != 0;
	explorer->instruction = (struct clew_instruction){ .clobbered = written & sp ? 0 : written };
	execute(explorer, &explorer->path);
}

/** With a condition, that is for a loop's last round, as in OpenSSL's hashes. Only it leads to a return. */
static bool reloads_stack_pointer(const struct clew_explorer *explorer)
{
	const struct clew_instruction_effect *effect = explorer->instruction.effects;
	return explorer->instruction.effect_count == 1 && effect->kind == CLEW_EFFECT_LOAD &&
	       effect->slot == explorer->analysis->isa->arch->sp;
}

static void add_cases(struct clew_explorer *explorer)
{
	struct clew_analysis *analysis = explorer->analysis;
	struct clew_case_reader cases =
		clew_cases_of(analysis->isa, &analysis->function->code, &explorer->instruction);
	struct clew_code_path path = explorer->path;
	for (uint64_t address; (address = clew_next_case(&cases));) {
		bool is_repeat = address == path.address;
		path.address = address;
		if (!is_repeat)
			clew_explorer_add(explorer, &path);
	}
}

/** Returns false if the path ends here. */
static bool step(struct clew_explorer *explorer)
{
	const struct clew_instruction *instruction = &explorer->instruction;
	struct clew_code_path *path = &explorer->path;
	bool is_conditional = instruction->condition != CLEW_ALWAYS;
	uint64_t next = path->address + instruction->size;
	path->address = next;
	if (path->is_doubtful && instruction->flow == CLEW_FLOW_NEXT && is_at_end(explorer, path))
		return false;
	switch (instruction->flow) {
	case CLEW_FLOW_NEXT:
		if (!is_conditional || reloads_stack_pointer(explorer))
			return execute(explorer, path);
		skip(explorer);
		return true;
	case CLEW_FLOW_CALL:
		if (!is_conditional)
			clew_explorer_add_after_call(explorer, path, instruction->target);
		return is_conditional;
	case CLEW_FLOW_JUMP:
		path->address = instruction->target;
		if (!is_conditional)
			return enter_block(explorer);
		if (!path->skipped_stack_change)
			clew_explorer_add(explorer, path);
		path->address = next;
		return enter_block(explorer);
	case CLEW_FLOW_SWITCH:
		if (instruction->table)
			add_cases(explorer);
		return is_conditional;
	default:
		return is_conditional;
	}
}

bool clew_explorer_next(struct clew_explorer *explorer)
{
	explorer->is_live = explorer->is_live && step(explorer) && fetch(explorer);
	while (!explorer->is_live && take_waiting_path(explorer))
		explorer->is_live = fetch(explorer);
	return explorer->is_live;
}

bool clew_explorer_is_at_exit(const struct clew_explorer *explorer)
{
	enum clew_flow flow = explorer->instruction.flow;
	return (flow == CLEW_FLOW_RETURN || flow == CLEW_FLOW_TAIL_CALL || flow == CLEW_FLOW_COMPUTED) &&
	       !explorer->path.skipped_stack_change;
}

void clew_explorer_exit(struct clew_explorer *explorer, struct clew_state *ret)
{
	struct clew_analysis *analysis = explorer->analysis;
	*ret = explorer->path.state;
	clew_state_execute(ret, &analysis->terms, analysis->isa, &explorer->instruction);
	if (explorer->instruction.flow != CLEW_FLOW_RETURN)
		clew_state_return(ret, &analysis->terms, analysis->isa);
}
