/* What the libFuzzer targets share. */
#ifndef CLEW_TESTS_FUZZ_H
#define CLEW_TESTS_FUZZ_H

#include "elf/elf.h"
#include "support/error.h"
#include "support/vector.h"
#include "unwind/arch.h"
#include "unwind/memory.h"

/** Each target defines it. */
void fuzz(struct clew_bytes input);

/** The working folder, which serves as a root so that no path in an input leads anywhere else. */
int fuzz_root(void);

/** The path of a file in memory that holds @p bytes until the next call. */
const char *fuzz_file(struct clew_bytes bytes);

/** Replaces a file under the root. */
void fuzz_save(const char *path, struct clew_bytes bytes);

/** The input up to its first zero. The caller frees it. */
char *fuzz_text(struct clew_bytes input);

/** Reads a text, or accepts NULL, so that the sanitizer checks it. */
void fuzz_touch(const char *text);

/** Destroys @p error, and returns whether there was none. */
bool fuzz_succeeds(struct clew_error *error);

/** The architecture that the first byte chooses. That byte is taken off. */
const struct clew_arch *fuzz_arch(struct clew_bytes *input);

typedef CLEW_VECTOR(uint64_t) fuzz_addresses;

/** Some addresses in each executable section. */
fuzz_addresses fuzz_code_addresses(const struct clew_elf *elf);

struct fuzz_thread {
	struct clew_registers registers;
	struct clew_memory memory;
};

/** One whose registers all point into a stack of these bytes. */
struct fuzz_thread fuzz_thread(const struct clew_arch *arch, struct clew_bytes stack);

#endif
