#include "analysis/apply.h"

#include "analysis/samples.h"

struct rewrite {
	bool is_kept;
	bool keeps_thread;
	uint32_t stack;
};

struct rewriter {
	const struct clew_source *source;
	struct clew_profile *profile;
	uint32_t *frames; /**< The profile's, by name. */
	uint32_t *stacks; /**< For the present path, the profile's stack of each length. */
};

static bool has_text(const char *filter)
{
	return filter && *filter;
}

static bool changes_stacks(const struct clew_query *query)
{
	return has_text(query->filters[CLEW_FILTER_GROUP]) || has_text(query->filters[CLEW_FILTER_FOLD]) ||
	       query->fold_percent > 0;
}

static bool is_empty(const struct clew_query *query)
{
	bool has_filter = query->has_start || query->has_end || query->selection || changes_stacks(query);
	for (int filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		has_filter |= has_text(query->filters[filter]);
	return !has_filter;
}

/** The stack of @p names from @p first on, of which those before @p known are as in the last call. */
static uint32_t intern_stack(struct rewriter *r, const uint32_t *names, uint32_t first, uint32_t known,
			     uint32_t length)
{
	r->stacks[first] = 0;
	for (uint32_t depth = CLEW_MAX(first, known); depth < length; depth++) {
		uint32_t *frame = &r->frames[names[depth]];
		if (!*frame) {
			struct clew_string name = clew_strings_get(&r->source->names, names[depth]);
			*frame = clew_profile_named_frame(r->profile, name.text, name.length);
		}
		r->stacks[depth + 1] = clew_profile_stack(r->profile, r->stacks[depth], *frame);
	}
	return r->stacks[length];
}

/** How many frames the lane's thread puts above a stack, if @p names starts with just those. Else 0. */
static uint32_t count_thread_frames(const struct clew_source *source, const struct clew_path *path,
				    const uint32_t *names)
{
	const struct clew_lane *lane = &source->lanes.items[source->origins.items[path->origin].lane];
	for (uint32_t i = 0; i < lane->frame_count; i++) {
		if (i >= path->length || names[i] != source->short_names.items[lane->frames[i]])
			return 0;
	}
	return lane->frame_count;
}

static void rewrite_stacks(const struct clew_result *result, struct clew_profile *profile,
			   struct rewrite *rewrites)
{
	const struct clew_source *source = result->source;
	CLEW_AUTO(free) uint32_t *frames = CLEW_NEW_ARRAY(uint32_t, source->names.all.count);
	CLEW_AUTO(free) uint32_t *stacks = clew_paths_new_stack(&result->paths);
	CLEW_AUTO(free) uint32_t *names = clew_paths_new_stack(&result->paths);
	struct rewriter rewriter = { source, profile, frames, stacks };
	uint32_t last_first = 0;
	CLEW_EACH(path, &result->paths.all) {
		clew_paths_step(&result->paths, path, names);
		uint32_t first = count_thread_frames(source, path, names);
		rewrites[path->origin].keeps_thread = first > 0;
		rewrites[path->origin].stack = intern_stack(
			&rewriter, names, first, first == last_first ? path->shared : 0, path->length);
		last_first = first;
	}
}

/** Samples that were filtered out must not pass for CPU time that the recorder missed. */
static void keep_coverage(const struct clew_result *result, struct clew_profile *profile,
			  const struct clew_metric *metric)
{
	double whole = 0;
	CLEW_EACH(sums, &result->source->sums)
		whole += sums->weight;
	if (whole > 0 && metric == clew_profile_find_metric(profile, "cpu"))
		profile->provenance.charged_cpu_ms *= result->total.weight / whole;
}

struct clew_error *clew_query_apply(const struct clew_query *query, struct clew_profile *profile,
				    struct clew_metric *metric)
{
	if (is_empty(query))
		return NULL;
	CLEW_AUTO(source) struct clew_source *source = clew_source_create(profile, metric);
	CLEW_AUTO(result) struct clew_result *result = NULL;
	CLEW_TRY(clew_query_run(source, query, NULL, &result));
	CLEW_AUTO(free) struct rewrite *rewrites = CLEW_NEW_ARRAY(struct rewrite, source->paths.all.count);
	CLEW_EACH(path, &result->paths.all)
		rewrites[path->origin].is_kept = true;
	bool has_new_stacks = changes_stacks(query);
	if (has_new_stacks)
		rewrite_stacks(result, profile, rewrites);

	keep_coverage(result, profile, metric);

	const uint32_t *paths = source->parts.items[0].paths;
	size_t count = metric->count;
	CLEW_AUTO(vector) clew_buffer payloads = metric->payloads;
	CLEW_AUTO(vector) clew_u32_vector payload_ends = metric->payload_ends;
	metric->payloads = (clew_buffer){ 0 };
	metric->payload_ends = (clew_u32_vector){ 0 };
	metric->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct rewrite rewrite = rewrites[paths[i]];
		struct clew_weighed_sample sample;
		if (!rewrite.is_kept || !clew_sample_in_range(metric, i, clew_query_range(query), &sample))
			continue;
		clew_metric_add(metric, sample.time, sample.weight,
				has_new_stacks ? rewrite.stack : metric->stacks[i],
				!has_new_stacks || rewrite.keeps_thread ? metric->threads[i] : 0);
		if (i < payload_ends.count)
			clew_metric_copy_payload(metric, &payloads, &payload_ends, i);
	}
	return NULL;
}
