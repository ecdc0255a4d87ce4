#include "analysis/query.h"

#include "analysis/effects.h"
#include "analysis/lanes.h"
#include "analysis/samples.h"
#include "analysis/shares.h"

/** A filtered stack, after some of its frames. */
struct progress {
	uint32_t length;
	uint32_t identity; /**< Of the last frame kept. */
	uint32_t includes;
	bool is_folded, is_excluded;
};

/** Takes the frames from @p start to @p end. The state after each is left for the paths that share it. */
static struct progress filter_frames(const struct clew_effect *effects, const uint32_t *frames,
				     uint32_t start, uint32_t end, struct progress *states, uint32_t *names)
{
	struct progress now = states[start];
	for (uint32_t depth = start; depth < end; depth++) {
		const struct clew_effect *effect = &effects[frames[depth]];
		now.is_excluded |= effect->is_excluded;
		if (effect->is_folded && depth) {
			now.is_folded = true;
		} else if (effect->identity != now.identity) {
			names[now.length++] = effect->name;
			now.identity = effect->identity;
			now.includes |= effect->includes;
			now.is_folded = false;
		}
		states[depth + 1] = now;
	}
	return now;
}

static void filter_paths(struct clew_result *result, const struct clew_query *query,
			 const struct clew_effects *effects)
{
	const struct clew_source *source = result->source;
	const struct clew_paths *paths = &source->paths;
	CLEW_AUTO(free) bool *lanes = clew_lanes_select(source, query);
	CLEW_AUTO(free) uint32_t *frames = clew_paths_new_stack(paths);
	CLEW_AUTO(free) uint32_t *names = clew_paths_new_stack(paths);
	CLEW_AUTO(free) struct progress *states = CLEW_NEW_ARRAY(struct progress, (size_t)paths->longest + 1);
	CLEW_RESERVE(&result->paths.all, paths->all.count);
	CLEW_RESERVE(&result->paths.tails, paths->tails.count);
	uint32_t frames_done = 0, names_shared = 0;
	CLEW_EACH(path, &paths->all) {
		clew_paths_step(paths, path, frames);
		frames_done = CLEW_MIN(frames_done, path->shared);
		if (result->sums[path->origin].count == 0 ||
		    !lanes[source->origins.items[path->origin].lane] ||
		    (query->selection && !query->selection[path->origin]))
			continue;
		names_shared = CLEW_MIN(names_shared, states[frames_done].length);
		struct progress end =
			filter_frames(effects->by_frame, frames, frames_done, path->length, states, names);
		frames_done = path->length;
		if (end.is_excluded || end.includes != effects->all_includes)
			continue;
		struct clew_path kept = {
			.shared = names_shared,
			.length = end.length,
			.origin = path->origin,
			.folded = end.is_folded,
		};
		clew_paths_add(&result->paths, kept, names);
		names_shared = end.length;
	}
}

static void sum_result(struct clew_result *result)
{
	const struct clew_source *source = result->source;
	uint32_t baseline_end = clew_source_is_diff(source) ? source->parts.items[0].end_path : 0;
	result->total = CLEW_NO_SUMS;
	CLEW_EACH(path, &result->paths.all) {
		clew_sums_add(&result->total, result->sums[path->origin]);
		if (path->origin < baseline_end)
			result->baseline -= result->sums[path->origin].weight;
	}
}

/** For each name, whether Fold % spares it wherever it is. */
static bool *find_large_names(struct clew_result *result, double threshold)
{
	uint32_t broken = clew_strings_add_text(&result->source->names, "BROKEN");
	size_t count = result->source->names.all.count;
	bool *is_large = CLEW_NEW_ARRAY(bool, count);
	CLEW_AUTO(free) struct clew_sums *totals = clew_by_name_totals(result, NULL);
	for (size_t name = 0; name < count; name++)
		is_large[name] = fabs(totals[name].weight) >= threshold;
	is_large[broken] = true;
	return is_large;
}

/** For each path of the source, the depth of its first node that is too small, or 0. */
static void find_small_nodes(struct clew_result *result, const bool *is_large, double threshold,
			     uint32_t *cuts)
{
	CLEW_AUTO(view) struct clew_view *tree = clew_view_create(result, CLEW_VIEW_TREE, 0);
	bool stays = true;
	for (uint32_t index = 0; (index = clew_view_next(tree, index, stays));) {
		const struct clew_view_row *row = &tree->rows.items[index];
		stays = is_large[row->name] || fabs(row->inclusive.weight) >= threshold;
		for (uint32_t i = 0; !stays && i < row->member_count; i++)
			cuts[clew_view_member(tree, row, i)] = row->depth;
	}
}

