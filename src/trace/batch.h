/* Unwound samples on their way from the trace to the namer, which may be on another thread. */
#ifndef CLEW_TRACE_BATCH_H
#define CLEW_TRACE_BATCH_H

#include "base/verdict.h"
#include "support/arena.h"
#include "support/buffer.h"
#include "trace/location.h"

/* Processes and threads are numbered from 1 as they first appear. One that appears again is renamed. */
struct clew_batch_process {
	uint32_t number, pid;
	const char *name, *arguments, *container;
};

struct clew_batch_thread {
	uint32_t number, process, tid;
	const char *name;
};

struct clew_batch_sample {
	uint64_t time_ns;
	double weight;
	uint32_t thread;
	uint32_t note_count; /**< Its notes follow the last sample's, innermost first. */
	uint32_t label;	     /**< Below its innermost frame, or 0. */
	uint16_t metric;     /**< An index in the profile's metrics. */
	uint8_t verdict;
	bool is_traced; /**< Its innermost frames may be the tracing's own. */
};

/** A made-up frame. They are numbered from 1 as they appear. */
struct clew_batch_label {
	uint32_t parent; /**< The label above it, or 0. */
	const char *text;
};

/** All zeros is an empty one. */
struct clew_batch {
	uint64_t number; /**< From 1, through all eras. */
	CLEW_VECTOR(struct clew_location) locations;
	CLEW_VECTOR(struct clew_batch_process) processes;
	CLEW_VECTOR(struct clew_batch_thread) threads;
	CLEW_VECTOR(struct clew_batch_sample) samples;
	clew_u32_vector notes;
	CLEW_VECTOR(struct clew_batch_label) labels;
	clew_buffer payloads; /**< Of the samples whose metrics have fields. */
	clew_u32_vector payload_ends;
	CLEW_VECTOR(const char *) warnings;
	int64_t clock_drift_ns; /**< What the file's clock has gained on the samples' since time 0. */
	struct clew_arena texts;
};

static inline const char *clew_batch_text(struct clew_batch *batch, const char *text)
{
	return clew_arena_copy(&batch->texts, text, strlen(text));
}

/** Leaves it empty and usable. */
static inline void clew_batch_cleanup(struct clew_batch *batch)
{
	CLEW_RELEASE(&batch->locations);
	CLEW_RELEASE(&batch->processes);
	CLEW_RELEASE(&batch->threads);
	CLEW_RELEASE(&batch->samples);
	CLEW_RELEASE(&batch->notes);
	CLEW_RELEASE(&batch->labels);
	CLEW_RELEASE(&batch->payloads);
	CLEW_RELEASE(&batch->payload_ends);
	CLEW_RELEASE(&batch->warnings);
	clew_arena_cleanup(&batch->texts);
}

#endif
