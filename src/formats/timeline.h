/* Samples in the order in which a format wants them. */
#ifndef CLEW_FORMATS_TIMELINE_H
#define CLEW_FORMATS_TIMELINE_H

#include "support/vector.h"

struct clew_moment {
	uint64_t key;
	uint32_t group, sample;
};

typedef CLEW_VECTOR(struct clew_moment) clew_timeline;

/** By key, then group, then sample. One that is in order already costs a single pass. */
void clew_timeline_sort(clew_timeline *timeline);

#endif
