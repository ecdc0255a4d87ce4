/* Pointers in a file's data, as link-time addresses. Some linkers write them only in the relocations. */
#ifndef CLEW_ELF_POINTERS_H
#define CLEW_ELF_POINTERS_H

#include "elf/elf.h"

/** Returns whether the search is over. */
typedef bool clew_pointer_test(void *context, uint64_t place, uint64_t target);

/**
 * Offers @p test each word of the @p size bytes at @p address that may be a pointer.
 * Returns whether it took one.
 */
bool clew_elf_find_pointer(const struct clew_elf *elf, uint64_t address, uint64_t size,
			   clew_pointer_test *test, void *context);

/** Returns 0 if there is none. */
uint64_t clew_elf_pointer_at(const struct clew_elf *elf, uint64_t address);

#endif
