/* From an address to its module. libc/ has one implementation for each C library. */
#ifndef CLEW_RUNTIME_FINDER_H
#define CLEW_RUNTIME_FINDER_H

#include "runtime/modules.h"

/** Whether dlclose can unmap a module. */
extern const bool clew_libc_unloads;

/** Unless it @p may_lock, this is async-signal-safe, and may miss a module that was loaded late. */
bool clew_find_image(uintptr_t address, bool may_lock, struct clew_image *ret);

/**
 * The same, but only to see whether a table is still the one that was read before. It may say less:
 * a smaller range, no permanence, a size that has not been checked.
 */
bool clew_refind_image(uintptr_t address, bool may_lock, struct clew_image *ret);

/** Async-signal-safe. */
bool clew_find_loaded(uintptr_t address, struct clew_loaded *ret);

#endif
