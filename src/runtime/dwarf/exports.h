/* What dlsym would say of one module, without its lock. */
#ifndef CLEW_RUNTIME_DWARF_EXPORTS_H
#define CLEW_RUNTIME_DWARF_EXPORTS_H

#include "runtime/modules.h"

/** An undefined function has an address if a PLT entry stands for it. */
struct clew_exported_symbol {
	uintptr_t address; /**< 0 if it is not listed. */
	bool is_defined;
};

/** Finds nothing in a module that has no GNU hash table. */
struct clew_exported_symbol clew_exports_find(const struct clew_loaded *module, const char *name);

#endif
