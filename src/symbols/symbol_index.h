/* The functions of a file's symbol tables and its PLT, by address. One thread at a time may use it. */
#ifndef CLEW_SYMBOLS_SYMBOL_INDEX_H
#define CLEW_SYMBOLS_SYMBOL_INDEX_H

#include "elf/elf.h"
#include "symbols/symbols.h"

struct clew_symbol_index;

/** @p debug may be all zeros. The bytes of both outlive the result. */
struct clew_symbol_index *clew_symbol_index_create(const struct clew_elf *image,
						   const struct clew_elf *debug);
void clew_symbol_index_destroy(struct clew_symbol_index *index);

/* As clew_symbols_find(), clew_symbols_address_of() and clew_symbols_arm_mode(). */
bool clew_symbol_index_find(struct clew_symbol_index *index, uint64_t address, struct clew_symbol *ret);
uint64_t clew_symbol_index_address_of(struct clew_symbol_index *index, const char *name);
enum clew_arm_mode clew_symbol_index_arm_mode(struct clew_symbol_index *index, uint64_t address);

bool clew_symbol_index_is_stub(const struct clew_symbol_index *index, uint64_t address);

#endif
