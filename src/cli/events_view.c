#include "cli/events_view.h"

#include <inttypes.h>

#include "analysis/lanes.h"
#include "analysis/patterns.h"
#include "analysis/samples.h"
#include "base/units.h"
#include "formats/event_log.h"
#include "formats/timeline.h"

/** The events of one provider, name and id, which several files or versions may describe. */
struct tally {
	const struct clew_logged_type *type;
	size_t count;
};

struct view {
	const struct clew_event_log *log;
	const struct clew_query *query;
	struct clew_printer *printer;
	struct clew_patterns included, excluded;
	clew_timeline kept;
	CLEW_VECTOR(struct tally) tallies;
	clew_buffer text;
};

static void put_field(void *context, struct clew_string name, const char *value, bool is_number CLEW_UNUSED)
{
	const char *quote = !*value || strchr(value, ' ') ? "\"" : "";
	clew_put_format(context, " %.*s=%s%s%s", (int)name.length, name.text, quote, value, quote);
}

static const char *describe(struct view *view, const struct clew_logged_event *event, bool with_name)
{
	const struct clew_logged_type *type = &view->log->types.items[event->type];
	view->text.count = 0;
	if (with_name)
		clew_put_format(&view->text, "%s/%s", type->provider, type->name);
	clew_visit_fields(&type->layout, event->payload, put_field, &view->text);
	return clew_buffer_text(&view->text) + (!with_name && view->text.count);
}

static bool passes_patterns(struct view *view, const struct clew_logged_event *event)
{
	if (!view->included.all.count && !view->excluded.all.count)
		return true;
	const char *text = describe(view, event, true);
	struct clew_string line = { text, view->text.count };
	for (size_t i = 0; i < view->included.all.count; i++) {
		if (!clew_patterns_match(&view->included, i, line, NULL))
			return false;
	}
	return !clew_patterns_match_any(&view->excluded, line);
}

static bool is_kept(struct view *view, const struct clew_logged_event *event)
{
	const struct clew_query *query = view->query;
	const struct clew_profile *profile = view->log->profile;
	const struct clew_thread *thread = &profile->threads.items[event->thread];
	const struct clew_process *process = &profile->processes.items[thread->process];
	return (!query->has_start || event->time >= query->start_ms - CLEW_RANGE_SLACK_MS) &&
	       (!query->has_end || event->time <= query->end_ms + CLEW_RANGE_SLACK_MS) &&
	       clew_lane_list_keeps(query->filters[CLEW_FILTER_PROCESS], process->pid,
				    clew_profile_text(profile, process->name)) &&
	       clew_lane_list_keeps(query->filters[CLEW_FILTER_THREAD], thread->tid,
				    clew_profile_text(profile, thread->name)) &&
	       passes_patterns(view, event);
}

static int compare_tallies(const void *left, const void *right)
{
	const struct clew_logged_type *a = ((const struct tally *)left)->type,
				      *b = ((const struct tally *)right)->type;
	int order = strcmp(a->provider, b->provider);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : CLEW_COMPARE(a->id, b->id);
}

static void merge_tallies(struct view *view)
{
	CLEW_SORT(&view->tallies, compare_tallies);
	size_t merged = 0;
	CLEW_EACH(tally, &view->tallies) {
		if (merged && compare_tallies(&view->tallies.items[merged - 1], tally) == 0)
			view->tallies.items[merged - 1].count += tally->count;
		else if (tally->count)
			view->tallies.items[merged++] = *tally;
	}
	view->tallies.count = merged;
}

static struct clew_error *select_events(struct view *view)
{
	clew_patterns_parse(view->query->filters[CLEW_FILTER_INCLUDE], false, &view->included);
	clew_patterns_parse(view->query->filters[CLEW_FILTER_EXCLUDE], false, &view->excluded);
	CLEW_EACH(type, &view->log->types)
		CLEW_PUSH(&view->tallies, { type, 0 });
	for (uint32_t i = 0; i < view->log->events.count; i++) {
		const struct clew_logged_event *event = &view->log->events.items[i];
		if (!is_kept(view, event))
			continue;
		CLEW_PUSH(&view->kept, { clew_time_key(event->time), 0, i });
		view->tallies.items[event->type].count++;
	}
	clew_timeline_sort(&view->kept);
	merge_tallies(view);
	CLEW_TRY(clew_patterns_error(&view->included));
	return clew_patterns_error(&view->excluded);
}

