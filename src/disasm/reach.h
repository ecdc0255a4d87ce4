/* How far a function goes, where neither its symbol nor a table says. */
#ifndef CLEW_DISASM_REACH_H
#define CLEW_DISASM_REACH_H

#include "unwind/arch.h"
#include "unwind/memory.h"

/** Whether some path from the start of @p code is seen to lead to the instruction that holds @p address. */
bool clew_code_reaches(const struct clew_arch *arch, struct clew_window code, uint64_t address);

#endif
