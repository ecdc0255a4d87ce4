#include "formats/timeline.h"

static int compare_moments(const void *left, const void *right)
{
	const struct clew_moment *a = left, *b = right;
	if (a->key != b->key)
		return CLEW_COMPARE(a->key, b->key);
	return a->group != b->group ? CLEW_COMPARE(a->group, b->group) : CLEW_COMPARE(a->sample, b->sample);
}

void clew_timeline_sort(clew_timeline *timeline)
{
	for (size_t i = 1; i < timeline->count; i++) {
		if (compare_moments(&timeline->items[i - 1], &timeline->items[i]) > 0) {
			CLEW_SORT(timeline, compare_moments);
			return;
		}
	}
}
