#include "cli/baseline.h"

static const char *metric_name(const struct clew_inputs *inputs)
{
	return clew_profile_text(inputs->profile, inputs->metric->name);
}

static struct clew_error *load_samples(struct clew_inputs *inputs)
{
	CLEW_TRY(clew_inputs_load(inputs));
	// A recording that failed must not pass a gate as a great improvement.
	if (!inputs->metric || !inputs->metric->count)
		return clew_error_new("%s has no samples to compare; record a longer run",
				      inputs->paths.items[0]);
	return NULL;
}

struct clew_error *clew_baseline_load(struct clew_inputs *after, const char *path, struct clew_inputs *ret)
{
	*ret = (struct clew_inputs){ .metric_name = after->metric_name, .options = after->options };
	CLEW_PUSH(&ret->paths, path);
	CLEW_TRY(load_samples(ret));
	CLEW_TRY(load_samples(after));
	struct clew_metric *namesake = clew_profile_find_metric(ret->profile, metric_name(after));
	if (namesake && namesake->count)
		ret->metric = namesake;
	// A format without names for its metrics has no units either.
	bool has_units = ret->metric->unit != CLEW_UNIT_COUNT && after->metric->unit != CLEW_UNIT_COUNT;
	if (has_units && ret->metric->unit != after->metric->unit)
		return clew_error_new("%s has '%s' and %s has '%s', in another unit; choose with --metric",
				      path, metric_name(ret), after->paths.items[0], metric_name(after));
	if (ret->metric != namesake)
		clew_say("comparing '%s' of %s with '%s' of %s", metric_name(ret), path, metric_name(after),
			 after->paths.items[0]);
	return NULL;
}
