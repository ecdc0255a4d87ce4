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
#include "profile/profile.h"

/** What a set of samples adds up to. With no sample, first is +infinity and last -infinity. */
struct clew_sums {
	double weight, count, first, last;
};

/** A thread, whether the profile lists it or only spells its frame. Lane 0 is for samples without one. */
struct clew_lane {
	uint32_t pid, tid;
	uint32_t process_name, thread_name; /**< For clew_source_name(); 0 if unknown. */
};

/** The samples of one profile. A diff has two parts: the baseline, with sign -1, and then the other. */
struct clew_part {
	const struct clew_profile *profile;
	const struct clew_metric *metric;
	double sign;
	uint32_t *paths;	       /**< Of each sample. */
	uint32_t first_path, end_path; /**< Its run of the source's paths. */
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

	struct clew_strings frames;  /**< Full names. */
	struct clew_strings names;   /**< What views show. An id means the same under every query. */
	clew_u32_vector short_names; /**< Of each frame. */
	struct clew_paths paths;     /**< Of frames: one for each distinct thread and stack. */
	clew_u32_vector path_lanes;
	CLEW_VECTOR(struct clew_sums) sums; /**< Of each path, over the whole time. */
	struct clew_table lane_ids;
};

/** @param metric NULL gives a source without samples. */
struct clew_source *clew_source_create(const struct clew_profile *profile, const struct clew_metric *metric);
void clew_source_destroy(struct clew_source *source);
CLEW_DEFINE_CLEANUP(source)

/** The text of a row's name, unescaped. It lives as long as the source. */
static inline const char *clew_source_name(const struct clew_source *source, uint32_t name)
{
	return clew_strings_get(&source->names, name).text;
}

static inline bool clew_source_is_diff(const struct clew_source *source)
{
	return source->parts.count > 1;
}

#endif
