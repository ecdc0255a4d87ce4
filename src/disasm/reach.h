/* How far a function goes, where neither its symbol nor a table says. */
#ifndef CLEW_DISASM_REACH_H
#define CLEW_DISASM_REACH_H

#include "unwind/arch.h"
#include "unwind/memory.h"

/** The bytes from the start of @p code to the end of the last instruction that a path is seen to reach. */
uint64_t clew_code_reach(const struct clew_arch *arch, struct clew_window code);

#endif
