/*
 * What every reader and the recorder fill, and what every view and writer reads. Strings, modules,
 * functions, frames, stacks, processes and threads are dense integers, and 0 means none.
 */
#ifndef CLEW_PROFILE_PROFILE_H
#define CLEW_PROFILE_PROFILE_H

#include "base/verdict.h"
#include "support/buffer.h"
#include "support/strings.h"

enum clew_module_kind {
	CLEW_MODULE_NATIVE,
	CLEW_MODULE_KERNEL,
	CLEW_MODULE_GENERATED, /**< JIT or managed code. */
};

struct clew_module {
	uint32_t path;
	uint32_t build_id;   /**< Lower-case hex. */
	uint32_t debug_link; /**< The name in .gnu_debuglink. */
	uint32_t kind;	     /**< enum clew_module_kind */
	/** Its code, as link-time addresses, and where that starts in the file. Zeros if unknown. */
	uint64_t start, end, file_offset;
};

/** With no module, the name is the frame's whole text, such as "Thread (7)". */
struct clew_function {
	uint32_t module;
	uint32_t name; /**< With 0 it is shown by its start, or as "?" if it has no size. */
	/** Link-time addresses; zeros if unknown or inlined. A module's functions do not overlap. */
	uint64_t start, size;
};

struct clew_frame {
	uint32_t function;
	uint32_t file, line;
	uint32_t inlined; /**< 1 if it was inlined into its parent in the stack. */
	uint64_t address; /**< Link-time, and inside the call instruction for a caller. 0 if unknown. */
};

/**
 * A stack that is not whole has one of these frames, all named BROKEN, at its root. Frames 2 to 5 stand
 * for the clew_verdict of the same number.
 */
enum {
	CLEW_FRAME_BROKEN_UNEXPLAINED = 1, /**< Guessed, or spelled out by a file without verdicts. */
	CLEW_FRAME_FIRST_ORDINARY = CLEW_VERDICT_COUNT,
};

/** Stack 0 is empty. A parent's id is lower than its child's. */
struct clew_stack {
	uint32_t parent, frame;
};

/** One program image: after exec, the same pid is another process. */
struct clew_process {
	uint32_t pid, name, arguments;
	uint32_t container; /**< Its container's id, or 0. */
};

struct clew_thread {
	uint32_t process, tid, name;
};

enum clew_unit {
	CLEW_UNIT_COUNT,
	CLEW_UNIT_MILLISECONDS,
	CLEW_UNIT_BYTES,
};

/** The samples of one kind, as columns, in any order. */
struct clew_metric {
	uint32_t name; /**< "cpu", "off-cpu", or an event's own. */
	enum clew_unit unit;
	double period;	/**< The weight of one sample if they were taken at a fixed rate, else 0. */
	bool is_span;	/**< A sample lasts from its time for as long as it weighs. */
	bool is_summed; /**< A sample stands for several with its stack, and its time means nothing. */
	size_t count, capacity;
	double *times; /**< Milliseconds from the start of the profile. */
	double *weights;
	uint32_t *stacks;
	uint32_t *threads; /**< With 0, no process or thread frame is shown above the stack. */
	/* An event's own data, while it is being recorded. Views ignore it. */
	uint32_t fields; /**< "name:t name:t", with the type letters of the .nettrace schema; or 0. */
	clew_buffer payloads;
	clew_u32_vector payload_ends; /**< Empty, or one for each sample. */
};

/** How far the samples can be trusted. Zeros where a file does not say. */
struct clew_provenance {
	uint32_t sampler;	 /**< How stacks were taken: "bpf", "perf" or "ptrace". */
	bool has_verdicts;	 /**< BROKEN comes from the unwinder. */
	bool guessed_verdicts;	 /**< BROKEN was guessed from the outermost frames. */
	bool excludes_kernel;	 /**< Time in the kernel was not sampled. */
	bool is_truncated;	 /**< A file that was read ends early. */
	uint64_t lost_samples;	 /**< Dropped because a ring was full. */
	uint64_t throttles;	 /**< Times that the kernel paused sampling. */
	double charged_cpu_ms;	 /**< CPU time of the recorded threads, by the kernel's count. */
	int64_t start_unix_ns;	 /**< The wall clock at time 0. */
	uint64_t start_clock_ns; /**< The recording's own clock at time 0. */
	double duration_ms;
	uint32_t cpu_count;
	clew_u32_vector warnings; /**< Sentences for the user, such as that the file was cut short. */
};

