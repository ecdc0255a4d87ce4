#include "runtime/tables.h"

#include "runtime/dwarf/abi.h"
#include "runtime/dwarf/description.h"
#include "runtime/dwarf/personality.h"
#include "runtime/lsda.h"
#include "runtime/step.h"

static bool is_indirect(uint64_t pointer, uint8_t encoding)
{
	return pointer && (encoding & CLEW_PE_INDIRECT);
}

static uintptr_t follow(uint64_t pointer, uint8_t encoding)
{
	return is_indirect(pointer, encoding) ? clew_peek(pointer) : pointer;
}

enum clew_outcome clew_tables_read(uintptr_t address, bool may_lock, struct clew_plan *plan,
				   struct clew_row *row)
{
	struct clew_description found;
	enum clew_outcome outcome = clew_describe(address, may_lock, &found);
	plan->stride.lifetime = found.lifetime & CLEW_TWO_BITS;
	plan->witness = found.witness;
	if (outcome == CLEW_OK)
		outcome = clew_cfi_row(&found.section, &found.fde, address, row);
	if (outcome != CLEW_OK)
		return outcome;
	const struct clew_fde *fde = &found.fde;
	plan->arguments_size = row->arguments_size;
	plan->start = fde->start;
	plan->personality = fde->personality;
	plan->lsda = follow(fde->lsda, fde->lsda_encoding);
	plan->text_base = found.section.text_base;
	plan->data_base = found.section.data_base;
	plan->stride.has_indirect_personality = is_indirect(fde->personality, fde->personality_encoding);
	if (is_indirect(fde->lsda, fde->lsda_encoding) && found.lifetime != CLEW_LIFETIME_PERMANENT)
		plan->stride.lifetime = CLEW_LIFETIME_FLEETING; // No witness covers that pointer.
	plan->stride.duty = fde->personality ? CLEW_DUTY_UNKNOWN : CLEW_DUTY_NONE;
	return CLEW_OK;
}

enum clew_duty clew_tables_duty(uintptr_t address, struct clew_plan *plan)
{
	if (!plan->personality)
		return CLEW_DUTY_NONE;
	if (!clew_personality_is_plain(plan->personality) || plan->text_base || plan->data_base)
		return CLEW_DUTY_ASK;
	return plan->lsda ? clew_lsda_duty(plan->lsda, address, plan) : CLEW_DUTY_NONE;
}

enum clew_outcome clew_tables_step(struct clew_cursor *cursor, const struct clew_plan *plan CLEW_UNUSED,
				   bool may_lock, struct clew_own_stack *stack)
{
	struct clew_plan again;
	struct clew_row row;
	enum clew_outcome outcome = clew_tables_read(clew_cursor_address(cursor), may_lock, &again, &row);
	return outcome == CLEW_OK ? clew_step_by_row(cursor, &row, stack) : outcome;
}

bool clew_tables_tell(uintptr_t address, const struct clew_plan *plan, unw_proc_info_t *ret)
{
	struct clew_bases bases;
	uintptr_t record = (uintptr_t)_Unwind_Find_FDE(address, &bases);
	if (!record)
		return false;
	uintptr_t cie = clew_cie_of(record);
	struct clew_cfi_section section = clew_section_at(CLEW_MIN(cie, record));
	struct clew_fde fde;
	if (!clew_cfi_read_fde(&section, record - section.address, &fde))
		return false;
	*ret = (unw_proc_info_t){
		.start_ip = plan->start,
		.end_ip = plan->start + fde.size,
		.lsda = plan->lsda,
		.handler = plan->personality,
		.gp = plan->arguments_size,
		.unwind_info_size = fde.end - fde.offset,
		.unwind_info = record,
	};
	return true;
}
