/*
 * Follows every path from an address. Nothing in a call says whether it returns, and what follows one
 * that does not is unrelated code. So the paths that pass the fewest calls go first.
 */
#ifndef CLEW_DISASM_EXPLORER_H
#define CLEW_DISASM_EXPLORER_H

#include "disasm/derive.h"
#include "disasm/state.h"

/** What the explorers for one row share. */
struct clew_analysis {
	const struct clew_isa *isa;
	const struct clew_function_code *function;
	struct clew_place place;
	struct clew_terms terms;
	struct clew_table *fates; /**< Of callees, by address. */
	unsigned budget;	  /**< How many more instructions may be decoded. */
	unsigned depth;		  /**< How many callees deep the present explorer is. */
};

enum clew_fate {
	CLEW_FATE_UNKNOWN = 1,
	CLEW_FATE_RETURNS,
	CLEW_FATE_NEVER_RETURNS,
};

struct clew_code_path {
	uint64_t address;
	uint64_t callee;	   /**< Of the call that it waits behind. */
	struct clew_value call_sp; /**< The stack pointer at the first call of unknown fate. */
	bool is_doubtful;	   /**< It has passed such a call. */
	bool has_released;	   /**< The last thing that it did to the stack was to give some back. */
	bool skipped_stack_change; /**< In the present run of conditional instructions. */
	uint8_t governed;	   /**< How many more instructions an earlier one makes conditional. */
	struct clew_state state;
};

struct clew_explorer {
	struct clew_analysis *analysis;
	uint64_t low, high; /**< Paths end where they leave this range. */
	struct clew_code_path path;
	struct clew_instruction instruction; /**< The one that the path is about to execute. */
	bool is_live;			     /**< Clear it to end the path. */
	bool is_incomplete; /**< A path was lost to a limit or to bytes that make no sense. */
	CLEW_VECTOR(struct clew_code_path) branches, behind_calls;
	size_t calls_passed;
	struct clew_table visited;
};

void clew_explorer_start(struct clew_explorer *explorer, struct clew_analysis *analysis);
void clew_explorer_cleanup(struct clew_explorer *explorer);

void clew_path_start(struct clew_code_path *path, uint64_t address);
void clew_explorer_add(struct clew_explorer *explorer, const struct clew_code_path *path);
/** Adds a path that is at the return address of a call to @p callee, which is 0 if unknown. */
void clew_explorer_add_after_call(struct clew_explorer *explorer, const struct clew_code_path *path,
				  uint64_t callee);

/** Moves on to the next instruction of some path. Returns false when there is none. */
bool clew_explorer_next(struct clew_explorer *explorer);

/** Whether the instruction leaves the function, or may. */
bool clew_explorer_is_at_exit(const struct clew_explorer *explorer);
/** Whether it jumps within the function, to cases that can only be guessed. */
static inline bool clew_explorer_is_at_blind_switch(const struct clew_explorer *explorer)
{
	return explorer->instruction.flow == CLEW_FLOW_SWITCH && !explorer->instruction.table;
}

/** The state in which the caller resumes, if the present instruction leaves the function. */
void clew_explorer_exit(struct clew_explorer *explorer, struct clew_state *ret);

enum clew_fate clew_fate_of(struct clew_analysis *analysis, uint64_t callee);

#endif
