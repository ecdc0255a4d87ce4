/* Gives batches their names, and adds them to a profile. */
#ifndef CLEW_TRACE_NAMER_H
#define CLEW_TRACE_NAMER_H

#include "profile/profile.h"
#include "symbols/kallsyms.h"
#include "trace/batch.h"

struct clew_kernel_names {
	/** Texts need only last until the next call. The kernel itself has a NULL module. May be NULL. */
	bool (*find)(void *context, uint64_t address, const char **name, const char **module);
	void *context;
};

/** @param list May be NULL. */
struct clew_kernel_names clew_kernel_names_from_list(struct clew_kallsyms *list);

struct clew_namer;

/** @param start_ns The time of the samples' clock that is the profile's 0. */
struct clew_namer *clew_namer_create(struct clew_profile *profile, uint64_t start_ns,
				     struct clew_kernel_names kernel);
void clew_namer_destroy(struct clew_namer *namer);
CLEW_DEFINE_CLEANUP(namer)

/** Takes every batch of one trace, in order. */
void clew_namer_add(struct clew_namer *namer, const struct clew_batch *batch);

/** Looks once more for the names of generated code, which some runtimes write only as they exit. */
void clew_namer_finish(struct clew_namer *namer);

/** Call it whenever the profile's stacks are dropped. */
void clew_namer_forget_stacks(struct clew_namer *namer);

#endif
