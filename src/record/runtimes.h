/* Asks JIT runtimes to name their code, and removes the files that they write for it. */
#ifndef CLEW_RECORD_RUNTIMES_H
#define CLEW_RECORD_RUNTIMES_H

#include "record/request.h"
#include "trace/address_space.h"

struct clew_runtime_process {
	const struct clew_runtime *runtime;
	const struct clew_generated *code;
	uint32_t pid, inner_pid;
	uid_t owner;
	int root_fd;	    /**< Stays the trace's. */
	char *folder;	    /**< Its working folder. */
	bool has_own_flags; /**< The user asked for its files, so they stay. */
	bool was_asked_for_map;
	/* Of .NET: */
	uint64_t next_try_ns; /**< When to ask it for its names. */
	unsigned tries_left;
	int channel; /**< On which it will say that it has written them, or -1. */
};

/** All zeros at first. */
struct clew_runtimes {
	unsigned asked;	      /**< One bit for each runtime whose flags were added. */
	uint64_t patience_ns; /**< For all .NET runtimes together to answer. */
	CLEW_VECTOR(struct clew_runtime_process) processes;
};

/** Adds the flags to this process's environment, for the command to inherit. */
void clew_runtimes_ask(struct clew_runtimes *runtimes);

/** The store's meet_generator, with the runtimes as context. */
void clew_runtimes_meet(void *context, const struct clew_address_space *space);

/** The store's forget_generator. */
void clew_runtimes_forget(void *context, const struct clew_generated *code);

/** Asks the .NET processes met so far to name their code, and does not wait. Call it every so often. */
void clew_runtimes_attach(struct clew_runtimes *runtimes, const struct clew_record_request *request);

/** Waits for .NET's names, and has each JVM that still runs write its own, which it does only at its exit. */
void clew_runtimes_collect(struct clew_runtimes *runtimes, const struct clew_record_request *request);

/** Removes the files. Call it when the command has ended, and before the trace is destroyed. */
void clew_runtimes_cleanup(struct clew_runtimes *runtimes);

#endif
