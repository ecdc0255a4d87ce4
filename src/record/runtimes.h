/* Asks JIT runtimes to name their code, and removes the files that they write for it. */
#ifndef CLEW_RECORD_RUNTIMES_H
#define CLEW_RECORD_RUNTIMES_H

#include "record/request.h"
#include "trace/address_space.h"

struct clew_runtime_process {
	const struct clew_runtime *runtime;
	const struct clew_generated *code;
	char *folder;	     /**< Its working folder. */
	bool has_own_flags;  /**< The user asked for its files, so they stay. */
	bool owes_map_to_us; /**< It has been, or may be, asked for a map that it did not have. */
	/* Of .NET: */
	uint64_t next_try_ns; /**< When to ask it for its names. */
	unsigned tries_left;
	int channel; /**< On which it will say that it has written them, or -1. */
};

/** Starts as zeros with the request set. */
struct clew_runtimes {
	const struct clew_record_request *request;
	unsigned flagged, met; /**< One bit for each runtime whose flags were added, and that has run. */
	CLEW_VECTOR(char *) command; /**< If it has got flags of its own. */
	CLEW_VECTOR(struct clew_runtime_process) processes;
};

/** Adds the flags to this process's environment, and returns the request's command with any that it needs. */
char *const *clew_runtimes_add_flags(struct clew_runtimes *runtimes);

/** Appends the names of the runtimes that have run with those flags. */
void clew_runtimes_put_flagged(const struct clew_runtimes *runtimes, clew_buffer *text);

/** The store's meet_generator, with the runtimes as context. */
void clew_runtimes_meet(void *context, const struct clew_address_space *space);

/** The store's forget_generator. */
void clew_runtimes_forget(void *context, const struct clew_generated *code);

/** Asks the .NET processes met so far to name their code, and does not wait. Call it every so often. */
void clew_runtimes_attach(struct clew_runtimes *runtimes);

/** Waits for those names. */
void clew_runtimes_collect(struct clew_runtimes *runtimes);

/** Removes the files. Call it when the command has ended, and before the trace is destroyed. */
void clew_runtimes_cleanup(struct clew_runtimes *runtimes);

#endif
