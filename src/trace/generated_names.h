/* The names of generated code: from the process's own files, its parent's, or its runtime when asked. */
#ifndef CLEW_TRACE_GENERATED_NAMES_H
#define CLEW_TRACE_GENERATED_NAMES_H

#include "trace/generated.h"

/** Files are read, and runtimes asked, once in a round. */
struct clew_naming_round {
	uint64_t batch;
	bool is_last;
};

/**
 * Returns NULL if there is none yet. Only the naming thread may call it.
 * @param is_new Whether the address is that of a new sample, and so worth asking a runtime for.
 */
const char *clew_generated_name(struct clew_generated *code, uint64_t address, uint64_t time_ns,
				struct clew_naming_round round, bool is_new);

#endif
