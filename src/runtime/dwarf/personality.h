#ifndef CLEW_RUNTIME_DWARF_PERSONALITY_H
#define CLEW_RUNTIME_DWARF_PERSONALITY_H

#include "base/macros.h"

/**
 * Whether @p routine is the C++ library's own, or the one for C. At a call site without actions those do
 * the same for every exception and have no other effect, so they need not be called. Async-signal-safe.
 */
bool clew_personality_is_plain(uintptr_t routine);

#endif
