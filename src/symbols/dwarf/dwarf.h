/*
 * Lines and inlined calls from DWARF 2 to 5. libdw is not used for this: it decompresses every debug
 * section at the start, and it opens .dwo files by itself, outside the process's root.
 */
#ifndef CLEW_SYMBOLS_DWARF_DWARF_H
#define CLEW_SYMBOLS_DWARF_DWARF_H

#include "symbols/debug_files.h"

struct clew_dwarf;

/** @p debug holds the DWARF of @p image, and may be the same. All three outlive the result. */
struct clew_dwarf *clew_dwarf_create(const struct clew_located_elf *image,
				     const struct clew_located_elf *debug,
				     const struct clew_symbol_search *search);
void clew_dwarf_destroy(struct clew_dwarf *dwarf);

/** Appends the frames at @p address, innermost first. */
void clew_dwarf_frames(struct clew_dwarf *dwarf, uint64_t address, clew_source_frames *frames);

/** The first file that was referred to and not found, or NULL. */
const char *clew_dwarf_missing_file(const struct clew_dwarf *dwarf);

#endif
