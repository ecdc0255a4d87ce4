/* A row says how to get the caller's registers at one address. Every source of rules decodes to it. */
#ifndef CLEW_UNWIND_ROW_H
#define CLEW_UNWIND_ROW_H

#include "unwind/arch.h"
#include "unwind/memory.h"

/** The CFA, or canonical frame address, is the caller's stack pointer unless that has a rule. */
enum clew_rule_kind {
	CLEW_RULE_SAME,
	CLEW_RULE_UNDEFINED,
	CLEW_RULE_SAVED,	    /**< *(CFA + value) */
	CLEW_RULE_CFA_PLUS,	    /**< CFA + value */
	CLEW_RULE_REGISTER,	    /**< The register in slot `value`. */
	CLEW_RULE_SAVED_EXPRESSION, /**< *(the expression at offset `value`) */
	CLEW_RULE_EXPRESSION,	    /**< The expression at offset `value`. */
};

struct clew_rule {
	enum clew_rule_kind kind;
	int32_t value;
};

enum clew_row_source {
	CLEW_ROW_TABLE,
	CLEW_ROW_INSTRUCTIONS, /**< From here on, the caller is accepted only once checked. */
	CLEW_ROW_FRAME_POINTER,
};

struct clew_row {
	uint64_t changed; /**< One bit for each slot that has a rule. The other rules are not even set. */
	int32_t cfa_offset;
	int32_t cfa_expression; /**< If not 0, it replaces cfa_slot + cfa_offset. */
	uint8_t cfa_slot;
	uint8_t return_slot;	 /**< Holds the caller's pc once the rules are applied. */
	uint8_t source;		 /**< enum clew_row_source */
	bool is_signal_frame;	 /**< The caller was interrupted, so its pc is no return address. */
	bool is_return_signed;	 /**< AArch64 pointer authentication. */
	bool may_skip_frames;	 /**< It follows a frame pointer that the function may have only saved. */
	bool is_root_in_child;	 /**< Just after clone: where the result is 0, this is a new thread. */
	uint32_t arguments_size; /**< DW_CFA_GNU_args_size */
	struct clew_bytes expressions; /**< Each is a ULEB128 size and its operations. */
	uint64_t bias;		       /**< What DW_OP_addr's link-time address lacks. */
	struct clew_rule rules[CLEW_SLOT_COUNT];
};

/** Starts a row in which the CFA is the stack pointer and nothing changes. */
static inline void clew_row_start(struct clew_row *row, const struct clew_arch *arch, uint8_t return_slot)
{
	__builtin_memset(row, 0, offsetof(struct clew_row, rules));
	row->cfa_slot = arch->sp;
	row->return_slot = return_slot;
}

static inline void clew_row_start_signal(struct clew_row *row, const struct clew_arch *arch)
{
	clew_row_start(row, arch, arch->pc);
	row->is_signal_frame = true;
}

static inline void clew_row_set(struct clew_row *row, uint8_t slot, enum clew_rule_kind kind, int32_t value)
{
	if (slot >= CLEW_SLOT_COUNT)
		return;
	row->rules[slot] = (struct clew_rule){ kind, value };
	row->changed = kind == CLEW_RULE_SAME ? row->changed & ~clew_slot_bit(slot)
					      : row->changed | clew_slot_bit(slot);
}

static inline struct clew_rule clew_row_rule(const struct clew_row *row, uint8_t slot)
{
	return slot < CLEW_SLOT_COUNT && (row->changed & clew_slot_bit(slot))
		       ? row->rules[slot]
		       : (struct clew_rule){ CLEW_RULE_SAME, 0 };
}

/** Starts a row that says that there is no caller. */
static inline void clew_row_start_root(struct clew_row *row, const struct clew_arch *arch)
{
	clew_row_start(row, arch, arch->pc);
	clew_row_set(row, arch->pc, CLEW_RULE_UNDEFINED, 0);
}

static inline bool clew_row_is_root(const struct clew_row *row)
{
	return clew_row_rule(row, row->return_slot).kind == CLEW_RULE_UNDEFINED;
}

/** The row of a function that keeps a frame record, on an architecture that has them. */
void clew_row_from_frame_pointer(const struct clew_arch *arch, struct clew_row *ret);

enum clew_outcome clew_row_cfa(const struct clew_row *row, const struct clew_arch *arch,
			       const struct clew_registers *registers, struct clew_memory *memory,
			       uint64_t *ret);

/**
 * Gives the caller's registers, with its pc as it was stored (signature and Thumb bit included). It
 * fails only for want of the stack pointer or the pc; any other register is just left unknown.
 * @param[out] ret Must not be @p registers.
 */
enum clew_outcome clew_row_apply(const struct clew_row *row, const struct clew_arch *arch,
				 const struct clew_registers *registers, struct clew_memory *memory,
				 struct clew_registers *ret);

/** Whether @p pos is in a copy of @p pattern in @p code, at its end or a multiple of @p step into it. */
bool clew_code_covers(struct clew_bytes code, size_t pos, struct clew_bytes pattern, size_t step);

#endif
