/*
 * EHABI's tables hold only at calls, and a signal can arrive in a prologue or an epilogue. So the code is
 * run on paper from there, up to a call, where the table holds, or to a return, where none is needed.
 */
#include "disasm/arm.h"
#include "runtime/backtrace.h"
#include "runtime/kernel.h"
#include "runtime/signal.h"
#include "runtime/tables.h"

enum {
	MOST_INSTRUCTIONS = 512,
	MOST_STORES = 16, /**< A prologue's come first, and fit. */
	LONGEST_INSTRUCTION = 4,
	FOLLOWED = CLEW_ARM_PRESERVED | 1 << CLEW_LINK, /**< The registers that a caller can need. */
};

struct run {
	uint32_t r[CLEW_INTEGER_COUNT];
	uint32_t unknown;  /**< A bit for each register. */
	unsigned governed; /**< How many more instructions an earlier one makes conditional. */
	bool is_looping;   /**< It has jumped back, so it takes the next branch that leads on. */
	size_t store_count;
	struct {
		uint32_t address, value;
	} stores[MOST_STORES];
	struct clew_window code;
	struct clew_own_stack *stack;
};

enum progress {
	GOES_ON,
	HAS_RETURNED,
	NEEDS_TABLE,
};

static bool reach_code(struct run *run, uint32_t address, size_t size)
{
	if (clew_window_holds(&run->code, address, size))
		return true;
	uintptr_t start = clew_page_of(address), end = clew_page_of(address + size - 1) + CLEW_SMALLEST_PAGE;
	if (!clew_is_readable(address, size))
		return false;
	run->code = (struct clew_window){ start, { (const uint8_t *)start, end - start } };
	return true;
}

static bool load(struct run *run, uint32_t address, uint32_t *ret)
{
	for (size_t i = run->store_count; i--;) {
		if (run->stores[i].address == address) {
			*ret = run->stores[i].value;
			return true;
		}
	}
	if (!clew_stack_reach(run->stack, address, CLEW_WORD))
		return false;
	*ret = clew_peek(address);
	return true;
}

static bool is_known(const struct run *run, unsigned slot)
{
	return !(run->unknown >> slot & 1);
}

static void perform(struct run *run, struct clew_instruction_effect effect)
{
	uint32_t value = run->r[effect.base] + (uint32_t)effect.operand;
	if (effect.kind == CLEW_EFFECT_STORE) {
		if (effect.base == CLEW_SP && (FOLLOWED >> effect.slot & 1) &&
		    run->store_count < MOST_STORES) {
			run->stores[run->store_count].address = value;
			run->stores[run->store_count++].value = run->r[effect.slot];
		}
		return;
	}
	bool has_value = effect.kind == CLEW_EFFECT_LOAD
				 ? effect.base == CLEW_SP && load(run, value, &value)
				 : effect.kind == CLEW_EFFECT_COPY && is_known(run, effect.base);
	if (has_value)
		run->r[effect.slot] = value;
	run->unknown = (run->unknown & ~(1U << effect.slot)) | (uint32_t)!has_value << effect.slot;
}

static enum progress jump(struct run *run, uint32_t target)
{
	run->is_looping = target < run->r[CLEW_PC];
	run->r[CLEW_PC] = target | (run->r[CLEW_PC] & CLEW_THUMB_BIT);
	return GOES_ON;
}

static enum progress execute(struct run *run, const struct clew_instruction *instruction)
{
	if (instruction->flow == CLEW_FLOW_CALL || instruction->flow == CLEW_FLOW_STOP)
		return NEEDS_TABLE;
	if (instruction->flow == CLEW_FLOW_JUMP || instruction->flow == CLEW_FLOW_SWITCH)
		return instruction->target ? jump(run, (uint32_t)instruction->target) : NEEDS_TABLE;
	for (size_t i = 0; i < instruction->effect_count; i++)
		perform(run, instruction->effects[i]);
	run->unknown |= (uint32_t)instruction->clobbered;
	if (instruction->flow == CLEW_FLOW_NEXT) {
		run->r[CLEW_PC] += instruction->size;
		return is_known(run, CLEW_SP) ? GOES_ON : NEEDS_TABLE;
	}
	if (instruction->flow != CLEW_FLOW_RETURN) // Whatever is jumped to will return for this function.
		perform(run, (struct clew_instruction_effect){ CLEW_EFFECT_COPY, CLEW_PC, CLEW_LINK, 0 });
	return HAS_RETURNED;
}

