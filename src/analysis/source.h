/*
 * One metric of a profile, arranged once so that any number of queries are quick:
 *
 *     profile -> source -> (query) -> result -> view -> rows, flame graph
 *
 * It reads the metric's columns, so the profile must outlive it and not change meanwhile.
 */
#ifndef CLEW_ANALYSIS_SOURCE_H
#define CLEW_ANALYSIS_SOURCE_H

#include "analysis/paths.h"
#include "analysis/sums.h"
#include "profile/profile.h"
#include "support/buffer.h"

enum {
	CLEW_LANE_FRAMES = 2 /**< A process and a thread. */
};

/** A thread, whether the profile lists it or only spells its frame. Lane 0 is for samples without one. */
struct clew_lane {
	uint32_t pid, tid;
	uint32_t process_name, thread_name;		/**< For clew_source_name(); 0 if unknown. */
	uint32_t frames[CLEW_LANE_FRAMES], frame_count; /**< What the source puts above its stacks. */
};

/** What the names of a path do not tell. Stacks and frames here are the profile's. */
struct clew_origin {
	uint32_t lane, stack;
	uint32_t broken_frame; /**< 0 for a whole stack. */
	uint32_t outermost_frame;
};

/** The samples of one profile. A diff has two parts: the baseline, with sign -1, and then the other. */
struct clew_part {
	const struct clew_profile *profile;
	const struct clew_metric *metric;
	double sign;
	uint32_t *paths;	       /**< Of each sample. */
	uint32_t first_path, end_path; /**< Its run of the source's paths. */
	clew_u32_vector unnamed; /**< For each frame of the source without a name, its function plus 1. */
};

enum {
	CLEW_NAME_ROOT = 1 /**< No frame has this id, not even one that is called ROOT. */
};

struct clew_source {
	CLEW_VECTOR(struct clew_part) parts;
	enum clew_unit unit;
	bool has_times;	 /**< False for summed samples, as from folded text. */
	double end_ms;	 /**< When the last sample ends. */
	double start_ms; /**< 0, unless a sample is earlier. */
	CLEW_VECTOR(struct clew_lane) lanes;
	struct clew_table thread_names; /**< For clew_source_thread_name(). */
	double drift_percent; /**< For a diff: the standard deviation of the machine's speed between runs. */

	/* Patterns match names as they are shown, with what is not printable spelled out. */
	struct clew_strings frames;  /**< Full names. */
	struct clew_strings names;   /**< What views show. An id means the same under every query. */
	clew_u32_vector short_names; /**< Of each frame. */
	struct clew_paths paths;     /**< Of frames: one for each distinct thread and stack. */
	CLEW_VECTOR(struct clew_origin) origins; /**< Of each path. */
	CLEW_VECTOR(struct clew_sums) sums;	 /**< Of each path, over the whole time. */

	/** The When histogram of each path, over the range that was last asked for. */
	float *buckets;
	double buckets_start_ms, buckets_end_ms;
};

/** @param metric NULL gives a source without samples. */
struct clew_source *clew_source_create(const struct clew_profile *profile, const struct clew_metric *metric);
void clew_source_destroy(struct clew_source *source);
CLEW_DEFINE_CLEANUP(source)

/** Changes the full name of a frame, in place. */
struct clew_renamer {
	void (*rename)(void *context, clew_buffer *name);
	void *context;
};

struct clew_source *clew_source_create_empty(void);

/** Adds a part to a source on which no query has run. @p renamer may be NULL. */
void clew_source_add(struct clew_source *source, struct clew_part part, const struct clew_renamer *renamer);

/** The text of a row's name. It lives as long as the source. */
static inline const char *clew_source_name(const struct clew_source *source, uint32_t name)
{
	return clew_strings_get(&source->names, name).text;
}

/** The id of the name with this text. One that no frame has is new, and is in no view. */
static inline uint32_t clew_source_name_id(struct clew_source *source, const char *text)
{
	return strcmp(text, "ROOT") == 0 ? CLEW_NAME_ROOT : clew_strings_add_text(&source->names, text);
}

static inline bool clew_source_is_diff(const struct clew_source *source)
{
	return source->parts.count > 1;
}

#endif
