/* A unit's table of files and lines. It is read on first use. */
#ifndef CLEW_SYMBOLS_DWARF_LINES_H
#define CLEW_SYMBOLS_DWARF_LINES_H

#include "symbols/dwarf/unit.h"
#include "symbols/symbols.h"

/** The file and line of @p address, or zeros. */
struct clew_source_frame clew_unit_line(struct clew_unit *unit, uint64_t address);

/** The path of a file by its number, or NULL. */
const char *clew_unit_file(struct clew_unit *unit, uint64_t number);

void clew_lines_destroy(struct clew_lines *lines);

#endif
