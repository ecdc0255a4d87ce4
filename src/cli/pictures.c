#include "cli/pictures.h"

#include "analysis/apply.h"
#include "cli/report.h"
#include "io/output.h"

/** A page is made to be passed on, so it must not hold other processes and threads than were asked for. */
static struct clew_error *keep_chosen_threads(struct clew_profile *profile, const struct clew_query *query)
{
	struct clew_query threads = { 0 };
	threads.filters[CLEW_FILTER_PROCESS] = query->filters[CLEW_FILTER_PROCESS];
	threads.filters[CLEW_FILTER_THREAD] = query->filters[CLEW_FILTER_THREAD];
	CLEW_EACH(metric, &profile->metrics)
		CLEW_TRY(clew_query_apply(&threads, profile, *metric));
	return NULL;
}

struct clew_error *clew_write_picture(clew_picture_maker *make, const struct clew_picture *picture,
				      const char *path)
{
	const struct clew_inputs *inputs = picture->inputs, *baseline = picture->baseline;
	CLEW_AUTO(free) char *title = clew_title_of(inputs, baseline);
	struct clew_page page = {
		.title = title,
		.profile = inputs->profile,
		.metric = inputs->metric,
		.drift_percent = picture->drift_percent,
		.query = picture->query,
		.with_source = picture->with_source,
		.search = &inputs->search,
	};
	CLEW_TRY(keep_chosen_threads(inputs->profile, picture->query));
	if (baseline && baseline->profile) {
		page.baseline = baseline->profile;
		page.baseline_metric = baseline->metric;
		CLEW_TRY(keep_chosen_threads(baseline->profile, picture->query));
	}
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(path, 0, &output));
	CLEW_TRY(make(clew_output_buffer(output), &page));
	return clew_output_finish(output);
}
