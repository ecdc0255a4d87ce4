/* The exception tables of 32-bit ARM: .ARM.exidx, .ARM.extab and their opcodes. */
#ifndef CLEW_UNWIND_EHABI_H
#define CLEW_UNWIND_EHABI_H

#include "elf/elf.h"
#include "unwind/row.h"

enum {
	CLEW_EHABI_INDEX_ENTRY_SIZE = 8,
	CLEW_EHABI_FIRST_KEPT_VFP = 8, /**< A function keeps d8 to d15 for its caller. */
	CLEW_EHABI_KEPT_VFP_COUNT = 8,
};

/** Addresses are link-time or run-time ones, as those of the windows are. */
struct clew_ehabi_table {
	struct clew_window index;
	struct clew_window entries; /**< Holds .ARM.extab. */
	uint32_t code_end;	    /**< Where the last function ends. */
};

enum clew_ehabi_model {
	CLEW_EHABI_PR0,
	CLEW_EHABI_PR1,
	CLEW_EHABI_PR2,
	CLEW_EHABI_GENERIC,
	CLEW_EHABI_CANNOT_UNWIND,
};

/** Opcodes run from the top byte of each word down. Positions count in that order. */
struct clew_ehabi_opcodes {
	const uint8_t *words;
	size_t pos, end;
};

struct clew_ehabi_entry {
	enum clew_ehabi_model model;
	uint32_t start;	      /**< Linkers merge equal neighbours, so this may be an earlier function's. */
	uint32_t address;     /**< Of the entry's first word. */
	uint32_t personality; /**< In the generic model. */
	uint32_t data;	      /**< The address of the descriptors or the LSDA, unless the entry is inline. */
	bool is_inline;
	struct clew_ehabi_opcodes opcodes;
};

enum clew_ehabi_action {
	CLEW_EHABI_FINISH,
	CLEW_EHABI_REFUSE, /**< Also what a spare, reserved or cut opcode gives. */
	CLEW_EHABI_ADD,	   /**< vsp += size */
	CLEW_EHABI_SET,	   /**< vsp = r[first] */
	CLEW_EHABI_POP_CORE,
	CLEW_EHABI_POP_VFP,
	CLEW_EHABI_POP_WMMX_DATA,
	CLEW_EHABI_POP_WMMX_CONTROL,
};

/** One opcode, decoded. */
struct clew_ehabi_operation {
	enum clew_ehabi_action action;
	uint32_t registers; /**< One bit for each that is popped, the lowest first. */
	int32_t size;	    /**< What the virtual stack pointer, vsp, gains. */
	uint8_t first;
};

/** The address that the 31-bit offset in @p word, which is stored at @p place, refers to. */
static inline uint32_t clew_ehabi_prel31(uint32_t word, uint32_t place)
{
	return place + (uint32_t)((int32_t)(word << 1) >> 1);
}

static inline size_t clew_ehabi_count(const struct clew_ehabi_table *table)
{
	return table->index.bytes.size / CLEW_EHABI_INDEX_ENTRY_SIZE;
}

/** A file's tables, at link-time addresses. The index is empty if there are none. */
void clew_ehabi_table_from_elf(const struct clew_elf *elf, struct clew_ehabi_table *ret);

/** Gives the number of the index entry that covers @p address. */
bool clew_ehabi_search(const struct clew_ehabi_table *table, uint32_t address, size_t *ret);

/** Reads the entry with that @p number, which must be below the count. Returns false if it is malformed. */
bool clew_ehabi_read_entry(const struct clew_ehabi_table *table, size_t number, struct clew_ehabi_entry *ret);

/**
 * Reads the words at @p address, and leaves the start and is_inline alone. The opcodes of the generic
 * model are where GCC and Clang put them; if they do not fit in the window, there are none.
 */
bool clew_ehabi_read_words(const struct clew_window *window, uint32_t address, struct clew_ehabi_entry *ret);

/** An operation that pops @p registers, and refuses if there are none. */
struct clew_ehabi_operation clew_ehabi_pop(enum clew_ehabi_action action, uint32_t registers, bool is_vfpx);

/** Consumes one opcode. After the last, it gives CLEW_EHABI_FINISH. */
struct clew_ehabi_operation clew_ehabi_next(struct clew_ehabi_opcodes *opcodes);

/**
 * The row that the opcodes amount to. It holds at calls only, not in a prologue or an epilogue. Gives
 * CLEW_NOT_COVERED if they refuse, and CLEW_UNKNOWN_REGISTER if they follow a pointer on the stack.
 */
enum clew_outcome clew_ehabi_row(struct clew_ehabi_opcodes opcodes, struct clew_row *ret);

/** Finds the entry for @p address, and then its row. Gives CLEW_OK, CLEW_NOT_COVERED or CLEW_MALFORMED. */
enum clew_outcome clew_ehabi_table_row(const struct clew_ehabi_table *table, uint32_t address,
				       struct clew_ehabi_entry *entry, struct clew_row *ret);

#endif
