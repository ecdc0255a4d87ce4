/* GCC 2's way to ask for a row. Of our targets, libgcc_s still exports it on AArch64 alone. */
#include "runtime/dwarf/abi.h"
#include "runtime/tables.h"

#ifdef __aarch64__

enum {
	UNSAVED,
	SAVED_AT_OFFSET,
	SAVED_IN_REGISTER,
};

struct frame_state {
	void *cfa, *lsda;
	long cfa_offset, arguments_size;
	long operands[CLEW_COLUMN_COUNT];
	unsigned short cfa_column, return_column;
	char kinds[CLEW_COLUMN_COUNT];
};

CLEW_EXPORT struct frame_state *__frame_state_for(uintptr_t address, struct frame_state *ret);

struct frame_state *__frame_state_for(uintptr_t address, struct frame_state *ret)
{
	struct clew_plan plan = { 0 };
	struct clew_row row;
	if (clew_tables_read(address, true, &plan, &row) != CLEW_OK || row.cfa_expression)
		return NULL;
	*ret = (struct frame_state){
		.cfa = ret->cfa,
		.cfa_offset = row.cfa_offset,
		.arguments_size = row.arguments_size,
		.cfa_column = row.cfa_slot,
		.return_column = row.return_slot,
	};
	for (unsigned column = 0; column < CLEW_COLUMN_COUNT; column++) {
		struct clew_rule rule = clew_row_rule(&row, clew_arch_slot(&CLEW_NATIVE, column));
		if (rule.kind == CLEW_RULE_SAVED || rule.kind == CLEW_RULE_REGISTER) {
			ret->kinds[column] =
				rule.kind == CLEW_RULE_SAVED ? SAVED_AT_OFFSET : SAVED_IN_REGISTER;
			ret->operands[column] = rule.value;
		}
	}
	return ret;
}

#endif