/** The same without the tree. It holds where no weight is negative, so that no node outweighs its name. */
static void find_small_names(const struct clew_paths *paths, const bool *is_large, uint32_t *cuts)
{
	uint32_t cut = 0;
	CLEW_EACH(path, &paths->all) {
		if (cut > path->shared)
			cut = 0;
		for (uint32_t depth = path->shared; !cut && depth < path->length; depth++)
			cut = is_large[clew_paths_frame(paths, path, depth)] ? 0 : depth + 1;
		cuts[path->origin] = cut;
	}
}

static bool has_negative_weights(const struct clew_result *result)
{
	CLEW_EACH(path, &result->paths.all) {
		if (result->sums[path->origin].weight < 0)
			return true;
	}
	return false;
}

static void fold_small_nodes(struct clew_result *result, double percent)
{
	double threshold = fabs(result->total.weight) * percent / 100;
	CLEW_AUTO(free) bool *is_large = find_large_names(result, threshold);
	CLEW_AUTO(free) uint32_t *cuts = CLEW_NEW_ARRAY(uint32_t, result->source->paths.all.count);
	if (has_negative_weights(result))
		find_small_nodes(result, is_large, threshold, cuts);
	else
		find_small_names(&result->paths, is_large, cuts);
	// Paths that share a node are cut alike there, so a path's tail only gets shorter.
	CLEW_EACH(path, &result->paths.all) {
		if (cuts[path->origin]) {
			path->length = cuts[path->origin] - 1;
			path->shared = CLEW_MIN(path->shared, path->length);
			path->folded = true;
		}
	}
}

static void apply_range(struct clew_result *result, const struct clew_query *query)
{
	const struct clew_source *source = result->source;
	result->start_ms = query->has_start ? query->start_ms : source->start_ms;
	result->end_ms = query->has_end ? query->end_ms : fmax(source->end_ms, result->start_ms);
	if (!query->has_start)
		result->start_ms = fmin(result->start_ms, result->end_ms);
	result->sums = source->sums.items;
	if (!query->has_start && !query->has_end)
		return;
	result->sums = result->range_sums = CLEW_NEW_ARRAY(struct clew_sums, source->sums.count);
	CLEW_EACH(part, &source->parts)
		clew_part_sum(part, clew_query_range(query), result->range_sums);
}

struct clew_error *clew_query_run(struct clew_source *source, const struct clew_query *query,
				  struct clew_fault *fault, struct clew_result **ret)
{
	struct clew_fault unwanted;
	fault = fault ? fault : &unwanted;
	*fault = (struct clew_fault){ .filter = CLEW_FILTER_COUNT };
	if (!source->has_times && (query->has_start || query->has_end))
		return clew_error_new(
			"these samples have no times, so a time range cannot choose among them");
	if (query->has_start && query->has_end && query->start_ms > query->end_ms)
		return clew_error_new("the time range starts after its end");
	CLEW_AUTO(effects) struct clew_effects effects = { 0 };
	CLEW_TRY(clew_effects_compute(source, query, fault, &effects));

	struct clew_result *result = CLEW_NEW(struct clew_result);
	result->source = source;
	apply_range(result, query);
	filter_paths(result, query, &effects);
	sum_result(result);
	if (query->fold_percent > 0)
		fold_small_nodes(result, query->fold_percent);
	*ret = result;
	return NULL;
}

void clew_result_destroy(struct clew_result *result)
{
	if (!result)
		return;
	clew_paths_cleanup(&result->paths);
	free(result->range_sums);
	free(result);
}

double clew_result_percent(const struct clew_result *result, double weight)
{
	double base = fabs(result->baseline != 0 ? result->baseline : result->total.weight);
	return base > 0 ? 100 * weight / base : 0;
}

double *clew_result_stack_weights(const struct clew_result *result)
{
	const struct clew_part *part = &CLEW_LAST(&result->source->parts);
	double *weights = CLEW_NEW_ARRAY(double, part->profile->stacks.count);
	CLEW_EACH(path, &result->paths.all) {
		if (path->origin >= part->first_path)
			weights[result->source->origins.items[path->origin].stack] +=
				result->sums[path->origin].weight;
	}
	return weights;
}
