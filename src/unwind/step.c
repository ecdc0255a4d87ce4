#include "unwind/step.h"

unsigned clew_step_flags(const struct clew_row *row, const struct clew_arch *arch)
{
	bool loses_sp = row->source == CLEW_ROW_FRAME_POINTER && arch->places_records_freely;
	return (row->source != CLEW_ROW_TABLE ? CLEW_STEP_NEEDS_CHECK : 0) |
	       (row->is_return_signed ? CLEW_STEP_SIGNED : 0) | (loses_sp ? CLEW_STEP_LOSES_SP : 0) |
	       (row->cfa_slot == arch->fp ? CLEW_STEP_NEEDS_NO_SP : 0);
}

struct clew_step clew_step_from_row(const struct clew_row *row, const struct clew_arch *arch)
{
	struct clew_step step = { .kind = clew_row_is_root(row) ? CLEW_STEP_ROOT : CLEW_STEP_GENERAL };
	step.flags = (uint8_t)clew_step_flags(row, arch);
	struct clew_rule pc = clew_row_rule(row, row->return_slot), fp = clew_row_rule(row, arch->fp);
	if (pc.kind != CLEW_RULE_SAVED || (fp.kind != CLEW_RULE_SAVED && fp.kind != CLEW_RULE_SAME) ||
	    (row->cfa_slot != arch->sp && row->cfa_slot != arch->fp) || row->cfa_expression ||
	    row->is_signal_frame || row->is_root_in_child)
		return step;
	// Go's tables spell out that the stack pointer is the CFA.
	struct clew_rule sp = clew_row_rule(row, arch->sp);
	if (sp.kind != CLEW_RULE_SAME && (sp.kind != CLEW_RULE_CFA_PLUS || sp.value))
		return step;
	if (__builtin_add_overflow(row->cfa_offset, pc.value, &step.return_offset) ||
	    (fp.kind == CLEW_RULE_SAVED &&
	     (__builtin_sub_overflow(fp.value, pc.value, &step.frame_offset) || !step.frame_offset)))
		return step;
	step.cfa_offset = row->cfa_offset;
	step.kind = row->cfa_slot == arch->sp ? CLEW_STEP_FROM_SP : CLEW_STEP_FROM_FP;
	return step;
}
