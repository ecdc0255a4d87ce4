/* Every format that is read. What it gives then goes through the views, a writer and the list of events. */
#include "analysis/view.h"
#include "formats/event_log.h"
#include "formats/formats.h"
#include "fuzz.h"
#include "profile/names.h"

static void view_metric(const struct clew_profile *profile, const struct clew_metric *metric)
{
	CLEW_AUTO(source) struct clew_source *source = clew_source_create(profile, metric);
	CLEW_AUTO(result) struct clew_result *result = NULL;
	if (!fuzz_succeeds(clew_query_run(source, &(struct clew_query){ .fold_percent = 1 }, NULL, &result)))
		abort();
	clew_view_destroy(clew_view_create(result, CLEW_VIEW_BY_NAME, 0));
	CLEW_AUTO(view) struct clew_view *tree = clew_view_create(result, CLEW_VIEW_TREE, 0);
	for (uint32_t row = 0; (row = clew_view_next(tree, row, true));)
		fuzz_touch(clew_source_name(source, tree->rows.items[row].name));
}

/** One writer an input keeps the runs quick. */
static void write_profile(const struct clew_profile *profile, size_t choice)
{
	const struct clew_format *const *format = clew_formats;
	while (choice--)
		format = format[1] ? format + 1 : clew_formats;
	CLEW_AUTO(output) struct clew_output *output = NULL;
	if (!(*format)->write || !fuzz_succeeds(clew_output_create("/dev/null", 0, &output)))
		return;
	CLEW_AUTO(free) double *thread_cpu = clew_profile_thread_cpu(profile);
	fuzz_succeeds((*format)->write(
		&(struct clew_export){ profile, profile->metrics.items[0], thread_cpu, .output = output }));
}

void fuzz(struct clew_bytes input)
{
	const struct clew_load_options options = { .sysroot = "." };
	const char *path = fuzz_file(input);
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	if (!fuzz_succeeds(clew_profile_load_with(profile, path, options)))
		return;
	if (profile->metrics.count) {
		view_metric(profile, profile->metrics.items[0]);
		write_profile(profile, input.size);
	}
	CLEW_AUTO(event_log) struct clew_event_log *log = clew_event_log_create();
	fuzz_succeeds(clew_event_log_load(log, path, options));
}
