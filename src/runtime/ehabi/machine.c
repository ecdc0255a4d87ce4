#include "runtime/ehabi/machine.h"

#include "runtime/cursor.h"

static void pop_vfp(const struct clew_machine *machine, unsigned number, const uint8_t *place)
{
	unsigned kept = number - CLEW_EHABI_FIRST_KEPT_VFP;
	if (machine->loads_vfp)
		clew_vfp_set(number, place);
	else if (machine->kept_vfp && kept < CLEW_EHABI_KEPT_VFP_COUNT)
		machine->kept_vfp[kept] = clew_load_u64(place);
}

/* No processor with VFP has iWMMXt, so those registers are only stepped over. */
bool clew_machine_perform(const struct clew_machine *machine, struct clew_ehabi_operation operation)
{
	uint32_t *r = machine->r, vsp = r[CLEW_SP];
	if (operation.action == CLEW_EHABI_REFUSE ||
	    (machine->stack && operation.registers &&
	     !clew_stack_reach(machine->stack, vsp, (size_t)operation.size)))
		return false;
	r[CLEW_SP] = operation.action == CLEW_EHABI_SET ? r[operation.first] : vsp + (uint32_t)operation.size;
	for (uint32_t left = operation.registers; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);
		if (operation.action == CLEW_EHABI_POP_CORE) {
			r[number] = clew_peek(vsp);
			vsp += sizeof(uint32_t);
		} else if (operation.action == CLEW_EHABI_POP_VFP) {
			pop_vfp(machine, number, (const uint8_t *)vsp);
			vsp += sizeof(uint64_t);
		}
	}
	return true;
}

bool clew_machine_run(const struct clew_machine *machine, struct clew_ehabi_opcodes opcodes)
{
	bool has_popped_pc = false;
	for (struct clew_ehabi_operation next;
	     (next = clew_ehabi_next(&opcodes)).action != CLEW_EHABI_FINISH;) {
		if (!clew_machine_perform(machine, next))
			return false;
		has_popped_pc |= next.action == CLEW_EHABI_POP_CORE && next.registers >> CLEW_PC;
	}
	if (!has_popped_pc)
		machine->r[CLEW_PC] = machine->r[CLEW_LINK];
	return true;
}
