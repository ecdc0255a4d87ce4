#include "analysis/when.h"

#include "analysis/samples.h"
#include "analysis/shares.h"

static void add_buckets(float *restrict sums, const struct clew_source *source, uint32_t path, float fraction)
{
	const float *restrict more = source->buckets + (size_t)path * CLEW_WHEN_BUCKETS;
	for (int i = 0; i < CLEW_WHEN_BUCKETS; i++)
		sums[i] += more[i] * fraction;
}

static void fill_buckets(struct clew_source *source, struct clew_range range)
{
	if (source->buckets && source->buckets_start_ms == range.start && source->buckets_end_ms == range.end)
		return;
	size_t count = source->paths.all.count;
	CLEW_AUTO(free) uint32_t *lines = CLEW_NEW_ARRAY(uint32_t, count);
	for (uint32_t path = 0; path < count; path++)
		lines[path] = path;
	free(source->buckets);
	source->buckets = clew_allocate(count, sizeof(float[CLEW_WHEN_BUCKETS]));
	source->buckets_start_ms = range.start;
	source->buckets_end_ms = range.end;
	clew_grid_fill(&(struct clew_grid){ range, CLEW_WHEN_BUCKETS, lines, source->buckets }, source);
}

/** The weight that reads 'A': one busy CPU for spans, and otherwise half of the fullest bucket. */
static double scale_of(const struct clew_result *result)
{
	if (CLEW_LAST(&result->source->parts).metric->is_span && result->end_ms > result->start_ms)
		return (result->end_ms - result->start_ms) / CLEW_WHEN_BUCKETS;
	float sums[CLEW_WHEN_BUCKETS] = { 0 }, largest = 0;
	CLEW_EACH(path, &result->paths.all)
		add_buckets(sums, result->source, path->origin, 1);
	for (int i = 0; i < CLEW_WHEN_BUCKETS; i++)
		largest = fmaxf(largest, fabsf(sums[i]));
	return largest > 0 ? largest / 2 : 1;
}

static char character_for(double share)
{
	static const char rising[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY*";
	static const char falling[] = "abcdefghijklmnopqrstuvwxy@";
	// Sums of floats may fall just short of a step that the exact sums reach.
	const double tenths = fabs(share) * 10.00001;
	if (share == 0)
		return '_';
	if (share < 0)
		return falling[(size_t)fmin(tenths, sizeof(falling) - 2)];
	if (share < 0.01)
		return share < 0.001 ? '.' : 'o';
	return rising[(size_t)fmin(tenths, sizeof(rising) - 2)];
}

struct collector {
	const struct clew_result *result;
	struct clew_when *whens;
};

static void collect(void *context, size_t position, struct clew_share share)
{
	const struct collector *c = context;
	add_buckets(c->whens[position].weights, c->result->source, share.path->origin, (float)share.fraction);
}

void clew_view_when(struct clew_view *view, const uint32_t *rows, size_t count, struct clew_when *ret)
{
	if (!count)
		return;
	fill_buckets(view->result->source, clew_result_range(view->result));
	memset(ret, 0, count * sizeof(*ret));
	clew_view_visit(view, rows, count,
			(struct clew_visitor){ collect, &(struct collector){ view->result, ret } });
	double scale = scale_of(view->result);
	for (size_t row = 0; row < count; row++) {
		for (int i = 0; i < CLEW_WHEN_BUCKETS; i++)
			ret[row].text[i] = character_for(ret[row].weights[i] / scale);
	}
}

float *clew_timeline(const struct clew_result *result, double start_ms, double end_ms, uint32_t bucket_count)
{
	const struct clew_source *source = result->source;
	CLEW_AUTO(free) uint32_t *lines = CLEW_NEW_ARRAY(uint32_t, source->paths.all.count);
	for (size_t path = 0; path < source->paths.all.count; path++)
		lines[path] = CLEW_NO_LINE;
	CLEW_EACH(path, &result->paths.all)
		lines[path->origin] = source->origins.items[path->origin].lane;
	float *weights = clew_allocate(source->lanes.count, CLEW_MAX(bucket_count, 1) * sizeof(float));
	clew_grid_fill(&(struct clew_grid){ { start_ms, end_ms }, bucket_count, lines, weights }, source);
	return weights;
}
