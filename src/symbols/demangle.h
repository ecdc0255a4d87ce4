#ifndef CLEW_SYMBOLS_DEMANGLE_H
#define CLEW_SYMBOLS_DEMANGLE_H

#include "support/buffer.h"

/**
 * Appends a symbol as its source spells it: C++ and Rust demangled, without parameters or hash, and
 * without the suffixes of a compiler's parts and clones (".cold", ".isra.0"). "@plt" stays.
 */
void clew_put_demangled(clew_buffer *buffer, const char *symbol);

#endif
