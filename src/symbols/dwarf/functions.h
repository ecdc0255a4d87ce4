/* The functions of a unit, and those inlined into them. Each is indexed when an address first hits it. */
#ifndef CLEW_SYMBOLS_DWARF_FUNCTIONS_H
#define CLEW_SYMBOLS_DWARF_FUNCTIONS_H

#include "symbols/dwarf/unit.h"
#include "symbols/symbols.h"

/** Appends the frames at @p address, innermost first, or none if the unit says nothing of it. */
void clew_unit_frames(struct clew_unit *unit, uint64_t address, clew_source_frames *frames);

void clew_functions_destroy(struct clew_functions *functions);

#endif
