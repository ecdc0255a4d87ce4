/* The stubs of the procedure linkage table, which have no symbols, and other code that only jumps. */
#ifndef CLEW_SYMBOLS_PLT_H
#define CLEW_SYMBOLS_PLT_H

#include "elf/elf.h"

/** What a stub jumps to: a symbol, or else whatever the function at @c resolver chooses. */
struct clew_plt_target {
	const char *name;
	uint64_t resolver;
};

struct clew_plt_stub {
	uint64_t start, size;
	uint64_t slot; /**< The address that it loads its target from; 0 for the code that binds lazily. */
};

bool clew_is_plt(const struct clew_elf_section *section);

/** @p address lies in the section @p plt. */
struct clew_plt_stub clew_plt_stub_at(const struct clew_elf *elf, const struct clew_elf_section *plt,
				      uint64_t address);

/** All zeros if no relocation fills @p slot. */
struct clew_plt_target clew_plt_target(const struct clew_elf *elf, uint64_t slot);

/** Where @p function leads if it is no more than a direct jump; else 0. */
uint64_t clew_thunk_target(const struct clew_elf *elf, uint64_t function, uint64_t size);

#endif
