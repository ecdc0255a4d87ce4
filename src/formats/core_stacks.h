/* From a core dump to its stacks: which code was mapped where, and the files that hold it now. */
#ifndef CLEW_FORMATS_CORE_STACKS_H
#define CLEW_FORMATS_CORE_STACKS_H

#include "formats/core_file.h"

struct clew_core_files {
	const char *executable; /**< May be NULL. */
	int root_fd;		/**< Where the dump's paths lead. */
	const struct clew_symbol_search *search;
};

/** Adds all threads. It fails if the program is of another build; such a library gives a warning. */
CLEW_MUST_USE struct clew_error *clew_core_stacks(const struct clew_core *core, struct clew_core_files files,
						  struct clew_snapshot *snapshot);

#endif