static void print_text(struct view *view, size_t shown)
{
	struct clew_printer *printer = view->printer;
	const struct clew_profile *profile = view->log->profile;
	clew_print(printer, CLEW_INK_BOLD, "%12s  %s", "Count", "Event");
	clew_print_newline(printer);
	CLEW_EACH(tally, &view->tallies) {
		clew_print(printer, CLEW_INK_PLAIN, "%12zu  %s/%s", tally->count, tally->type->provider,
			   tally->type->name);
		clew_print_newline(printer);
	}
	clew_print_newline(printer);
	clew_print(printer, CLEW_INK_BOLD, "%12s %8s %8s  %s", "Time (ms)", "PID", "TID", "Event");
	clew_print_newline(printer);
	for (size_t i = 0; i < shown; i++) {
		const struct clew_logged_event *event = &view->log->events.items[view->kept.items[i].sample];
		const struct clew_thread *thread = &profile->threads.items[event->thread];
		clew_print(printer, CLEW_INK_PLAIN, "%12.3f %8" PRIu32 " %8" PRIu32 "  %s", event->time,
			   profile->processes.items[thread->process].pid, thread->tid,
			   describe(view, event, true));
		clew_print_newline(printer);
	}
	if (shown < view->kept.count) {
		clew_print(printer, CLEW_INK_FAINT, "... and %zu more", view->kept.count - shown);
		clew_print_newline(printer);
	}
}

static void put_json_field(void *context, struct clew_string name, const char *value, bool is_number)
{
	CLEW_AUTO(free) char *key = clew_format("%.*s", (int)name.length, name.text);
	clew_json_text(context, key);
	if (is_number)
		clew_json_raw(context, value, strlen(value));
	else
		clew_json_text(context, value);
}

static void put_json_type(struct clew_json *json, const struct clew_logged_type *type)
{
	clew_json_member_text(json, "provider", type->provider);
	clew_json_member_text(json, "event", type->name);
	clew_json_member_number(json, "id", type->id);
}

static void print_json(struct view *view, size_t shown)
{
	struct clew_json *json = view->printer->json;
	const struct clew_profile *profile = view->log->profile;
	clew_json_member_number(json, "count", (double)view->kept.count);
	clew_json_member_array(json, "types");
	CLEW_EACH(tally, &view->tallies) {
		clew_json_open_object(json);
		put_json_type(json, tally->type);
		clew_json_member_number(json, "count", (double)tally->count);
		clew_json_close_object(json);
	}
	clew_json_close_array(json);
	clew_json_member_array(json, "rows");
	for (size_t i = 0; i < shown; i++) {
		const struct clew_logged_event *event = &view->log->events.items[view->kept.items[i].sample];
		const struct clew_thread *thread = &profile->threads.items[event->thread];
		clew_json_open_object(json);
		clew_json_member_number(json, "time", event->time);
		clew_json_member_number(json, "pid", profile->processes.items[thread->process].pid);
		clew_json_member_number(json, "tid", thread->tid);
		put_json_type(json, &view->log->types.items[event->type]);
		clew_json_member_object(json, "fields");
		clew_visit_fields(&view->log->types.items[event->type].layout, event->payload, put_json_field,
				  json);
		clew_json_close_object(json);
		clew_json_close_object(json);
		clew_print_newline(view->printer);
	}
	clew_json_close_array(json);
}

static void print_csv(struct view *view, size_t shown)
{
	static const char *const keys[] = { "time", "pid", "tid", "provider", "event", "id", "fields", NULL };
	struct clew_printer *printer = view->printer;
	const struct clew_profile *profile = view->log->profile;
	clew_records_start(printer, "rows", keys);
	for (size_t i = 0; i < shown; i++) {
		const struct clew_logged_event *event = &view->log->events.items[view->kept.items[i].sample];
		const struct clew_thread *thread = &profile->threads.items[event->thread];
		const struct clew_logged_type *type = &view->log->types.items[event->type];
		clew_field_number(printer, event->time);
		clew_field_number(printer, profile->processes.items[thread->process].pid);
		clew_field_number(printer, thread->tid);
		clew_field_text(printer, type->provider);
		clew_field_text(printer, type->name);
		clew_field_number(printer, type->id);
		clew_field_text(printer, describe(view, event, false));
	}
}

struct clew_error *clew_events_view(const struct clew_inputs *inputs, const struct clew_query *query,
				    size_t limit, struct clew_printer *printer)
{
	static void (*const printers[])(struct view *, size_t) = {
		[CLEW_STYLE_TEXT] = print_text, [CLEW_STYLE_JSON] = print_json, [CLEW_STYLE_CSV] = print_csv
	};
	CLEW_AUTO(event_log) struct clew_event_log *log = clew_event_log_create();
	CLEW_AUTO(collection) struct clew_collection files = { 0 };
	CLEW_TRY(clew_inputs_list(inputs, &files));
	CLEW_EACH(file, &files.members) {
		size_t first = log->events.count;
		CLEW_TRY(clew_event_log_load(log, file->path, inputs->options));
		for (size_t i = first; file->start_unix_ns && i < log->events.count; i++)
			log->events.items[i].time +=
				(double)(file->start_unix_ns - files.start_unix_ns) / CLEW_NS_PER_MS;
	}
	clew_say_warnings(log->profile);
	struct view view = { log, query, .printer = printer };
	struct clew_error *error = select_events(&view);
	if (!error)
		printers[printer->style](&view, limit ? CLEW_MIN(limit, view.kept.count) : view.kept.count);
	clew_patterns_cleanup(&view.included);
	clew_patterns_cleanup(&view.excluded);
	CLEW_RELEASE(&view.kept);
	CLEW_RELEASE(&view.tallies);
	CLEW_RELEASE(&view.text);
	return error;
}
