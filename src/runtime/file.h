/* The file that a module was loaded from, for what is not in memory. All of this is async-signal-safe. */
#ifndef CLEW_RUNTIME_FILE_H
#define CLEW_RUNTIME_FILE_H

#include "elf/elf.h"
#include "runtime/modules.h"

/** Loaders give no path for the program itself. */
bool clew_loaded_is_program(const struct clew_loaded *module);

/** For the program, this may be a symbolic link. */
const char *clew_loaded_path(const struct clew_loaded *module);

struct clew_bytes clew_loaded_build_id(const struct clew_loaded *module);

/** Fails if the file is gone, or has been replaced since it was loaded. */
bool clew_file_open(const struct clew_loaded *module, struct clew_elf *ret);
void clew_file_close(const struct clew_elf *elf);

#endif
