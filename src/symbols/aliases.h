#ifndef CLEW_SYMBOLS_ALIASES_H
#define CLEW_SYMBOLS_ALIASES_H

#include "base/macros.h"

enum clew_binding {
	CLEW_BINDING_GLOBAL,
	CLEW_BINDING_WEAK,
	CLEW_BINDING_LOCAL,
};

/**
 * Of the names of one function, the one with the lowest rank is the one that a programmer calls: an
 * exported one, of the present version, with few underscores in front (calloc is a weak alias of the
 * global __libc_calloc), global rather than weak, and short. The vDSO's prefix is not held against it.
 */
uint64_t clew_alias_rank(const char *name, enum clew_binding binding);

#endif
