/* The single events of files: all of a .nettrace's with their fields, and the samples of other formats. */
#ifndef CLEW_FORMATS_EVENT_LOG_H
#define CLEW_FORMATS_EVENT_LOG_H

#include "formats/formats.h"
#include "formats/nettrace/fields.h"

struct clew_logged_type {
	const char *provider, *name;
	uint32_t id;
	struct clew_event_layout layout;
};

struct clew_logged_event {
	double time;
	uint32_t type;	 /**< An index into the log's types. */
	uint32_t thread; /**< Of the log's profile. */
	struct clew_bytes payload;
};

struct clew_event_log {
	struct clew_profile *profile; /**< For its threads, texts and warnings. */
	CLEW_VECTOR(struct clew_logged_type) types;
	CLEW_VECTOR(struct clew_logged_event) events;
	struct clew_arena payloads;
};

struct clew_event_log *clew_event_log_create(void);
CLEW_MUST_USE struct clew_error *clew_event_log_load(struct clew_event_log *log, const char *path,
						     struct clew_load_options options);
void clew_event_log_destroy(struct clew_event_log *log);
CLEW_DEFINE_CLEANUP(event_log)

#endif
