/* Address ranges in a skip list. One writer at a time changes it while any number of readers search. */
#ifndef CLEW_RUNTIME_DWARF_RANGES_H
#define CLEW_RUNTIME_DWARF_RANGES_H

#include <stdatomic.h>

#include "base/macros.h"

enum {
	CLEW_RANGE_LEVELS = 10
};

/** Ranges may overlap. A zeroed one is also the head of an empty list. */
struct clew_code_range {
	uintptr_t start, end;
	_Atomic(struct clew_code_range *) next[CLEW_RANGE_LEVELS];
};

void clew_ranges_insert(struct clew_code_range *head, struct clew_code_range *range);

/** Readers that are under way may still come across @p range. */
void clew_ranges_remove(struct clew_code_range *head, struct clew_code_range *range);

/** The last range that starts at or before @p address, or else the head. */
struct clew_code_range *clew_ranges_floor(struct clew_code_range *head, uintptr_t address);

#endif
