/* The stacks of one process's threads at one moment, named, with equal ones grouped. */
#ifndef CLEW_TRACE_SNAPSHOT_H
#define CLEW_TRACE_SNAPSHOT_H

#include "profile/profile.h"
#include "trace/trace.h"

struct clew_snapshot_thread {
	uint32_t tid;
	const char *name;
	uint32_t sample;
	uint32_t addresses; /**< Equal for equal stacks. */
	enum clew_verdict verdict;
};

struct clew_snapshot_frame {
	uint64_t pc;	/**< Run-time: a caller's is its return address. */
	uint32_t frame; /**< In the profile. */
};

struct clew_snapshot_stack {
	CLEW_VECTOR(const struct clew_snapshot_thread *) threads;
	CLEW_VECTOR(struct clew_snapshot_frame) frames; /**< Innermost first. */
	enum clew_verdict verdict;
};

/** What ended the process, or zeros. The thread that got it is the first. */
struct clew_fatal_signal {
	int number;
	bool has_address;
	uint64_t address;
};

struct clew_snapshot {
	struct clew_trace *trace;
	struct clew_profile *profile; /**< It has the warnings too. */
	uint32_t pid;
	struct clew_fatal_signal signal;
	CLEW_VECTOR(struct clew_snapshot_thread) threads;
	struct clew_table positions; /**< Of the threads as they were added, from 1, by id. */
	struct clew_strings address_lists;
	CLEW_VECTOR(struct clew_bytes) mapped_files; /**< Images that the trace was given. */

	/* Set by clew_snapshot_finish(). */
	const char *name;
	CLEW_VECTOR(struct clew_snapshot_stack) stacks; /**< In the order of their first threads. */
};

void clew_snapshot_init(struct clew_snapshot *snapshot, struct clew_store_options files);
/** Accepts all zeros. */
void clew_snapshot_cleanup(struct clew_snapshot *snapshot);

/** Unwinds a thread. If it was added before, this stack replaces that one. */
enum clew_verdict clew_snapshot_add(struct clew_snapshot *snapshot, const struct clew_sample *sample);

/** Names the frames and groups the threads. */
void clew_snapshot_finish(struct clew_snapshot *snapshot);

#endif
