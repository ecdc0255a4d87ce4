#include "formats/event_log.h"

#include <inttypes.h>

#include "profile/names.h"

struct clew_event_log *clew_event_log_create(void)
{
	struct clew_event_log *log = CLEW_NEW(struct clew_event_log);
	log->profile = clew_profile_create();
	return log;
}

void clew_event_log_destroy(struct clew_event_log *log)
{
	if (!log)
		return;
	CLEW_EACH(type, &log->types)
		clew_event_layout_cleanup(&type->layout);
	CLEW_RELEASE(&log->types);
	CLEW_RELEASE(&log->events);
	clew_arena_cleanup(&log->payloads);
	clew_profile_destroy(log->profile);
	free(log);
}

static const char *keep(struct clew_event_log *log, const char *text)
{
	return clew_profile_text(log->profile, clew_profile_string(log->profile, text));
}

static void add_event(struct clew_event_log *log, struct clew_logged_event event)
{
	if (event.payload.size)
		event.payload.data = (const uint8_t *)clew_arena_copy(
			&log->payloads, (const char *)event.payload.data, event.payload.size);
	CLEW_PUSH(&log->events, event);
}

static uint32_t logged_type(struct clew_event_log *log, const struct clew_stream *stream,
			    struct clew_event_type *type)
{
	if (!type->role) {
		struct clew_logged_type logged = { keep(log, type->provider), .id = type->id };
		clew_event_layout_init(&logged.layout, stream, type);
		CLEW_AUTO(free) char *numbered = clew_format("EventID(%" PRIu32 ")", type->id);
		logged.name = keep(log, *logged.layout.name ? logged.layout.name : numbered);
		CLEW_PUSH(&log->types, logged);
		type->role = (uint32_t)log->types.count;
	}
	return type->role - 1;
}

static uint32_t logged_thread(struct clew_event_log *log, struct clew_table *processes,
			      struct clew_stream_thread *row)
{
	if (!row->role) {
		uint32_t process = clew_intern_process(log->profile, processes,
						       (struct clew_process){ .pid = row->pid });
		struct clew_thread thread = { process, row->tid,
					      clew_profile_string(log->profile, row->name) };
		row->role = clew_profile_add_thread(log->profile, thread);
	}
	return row->role;
}

static void note_process_name(struct clew_profile *profile, uint32_t thread, struct clew_event event)
{
	if (event.type->id > SYSTEM_PROCESS_CREATE || strcmp(event.type->provider, UNIVERSAL_SYSTEM) != 0)
		return;
	clew_read_uleb(&event.payload);
	struct clew_string name = clew_read_text16(&event.payload);
	profile->processes.items[profile->threads.items[thread].process].name =
		clew_strings_add(&profile->strings, name.text, name.length);
}

static struct clew_error *log_trace(struct clew_event_log *log, struct clew_import *import)
{
	CLEW_AUTO(stream) struct clew_stream stream = { .input = import->input };
	CLEW_AUTO(table) struct clew_table processes = { 0 };
	CLEW_TRY(clew_stream_start(&stream));
	while (clew_stream_next(&stream)) {
		const struct clew_event *event = &stream.event;
		uint32_t thread = logged_thread(log, &processes, &stream.threads.items[event->thread]);
		note_process_name(log->profile, thread, *event);
		add_event(log, (struct clew_logged_event){ clew_stream_time(&stream, event->ticks),
							   logged_type(log, &stream, event->type),
							   thread,
							   { event->payload.data, event->payload.size } });
	}
	if (stream.is_cut)
		clew_import_warn_cut(import);
	return CLEW_TAKE(stream.error);
}

static void log_samples(struct clew_event_log *log, const char *format, const struct clew_metric *metric)
{
	static const struct clew_event_schema schema = { .fields = "Weight:d Function:s" };
	const struct clew_profile *profile = log->profile;
	struct clew_logged_type type = { format, .name = clew_profile_text(profile, metric->name) };
	clew_event_layout_adopt(&type.layout, &schema, 0);
	CLEW_PUSH(&log->types, type);
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	CLEW_AUTO(vector) clew_buffer payload = { 0 };
	for (size_t i = 0; i < metric->count; i++) {
		name.count = payload.count = 0;
		if (metric->stacks[i])
			clew_put_full_name(
				&name, profile,
				profile->frames.items[profile->stacks.items[metric->stacks[i]].frame]
					.function);
		const char *function = clew_short_name(clew_buffer_text(&name));
		uint16_t length = (uint16_t)strnlen(function, UINT16_MAX);
		clew_put(&payload, &metric->weights[i], sizeof(double));
		clew_put(&payload, &length, sizeof(length));
		clew_put(&payload, function, length);
		add_event(log,
			  (struct clew_logged_event){ metric->times[i],
						      (uint32_t)log->types.count - 1,
						      metric->threads[i],
						      { (const uint8_t *)payload.items, payload.count } });
	}
}

static struct clew_error *log_file(void *context, const struct clew_format *format,
				   struct clew_import *import)
{
	struct clew_event_log *log = context;
	if (format == &clew_format_nettrace)
		return log_trace(log, import);
	CLEW_TRY(format->read(import));
	CLEW_EACH(metric, &log->profile->metrics)
		log_samples(log, format->name, *metric);
	clew_profile_drop_samples(log->profile);
	return NULL;
}

struct clew_error *clew_event_log_load(struct clew_event_log *log, const char *path,
				       struct clew_load_options options)
{
	return clew_import_file(log->profile, path, options, log_file, log);
}
