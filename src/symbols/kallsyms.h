/* The names of the kernel's functions and of its modules'. */
#ifndef CLEW_SYMBOLS_KALLSYMS_H
#define CLEW_SYMBOLS_KALLSYMS_H

#include "support/error.h"
#include "symbols/symbols.h"

struct clew_kallsyms;

/**
 * Reads nothing before the first look-up, since the kernel takes tens of milliseconds to print its list.
 * One thread at a time may use the result.
 * @param path NULL for /proc/kallsyms.
 */
CLEW_MUST_USE struct clew_error *clew_kallsyms_open(const char *path, struct clew_kallsyms **ret);
void clew_kallsyms_destroy(struct clew_kallsyms *kallsyms);
CLEW_DEFINE_CLEANUP(kallsyms)

/**
 * Finds nothing in a list whose addresses are hidden as zeros. Texts live as long as @p kallsyms.
 * @param[out] module Such as "ext4" or "bpf"; NULL for the kernel itself.
 */
bool clew_kallsyms_find(struct clew_kallsyms *kallsyms, uint64_t address, struct clew_symbol *ret,
			const char **module);

#endif
