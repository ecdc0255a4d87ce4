/* Finds the frames whose personality routine is the C++ library's own, and need not be called. */
#include <stdatomic.h>

#include "disasm/instruction.h"
#include "runtime/ehabi/abi.h"
#include "runtime/ehabi/machine.h"
#include "runtime/lsda.h"
#include "runtime/tables.h"

/* The instructions of a PLT entry. Their last 12 bits are an operand. */
#define ADD_IP_PC UINT32_C(0xe28fc000)
#define ADD_IP_IP UINT32_C(0xe28cc000)
#define LOAD_PC_FROM_IP UINT32_C(0xe5bcf000)
#define OPERAND UINT32_C(0xfff)
/* The first one of the code that binds an entry on its first call. */
#define PUSH_LR UINT32_C(0xe52de004)

enum {
	PC_READS_AHEAD = 8
};

extern CLEW_EXPORT const char linked_routine[] __asm__("__gxx_personality_v0") __attribute__((weak));

static CLEW_EARLY atomic_uintptr_t plain_routine;

static bool starts_with(uintptr_t function, uint32_t mask, uint32_t instruction)
{
	return function % sizeof(instruction) == 0 && clew_matches(clew_peek(function), mask, instruction);
}

/** An operand is a byte, rotated right by twice the number before it. */
static uint32_t addend(uint32_t instruction)
{
	return clew_rotate_right(clew_field(instruction, 0, 8), 2 * clew_field(instruction, 8, 4));
}

/** Where a call of @p function leads: a table names a routine of another module by its PLT entry. */
static uintptr_t follow_plt(uintptr_t function)
{
	if (!function || !starts_with(function, ~OPERAND, ADD_IP_PC))
		return function;
	const uint32_t *code = (const uint32_t *)function;
	uintptr_t slot = function + PC_READS_AHEAD + addend(*code++);
	while ((*code & ~OPERAND) == ADD_IP_IP)
		slot += addend(*code++);
	return (*code & ~OPERAND) == LOAD_PC_FROM_IP ? clew_peek(slot + (*code & OPERAND)) : function;
}

/*
 * A cleanup is begun with the __cxa_begin_cleanup that this library is bound to, so the routine must be
 * that one's companion. A program's wrapper of the same name is not.
 */
static bool is_plain(uintptr_t routine)
{
	if (routine == atomic_load_explicit(&plain_routine, memory_order_relaxed))
		return true;
	struct clew_loaded module;
	if (routine != follow_plt((uintptr_t)linked_routine) || !clew_find_loaded(routine, &module) ||
	    !clew_loaded_holds(&module, (uintptr_t)__cxa_begin_cleanup))
		return false;
	atomic_store_explicit(&plain_routine, routine, memory_order_relaxed);
	return true;
}

enum clew_duty clew_tables_duty(uintptr_t address, struct clew_plan *plan)
{
	uintptr_t routine = follow_plt(plan->personality);
	if (starts_with(routine, UINT32_MAX, PUSH_LR))
		return CLEW_DUTY_UNKNOWN;
	struct clew_ehabi_entry entry;
	return is_plain(routine) && clew_ehabi_read_words(&clew_all_memory, plan->lsda, &entry)
		       ? clew_lsda_duty(entry.data, address, plan)
		       : CLEW_DUTY_ASK;
}