/* Any path will do, so whatever has a condition is passed over, but for a way out of a loop. */
static enum progress advance(struct run *run)
{
	uint32_t address = clew_code_address(run->r[CLEW_PC]);
	const struct clew_isa *isa = run->r[CLEW_PC] & CLEW_THUMB_BIT ? &clew_isa_thumb : &clew_isa_arm;
	struct clew_instruction instruction;
	if (!reach_code(run, address, LONGEST_INSTRUCTION) ||
	    !clew_decode(isa, &run->code, address, &instruction))
		return NEEDS_TABLE;
	bool has_condition = run->governed || instruction.condition != CLEW_ALWAYS;
	run->governed = run->governed ? run->governed - 1 : instruction.governs;
	bool leaves_loop =
		run->is_looping && instruction.flow == CLEW_FLOW_JUMP && instruction.target > address;
	if (!has_condition || leaves_loop)
		return execute(run, &instruction);
	run->r[CLEW_PC] += instruction.size;
	return GOES_ON;
}

static bool return_by_table(struct run *run)
{
	struct clew_plan plan = { 0 };
	struct clew_row row;
	if (clew_tables_read(clew_code_address(run->r[CLEW_PC]), false, &plan, &row) != CLEW_OK ||
	    row.cfa_expression || !is_known(run, row.cfa_slot))
		return false;
	uint32_t cfa = run->r[row.cfa_slot] + (uint32_t)row.cfa_offset;
	for (uint8_t slot = 0; slot < CLEW_INTEGER_COUNT; slot++) {
		struct clew_rule rule = clew_row_rule(&row, slot);
		if (rule.kind == CLEW_RULE_SAME)
			continue;
		if (rule.kind != CLEW_RULE_SAVED || !load(run, cfa + (uint32_t)rule.value, &run->r[slot]))
			return false;
		run->unknown &= ~(1U << slot);
	}
	run->r[CLEW_SP] = cfa;
	run->unknown &= ~(1U << CLEW_SP);
	perform(run, (struct clew_instruction_effect){ CLEW_EFFECT_COPY, CLEW_PC, row.return_slot, 0 });
	return true;
}

/** A signal trampoline's system call does not come back, and its table holds throughout. */
static CLEW_NOINLINE bool is_in_trampoline(uint32_t pc)
{
	struct clew_row row;
	return clew_is_in_trampoline(clew_code_address(pc), &row);
}

bool clew_step_by_instructions(struct clew_cursor *cursor, struct clew_own_stack *stack)
{
	struct run run = { .stack = stack };
	__builtin_memcpy(run.r, cursor->r, sizeof(run.r));
	if (is_in_trampoline(run.r[CLEW_PC]))
		return false;
	enum progress progress = GOES_ON;
	for (size_t count = 0; count < MOST_INSTRUCTIONS && progress == GOES_ON; count++)
		progress = advance(&run);
	if ((progress != HAS_RETURNED && !return_by_table(&run)) || !is_known(&run, CLEW_PC) ||
	    !is_known(&run, CLEW_SP) || run.r[CLEW_SP] < cursor->r[CLEW_SP] ||
	    !(clew_may_be_return_address(run.r[CLEW_PC]) || is_in_trampoline(run.r[CLEW_PC])))
		return false;
	__builtin_memcpy(cursor->r, run.r, sizeof(run.r));
	cursor->is_interrupted = false;
	return true;
}
