/* Linkers leave PLT entries and veneers without tables, but for GNU ld on x86-64. */
#ifndef CLEW_RUNTIME_STUB_H
#define CLEW_RUNTIME_STUB_H

#include "base/macros.h"

/** Whether the code at @p pc only jumps on, so that the return address is where the call put it. */
bool clew_is_jump_stub(uintptr_t pc);

#endif
