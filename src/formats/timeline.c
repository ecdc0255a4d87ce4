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

#define SIGN_BIT (UINT64_C(1) << 63)

uint64_t clew_time_key(double time)
{
	uint64_t bits;
	memcpy(&bits, &time, sizeof(bits));
	return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

double clew_key_time(uint64_t key)
{
	uint64_t bits = key & SIGN_BIT ? key & ~SIGN_BIT : ~key;
	double time;
	memcpy(&time, &bits, sizeof(time));
	return time;
}

clew_timeline clew_timeline_by_thread(const struct clew_profile *profile, const struct clew_metric *metric)
{
	CLEW_AUTO(free) size_t *next = CLEW_NEW_ARRAY(size_t, profile->threads.count + 1);
	for (size_t i = 0; i < metric->count; i++)
		next[metric->threads[i] + 1]++;
	for (size_t thread = 1; thread < profile->threads.count; thread++)
		next[thread] += next[thread - 1];
	clew_timeline timeline = { 0 };
	CLEW_EXTEND(&timeline, metric->count);
	for (uint32_t i = 0; i < metric->count; i++)
		timeline.items[next[metric->threads[i]]++] =
			(struct clew_moment){ clew_time_key(metric->times[i]), metric->threads[i], i };
	for (size_t thread = 0, start = 0; thread < profile->threads.count; start = next[thread++])
		clew_timeline_sort(
			&(clew_timeline){ .items = timeline.items + start, .count = next[thread] - start });
	return timeline;
}

bool clew_timeline_next_run(const clew_timeline *timeline, struct clew_run *run)
{
	const struct clew_moment *start = run->items ? run->items + run->count : timeline->items,
				 *end = start;
	while (end < timeline->items + timeline->count && end->group == start->group)
		end++;
	*run = (struct clew_run){ start, (size_t)(end - start) };
	return run->count;
}
