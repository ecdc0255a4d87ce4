/*
 * Every format that is read, or only the one that $FUZZ_KIND names. What it gives then goes through a view,
 * a writer and the list of events.
 */
#include "analysis/trust.h"
#include "analysis/view.h"
#include "formats/event_log.h"
#include "formats/formats.h"
#include "formats/merge.h"
#include "fuzz.h"
#include "profile/names.h"

enum {
	MERGED_INPUTS = 4 /**< One in so many. */
};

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
	CLEW_AUTO(trust) struct clew_trust trust = { 0 };
	clew_trust_assess(source, 0, &trust);
}

/** One writer an input keeps the runs quick. */
static void write_profile(const struct clew_profile *profile, size_t choice)
{
	size_t count = 0;
	while (clew_formats[count])
		count++;
	const struct clew_format *format = clew_formats[choice % CLEW_MAX(count, 1)];
	CLEW_AUTO(output) struct clew_output *output = NULL;
	if (!format->write || !fuzz_succeeds(clew_output_create("/dev/null", 0, &output)))
		return;
	CLEW_AUTO(free) double *thread_cpu = clew_profile_thread_cpu(profile);
	fuzz_succeeds(format->write(
		&(struct clew_export){ profile, profile->metrics.items[0], thread_cpu, .output = output }));
}

/** A run of one format would otherwise spend itself on those that damage turns it into. */
static struct clew_error *read_if_chosen(void *context CLEW_UNUSED, const struct clew_format *format,
					 struct clew_import *import)
{
	const char *kind = getenv("FUZZ_KIND");
	return kind && *kind && strcmp(kind, format->name) != 0 ? clew_error_new("another format")
								: format->read(import);
}

static void touch_field(void *context CLEW_UNUSED, struct clew_string name CLEW_UNUSED, const char *value,
			bool is_number CLEW_UNUSED)
{
	fuzz_touch(value);
}

static void list_events(const char *path, struct clew_load_options options)
{
	CLEW_AUTO(event_log) struct clew_event_log *log = clew_event_log_create();
	fuzz_succeeds(clew_event_log_load(log, path, options));
	CLEW_EACH(event, &log->events)
		clew_visit_fields(&log->types.items[event->type].layout, event->payload, touch_field, NULL);
}

void fuzz(struct clew_bytes input)
{
	const struct clew_load_options options = { .sysroot = "." };
	const char *path = fuzz_file(input);
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	if (!fuzz_succeeds(clew_import_file(profile, path, options, read_if_chosen, NULL)))
		return;
	if (input.size % MERGED_INPUTS == 0) {
		CLEW_AUTO(profile) struct clew_profile *sum = clew_profile_create();
		CLEW_AUTO(merger) struct clew_merger merger = { .profile = sum };
		clew_merge(&merger, profile, path, 0);
	}
	if (profile->metrics.count) {
		view_metric(profile, profile->metrics.items[0]);
		write_profile(profile, input.size);
	}
	// The events of the other formats are their samples, and one of those formats is enough to try that.
	if (clew_format_nettrace.recognise(input) || clew_format_cpuprofile.recognise(input))
		list_events(path, options);
}
