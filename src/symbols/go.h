/* Lines and inlined calls from Go's own tables, which need no decompressing and survive stripping. */
#ifndef CLEW_SYMBOLS_GO_H
#define CLEW_SYMBOLS_GO_H

#include "elf/pclntab.h"
#include "symbols/symbols.h"

/** The bytes that functions' inline trees are found in, or none. */
struct clew_bytes clew_go_function_data(const struct clew_pclntab *table, const struct clew_elf *elf);

/** Appends the frames at @p address, innermost first. */
void clew_go_frames(const struct clew_pclntab *table, struct clew_bytes function_data, uint64_t address,
		    clew_source_frames *frames);

#endif
