/* The other half of a split unit, in a .dwo file or in a .dwp package of many. */
#ifndef CLEW_SYMBOLS_DWARF_PACKAGE_H
#define CLEW_SYMBOLS_DWARF_PACKAGE_H

#include "symbols/dwarf/unit.h"

/** Returns NULL if @p file does not have it. */
struct clew_unit *clew_find_split_unit(struct clew_dwarf_file *file, struct clew_unit *skeleton);

#endif
