/* The memory and the notes of a Linux core dump, of any architecture. */
#ifndef CLEW_FORMATS_CORE_FILE_H
#define CLEW_FORMATS_CORE_FILE_H

#include "support/error.h"
#include "trace/snapshot.h"
#include "trace/user_registers.h"

struct clew_core_thread {
	uint32_t tid;
	struct clew_user_registers registers;
};

struct clew_core {
	struct clew_elf elf;
	const struct clew_arch *arch;
	CLEW_VECTOR(struct clew_elf_segment) segments; /**< The loaded ones, by address. */
	uint64_t full_size;			       /**< More than the file's if that was cut short. */

	uint32_t pid;
	char name[16];
	struct clew_fatal_signal signal;
	CLEW_VECTOR(struct clew_core_thread) threads;
	struct clew_bytes auxiliary_vector, mapped_files;
};

/** Takes "-" for standard input, and undoes compression. The error does not name @p path. */
CLEW_MUST_USE struct clew_error *clew_core_open(const char *path, struct clew_core *ret);
/** Accepts all zeros, and one that failed to open. */
void clew_core_cleanup(struct clew_core *core);

/** NULL if the dump has no such mapping. */
const struct clew_elf_segment *clew_core_segment_at(const struct clew_core *core, uint64_t address);
/** What was dumped from @p address to the end of its mapping. */
struct clew_bytes clew_core_bytes_at(const struct clew_core *core, uint64_t address);
struct clew_memory clew_core_memory(const struct clew_core *core);

/** Returns 0 if the process got no entry of that AT_ type. */
uint64_t clew_core_auxiliary(const struct clew_core *core, uint64_t type);

#endif
