/* The frames that JIT compilers register, and those of a static program that has no .eh_frame_hdr. */
#ifndef CLEW_RUNTIME_DWARF_REGISTRY_H
#define CLEW_RUNTIME_DWARF_REGISTRY_H

#include <stdatomic.h>

#include "runtime/dwarf/description.h"

/** A run of records to register. */
struct clew_records {
	uintptr_t first;
	bool is_single; /**< One FDE, rather than all up to a terminator. */
	uintptr_t text_base, data_base;
};

/** Their address is the key for removing them, which returns @p owner. Out of memory, these abort. */
void clew_registry_add(const struct clew_records *records, void *owner);
/** The same for a list of sections that ends in 0, whose own address is the key. */
void clew_registry_add_table(const uintptr_t *sections, void *owner, uintptr_t text_base,
			     uintptr_t data_base);
void *clew_registry_remove(const void *key);

/** Takes the records of the program, which has no .eh_frame_hdr, by its file's word. Async-signal-safe. */
void clew_registry_adopt_file(const struct clew_loaded *module);

/** Changes with each registration and deregistration. */
extern CLEW_INTERNAL atomic_uint clew_registry_generation;

/** These are async-signal-safe, and set the section and the FDE. The program's own records stay for good. */
bool clew_registry_find_in_program(uintptr_t address, struct clew_description *ret);
bool clew_registry_find(uintptr_t address, struct clew_description *ret);

#endif
