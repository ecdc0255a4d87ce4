/* Samples in the order in which a format wants them. */
#ifndef CLEW_FORMATS_TIMELINE_H
#define CLEW_FORMATS_TIMELINE_H

#include "profile/profile.h"

struct clew_moment {
	uint64_t key;
	uint32_t group, sample;
};

typedef CLEW_VECTOR(struct clew_moment) clew_timeline;

/** By key, then group, then sample. One that is in order already costs a single pass. */
void clew_timeline_sort(clew_timeline *timeline);

/** Moments of one group that follow each other. */
struct clew_run {
	const struct clew_moment *items;
	size_t count;
};

/** The samples of each thread, which is their group, in the order of time. */
clew_timeline clew_timeline_by_thread(const struct clew_profile *profile, const struct clew_metric *metric);

/** Moves @p run, which starts as zeros, to the next one. */
bool clew_timeline_next_run(const clew_timeline *timeline, struct clew_run *run);

/** Keys sort as their times do. */
uint64_t clew_time_key(double time);
double clew_key_time(uint64_t key);

#endif
