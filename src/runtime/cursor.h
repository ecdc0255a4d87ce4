/* The registers of one frame of this process. Slots are those of unwind/arch.h. */
#ifndef CLEW_RUNTIME_CURSOR_H
#define CLEW_RUNTIME_CURSOR_H

#include "runtime/arch/layout.h"
#include "unwind/arch.h"

#define CLEW_EXPORT __attribute__((visibility("default")))
#define CLEW_INTERNAL __attribute__((visibility("hidden")))

/** Puts a variable that a first throw uses in the page that the loader has written already. */
#define CLEW_EARLY __attribute__((section(".data")))

/* CLEW_KEPT_SLOTS are what a function keeps for its caller, but for the stack and frame pointers. */
#if defined(__x86_64__)
#define CLEW_NATIVE clew_arch_x86_64
#define CLEW_KEPT_SLOTS CLEW_X86_64_RBX, 12, 13, 14, 15
enum {
	CLEW_FP = CLEW_X86_64_RBP,
	CLEW_SP = CLEW_X86_64_RSP,
	CLEW_PC = CLEW_X86_64_RIP,
	CLEW_LINK = CLEW_PC,
	CLEW_DOUBLE_COUNT = 0,
};
#elif defined(__aarch64__)
#define CLEW_NATIVE clew_arch_aarch64
#define CLEW_KEPT_SLOTS 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 33, 34, 35, 36, 37, 38, 39, 40
enum {
	CLEW_FP = CLEW_AARCH64_FP,
	CLEW_SP = CLEW_AARCH64_SP,
	CLEW_PC = CLEW_AARCH64_PC,
	CLEW_LINK = CLEW_AARCH64_LR,
	CLEW_DOUBLE_COUNT = 8,
};
#else
#define CLEW_NATIVE clew_arch_arm
#define CLEW_KEPT_SLOTS 4, 5, 6, 8, 9, 10, 11, 16, 17, 18, 19, 20, 21, 22, 23
enum {
	CLEW_FP = CLEW_ARM_R7,
	CLEW_SP = CLEW_ARM_SP,
	CLEW_PC = CLEW_ARM_PC,
	CLEW_LINK = CLEW_ARM_LR,
	CLEW_DOUBLE_COUNT = 8,
};
#endif

static const uint8_t clew_kept_slots[] = { CLEW_KEPT_SLOTS };

enum {
	CLEW_WORD = sizeof(uintptr_t),
	CLEW_INTEGER_COUNT = CLEW_PC + 1,
	CLEW_REGISTER_COUNT = CLEW_INTEGER_COUNT + CLEW_DOUBLE_COUNT,
	CLEW_KEPT_COUNT = sizeof(clew_kept_slots),
};

struct clew_cursor {
	uintptr_t r[CLEW_INTEGER_COUNT];
	uint64_t d[CLEW_DOUBLE_COUNT]; /**< d8 to d15 */
	bool is_interrupted;	       /**< By a signal, so the pc is no return address. */
	bool is_partial;	       /**< Only the pc and the stack and frame pointers are right. */
};
_Static_assert(offsetof(struct clew_cursor, is_interrupted) == CLEW_CURSOR_FLAGS_AT,
	       "as the assembly has it");
_Static_assert(sizeof(struct clew_cursor) <= CLEW_ENTRY_ROOM, "an entry point has room for it");

CLEW_INLINE uint64_t clew_cursor_get(const struct clew_cursor *cursor, size_t slot)
{
	return slot < CLEW_INTEGER_COUNT ? cursor->r[slot] : cursor->d[slot - CLEW_INTEGER_COUNT];
}

CLEW_INLINE void clew_cursor_set(struct clew_cursor *cursor, size_t slot, uint64_t value)
{
	if (slot < CLEW_INTEGER_COUNT)
		cursor->r[slot] = (uintptr_t)value;
	else
		cursor->d[slot - CLEW_INTEGER_COUNT] = value;
}

CLEW_INLINE uintptr_t clew_offset_by(uintptr_t address, intptr_t offset)
{
	return address + (uintptr_t)offset;
}

CLEW_INLINE uintptr_t clew_peek(uintptr_t address)
{
	return (uintptr_t)clew_load_word((const void *)address, CLEW_WORD);
}

/** Takes the signature off a return address. One that has none stays as it is. */
CLEW_INLINE uintptr_t clew_strip_signature(uintptr_t pc)
{
#ifdef __aarch64__
	register uintptr_t link __asm__("x30") = pc;
	__asm__("hint 7" : "+r"(link)); // xpaclri
	pc = link;
#endif
	return pc;
}

/** A pc without the bit that selects Thumb. */
CLEW_INLINE uintptr_t clew_code_address(uintptr_t pc)
{
#ifdef __arm__
	pc &= ~(uintptr_t)1;
#endif
	return pc;
}

/** The address whose rules apply. For a return address it is in the call, which can end a function. */
CLEW_INLINE uintptr_t clew_cursor_address(const struct clew_cursor *cursor)
{
	return clew_code_address(cursor->r[CLEW_PC]) - !cursor->is_interrupted;
}

/** Continues there, with all registers but the two that a PLT may overwrite too (one on ARM). */
_Noreturn void clew_cursor_install(const struct clew_cursor *cursor);

#endif
