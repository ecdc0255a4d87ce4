#include "disasm/methods.h"

enum {
	LONGEST_ENTRY = 256, /**< In bytes. */
	LONGEST_CHILD = 96,  /**< In bytes, from the system call. */
	MOST_CHILD_STEPS = 24,
};

static bool covers(const struct clew_analysis *analysis, uint64_t address,
		   const struct clew_instruction *instruction)
{
	return clew_place_address(analysis->place) - address < instruction->size;
}

/**
 * Follows the entry point's code straight on. It cannot return, so it ends in a jump, a trap or a call. It
 * decides nothing before its first call, unlike the function that older linkers make a library's entry.
 */
static bool is_in_entry(struct clew_analysis *analysis)
{
	const struct clew_function_code *function = analysis->function;
	uint64_t entry = function->entry & analysis->isa->arch->code_mask;
	bool is_in_entrys_set = analysis->isa == clew_isa_of(analysis->isa->arch, function->entry & 1);
	if (!entry || !is_in_entrys_set || clew_place_address(analysis->place) - entry >= LONGEST_ENTRY)
		return false;
	bool is_covered = false, has_called = false, follows_call = false;
	uint64_t end = entry + LONGEST_ENTRY;
	struct clew_instruction instruction;
	for (uint64_t address = entry;
	     address < end && clew_decode(analysis->isa, &function->code, address, &instruction);
	     address += instruction.size) {
		bool is_call = instruction.flow == CLEW_FLOW_CALL,
		     is_conditional = instruction.condition != CLEW_ALWAYS;
		if (instruction.flow == CLEW_FLOW_RETURN || (is_conditional && !has_called))
			return false;
		if (follows_call && instruction.is_padding)
			break;
		is_covered |= covers(analysis, address, &instruction);
		// The second of two calls is to abort(), in case the first returns.
		if (is_call ? follows_call ||
				      clew_fate_of(analysis, instruction.target) == CLEW_FATE_NEVER_RETURNS
			    : instruction.flow != CLEW_FLOW_NEXT && !is_conditional)
			break;
		if (is_call && instruction.target > address)
			end = CLEW_MIN(end, instruction.target & analysis->isa->arch->code_mask);
		has_called |= follows_call = is_call;
	}
	return is_covered;
}

/**
 * Follows the child from the system call, where the result is 0. A new thread goes on to call its function
 * through a pointer; the child of a fork does not.
 */
static enum clew_root find_in_child(const struct clew_analysis *analysis, uint64_t address)
{
	enum clew_root found = CLEW_NOT_ROOT;
	bool has_parted = false, has_called = false;
	struct clew_instruction instruction;
	for (int steps = 0; steps < MOST_CHILD_STEPS &&
			    clew_decode(analysis->isa, &analysis->function->code, address, &instruction);
	     steps++) {
		if (covers(analysis, address, &instruction))
			found = has_parted ? CLEW_ROOT : CLEW_ROOT_IN_CHILD;
		address += instruction.size;
		if (instruction.condition != CLEW_ALWAYS) {
			has_parted |= instruction.condition != CLEW_IF_OTHER;
			if (instruction.condition == CLEW_IF_ZERO && instruction.flow == CLEW_FLOW_JUMP)
				address = instruction.target;
		} else if (instruction.flow == CLEW_FLOW_CALL && !instruction.target && !has_called) {
			has_called = true;
		} else if (instruction.flow != CLEW_FLOW_NEXT) {
			break;
		}
	}
	return has_called && has_parted ? found : CLEW_NOT_ROOT;
}

enum clew_root clew_find_root(struct clew_analysis *analysis)
{
	if (is_in_entry(analysis))
		return CLEW_ROOT;
	for (unsigned distance = 0; distance < LONGEST_CHILD; distance += analysis->isa->alignment) {
		uint64_t address = analysis->place.pc - distance;
		if (clew_follows_system_call(analysis->isa, &analysis->function->code, address) &&
		    analysis->isa->follows_clone(&analysis->function->code, address)) {
			enum clew_root root = find_in_child(analysis, address);
			if (root != CLEW_NOT_ROOT)
				return root;
		}
	}
	return CLEW_NOT_ROOT;
}
