/* What the analysis needs to know of an instruction, in the same terms for every architecture. */
#ifndef CLEW_DISASM_INSTRUCTION_H
#define CLEW_DISASM_INSTRUCTION_H

#include "unwind/arch.h"
#include "unwind/memory.h"

enum {
	CLEW_TRACKED_SLOTS = CLEW_AARCH64_PC + 1,
	CLEW_ZERO_SLOT = CLEW_TRACKED_SLOTS, /**< Reads as 0. */
	CLEW_MOST_EFFECTS = 18,
};

enum clew_flow {
	CLEW_FLOW_NEXT,
	CLEW_FLOW_JUMP,
	CLEW_FLOW_CALL,	     /**< The target is 0 if it is computed, and has bit 0 set if it is Thumb code. */
	CLEW_FLOW_RETURN,    /**< Its effects put the return address in the pc's slot. */
	CLEW_FLOW_TAIL_CALL, /**< Through a pointer, and surely to another function. */
	CLEW_FLOW_SWITCH,    /**< Within the function. The target is its table, or else a likely case. */
	CLEW_FLOW_COMPUTED,  /**< Either of the last two. */
	CLEW_FLOW_STOP,
};

enum clew_condition {
	CLEW_ALWAYS,
	CLEW_IF_ZERO,
	CLEW_IF_NOT_ZERO,
	CLEW_IF_OTHER,
};

/** The entries of a jump table that stands in the code, as on 32-bit ARM. */
enum clew_jump_table {
	CLEW_NO_TABLE,
	CLEW_TABLE_OF_BYTES, /**< Distances from the table, in halfwords. So are the next. */
	CLEW_TABLE_OF_HALVES,
	CLEW_TABLE_OF_OFFSETS, /**< From the table. */
	CLEW_TABLE_OF_ADDRESSES,
	CLEW_TABLE_OF_JUMPS,
};

enum clew_effect_kind {
	CLEW_EFFECT_COPY,     /**< slot = base + operand */
	CLEW_EFFECT_LOAD,     /**< slot = *(base + operand) */
	CLEW_EFFECT_STORE,    /**< *(base + operand) = slot */
	CLEW_EFFECT_ADD,      /**< slot = base + the register in slot `operand` */
	CLEW_EFFECT_SUBTRACT, /**< slot = base - the register in slot `operand` */
};

struct clew_instruction_effect {
	uint8_t kind, slot, base;
	int32_t operand;
};

struct clew_instruction {
	uint64_t target;
	uint64_t clobbered; /**< The slots that hold something unknown after the effects. */
	uint8_t size, flow, condition, table;
	uint8_t governs; /**< How many of the next instructions it makes conditional. */
	bool is_padding;
	uint8_t effect_count;
	struct clew_instruction_effect effects[CLEW_MOST_EFFECTS];
};

/** An instruction set with its calling convention. */
struct clew_isa {
	const struct clew_arch *arch;
	uint64_t preserved; /**< The slots that a callee saves, without the stack pointer. */
	uint8_t link;	    /**< Where a call leaves the return address; the pc's slot if it pushes that. */
	uint8_t probe_end;  /**< Holds the stack pointer to come, while a large frame is probed. */
	uint8_t alignment;  /**< Of instructions. */
	uint8_t call_size;  /**< Of a direct call. */
	uint8_t call_alignment; /**< Of the stack pointer, at a call to another module. */
	uint8_t system_call_size;
	uint32_t system_call;

	/** Fills in an instruction that starts as zeros. The window holds @p address. */
	bool (*decode)(const struct clew_window *code, uint64_t address, struct clew_instruction *ret);
	/** A quick test of whether a function could start at @p address. */
	bool (*may_start_function)(const struct clew_window *code, uint64_t address);
	/** Whether data lies at @p address, which follows a call. May be NULL. */
	bool (*starts_literals)(const struct clew_window *code, uint64_t address);
	/** Whether the system call that ends at @p address is clone or clone3. */
	bool (*follows_clone)(const struct clew_window *code, uint64_t address);
};

extern const struct clew_isa clew_isa_x86_64, clew_isa_x86, clew_isa_aarch64, clew_isa_arm, clew_isa_thumb;

const struct clew_isa *clew_isa_of(const struct clew_arch *arch, bool is_thumb);

static inline bool clew_isa_pushes_return(const struct clew_isa *isa)
{
	return isa->link == isa->arch->pc;
}

static inline bool clew_decode(const struct clew_isa *isa, const struct clew_window *code, uint64_t address,
			       struct clew_instruction *ret)
{
	__builtin_memset(ret, 0, offsetof(struct clew_instruction, effects));
	return clew_window_holds(code, address, isa->alignment) && isa->decode(code, address, ret);
}

static inline void clew_add_effect(struct clew_instruction *instruction, enum clew_effect_kind kind,
				   unsigned slot, unsigned base, int64_t operand)
{
	instruction->effects[instruction->effect_count++] =
		(struct clew_instruction_effect){ (uint8_t)kind, (uint8_t)slot, (uint8_t)base,
						  (int32_t)operand };
}

/** The number in the @p size bytes at @p address, or 0 if the window lacks them. */
static inline uint64_t clew_code_at(const struct clew_window *code, uint64_t address, size_t size)
{
	uint64_t value = 0;
	if (clew_window_holds(code, address, size))
		__builtin_memcpy(&value, clew_window_at(code, address), size);
	return value;
}

static inline bool clew_follows_system_call(const struct clew_isa *isa, const struct clew_window *code,
					    uint64_t address)
{
	return clew_code_at(code, address - isa->system_call_size, isa->system_call_size) == isa->system_call;
}

static inline bool clew_matches(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

static inline uint32_t clew_field(uint32_t word, unsigned position, unsigned width)
{
	return word >> position & ((1U << width) - 1);
}

static inline int64_t clew_signed_field(uint32_t word, unsigned position, unsigned width)
{
	return (int32_t)(word << (32 - position - width)) >> (32 - width);
}

static inline uint32_t clew_rotate_right(uint32_t word, unsigned count)
{
	return word >> count | word << (-count & 31);
}

/** The condition codes of all ARM instruction sets start with eq and ne. */
static inline enum clew_condition clew_arm_condition(unsigned code)
{
	return code == 0 ? CLEW_IF_ZERO : code == 1 ? CLEW_IF_NOT_ZERO : CLEW_IF_OTHER;
}

#endif