struct clew_profile {
	struct clew_strings strings;
	CLEW_VECTOR(struct clew_module) modules;
	CLEW_VECTOR(struct clew_function) functions;
	CLEW_VECTOR(struct clew_frame) frames;
	CLEW_VECTOR(struct clew_stack) stacks;
	CLEW_VECTOR(struct clew_process) processes;
	CLEW_VECTOR(struct clew_thread) threads;
	CLEW_VECTOR(struct clew_metric *) metrics; /**< From 0; the first is the default. */
	struct clew_provenance provenance;
	struct clew_table module_ids, function_ids, frame_ids, stack_ids;
};

struct clew_profile *clew_profile_create(void);
void clew_profile_destroy(struct clew_profile *profile);
CLEW_DEFINE_CLEANUP(profile)

static inline const char *clew_profile_text(const struct clew_profile *profile, uint32_t string)
{
	return clew_strings_get(&profile->strings, string).text;
}

/* These return the id of an equal one, if there is one. */
uint32_t clew_profile_string(struct clew_profile *profile, const char *text);
uint32_t clew_profile_module(struct clew_profile *profile, struct clew_module module);
uint32_t clew_profile_function(struct clew_profile *profile, struct clew_function function);
uint32_t clew_profile_frame(struct clew_profile *profile, struct clew_frame frame);
/** The frame that a text format spells "module!name", "BROKEN" or anything else. */
uint32_t clew_profile_named_frame(struct clew_profile *profile, const char *text, size_t length);

CLEW_INLINE uint32_t clew_profile_stack(struct clew_profile *profile, uint32_t parent, uint32_t frame)
{
	// Most stacks are added right after their parent. Those are found there, and stay out of the table.
	uint32_t next = parent + 1;
	if (next == profile->stacks.count)
		CLEW_PUSH(&profile->stacks, { parent, frame });
	if (profile->stacks.items[next].frame == frame && profile->stacks.items[next].parent == parent)
		return next;
	uint64_t key = clew_pair(parent, frame);
	struct clew_slot *slot = clew_table_probe(&profile->stack_ids, key);
	if (slot->value)
		return slot->value;
	CLEW_PUSH(&profile->stacks, { parent, frame });
	return clew_table_fill(&profile->stack_ids, slot, key, (uint32_t)profile->stacks.count - 1);
}

/** The stack on which the outermost frame of a walk with this verdict goes. */
static inline uint32_t clew_profile_stack_base(struct clew_profile *profile, enum clew_verdict verdict)
{
	return clew_verdict_is_whole(verdict) ? 0 : clew_profile_stack(profile, 0, verdict);
}

static inline bool clew_frame_is_broken(uint32_t frame)
{
	return frame && frame < CLEW_FRAME_FIRST_ORDINARY;
}

/* These always add one. */
uint32_t clew_profile_add_process(struct clew_profile *profile, struct clew_process process);
uint32_t clew_profile_add_thread(struct clew_profile *profile, struct clew_thread thread);
/** For generated code whose name comes later: the caller may change this frame's function. */
uint32_t clew_profile_add_frame(struct clew_profile *profile, struct clew_frame frame);

/** Returns NULL if there is none of that name. */
struct clew_metric *clew_profile_find_metric(const struct clew_profile *profile, const char *name);
/** Adds it if there is none of that name. The pointer stays valid. */
struct clew_metric *clew_profile_metric(struct clew_profile *profile, const char *name, enum clew_unit unit);

/* A thread is always either on a CPU or off it, so "cpu" and "off-cpu" together make the metric "wall". */
bool clew_profile_can_add_wall_time(const struct clew_profile *profile);
/** Returns whether it did. */
bool clew_profile_add_wall_time(struct clew_profile *profile);

void clew_metric_grow(struct clew_metric *metric);

CLEW_INLINE void clew_metric_add(struct clew_metric *metric, double time, double weight, uint32_t stack,
				 uint32_t thread)
{
	if (CLEW_UNLIKELY(metric->count == metric->capacity))
		clew_metric_grow(metric);
	size_t i = metric->count++;
	metric->times[i] = time;
	metric->weights[i] = weight;
	metric->stacks[i] = stack;
	metric->threads[i] = thread;
}

/** Adds the payload that ends at @p ends[index] in @p payloads, for the next sample that lacks one. */
void clew_metric_copy_payload(struct clew_metric *metric, const clew_buffer *payloads,
			      const clew_u32_vector *ends, size_t index);

CLEW_PRINTF(2, 3) void clew_profile_warn(struct clew_profile *profile, const char *format, ...);

/* A recording drops what it has written, so that its memory stays flat. */
void clew_profile_drop_samples(struct clew_profile *profile);
/** Drops the samples too. */
void clew_profile_drop_stacks(struct clew_profile *profile);

#endif
