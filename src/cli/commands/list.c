#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>

#include "cli/command.h"
#include "io/descriptor.h"
#include "record/events/trigger.h"
#include "record/perf_events.h"
#include "support/strings.h"
#include "support/text.h"

enum {
	OPTION_FIELDS = 256,
	OPTION_FILE,
	NAME_WIDTH = 48,
};

static const struct argp_option options[] = {
	{ "fields", OPTION_FIELDS, .doc = "Show each tracepoint's fields" },
	{ "file", OPTION_FILE, "FILE", .doc = "Show the USDT probes of this program or library instead" },
	{ 0 },
};

struct listing {
	CLEW_VECTOR(const char *) patterns;
	const char *file;
	bool shows_fields;
	size_t count;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct listing *listing = state->input;
	if (key == OPTION_FIELDS)
		listing->shows_fields = true;
	else if (key == OPTION_FILE)
		listing->file = value;
	else if (key == ARGP_KEY_ARG)
		CLEW_PUSH(&listing->patterns, value);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool is_wanted(const struct listing *listing, const char *name)
{
	CLEW_EACH(pattern, &listing->patterns) {
		if (strcasestr(name, *pattern) || fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
			return true;
	}
	return !listing->patterns.count;
}

static void show(struct listing *listing, const char *name, const char *kind)
{
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	clew_put_printable(&printable, name, strlen(name));
	printf("%-*s %s\n", NAME_WIDTH, clew_buffer_text(&printable), kind);
	listing->count++;
}

static void list_counters(struct listing *listing)
{
	bool is_denied = false;
	for (const struct clew_counter *counter = clew_counters; counter->name; counter++) {
		if (!is_wanted(listing, counter->name) && !is_wanted(listing, counter->other_name))
			continue;
		if (clew_perf_can_sample(counter->type, counter->config, counter->period))
			show(listing, counter->name,
			     counter->type == PERF_TYPE_HARDWARE ? "hardware counter" : "software counter");
		else
			is_denied |= errno == EACCES || errno == EPERM;
	}
	if (is_denied)
		clew_say("counters are forbidden to this user; run this command with sudo");
}

static struct clew_error *show_tracepoint(struct listing *listing, int tracefs, const char *name)
{
	CLEW_AUTO(vector) clew_buffer kind = { 0 };
	clew_put_text(&kind, "tracepoint");
	if (listing->shows_fields) {
		struct clew_tracepoint *tracepoint;
		CLEW_TRY(clew_error_wrap(clew_tracepoint_load(tracefs, name, &tracepoint), "%s", name));
		CLEW_EACH(field, &tracepoint->fields)
			clew_put_format(&kind, "%s %s", field == tracepoint->fields.items ? ":" : ",",
					field->name);
		clew_tracepoint_destroy(tracepoint);
	}
	show(listing, name, clew_buffer_text(&kind));
	return NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct clew_error *list_tracepoints(struct listing *listing)
{
	CLEW_AUTO(fd) int tracefs = -1;
	CLEW_AUTO(vector) clew_buffer lines = { 0 };
	CLEW_TRY(clew_open_tracefs(&tracefs));
	CLEW_TRY(clew_list_tracepoints(tracefs, &lines));
	CLEW_AUTO(vector) CLEW_VECTOR(char *) names = { 0 };
	for (char *rest = lines.items, *name; (name = strsep(&rest, "\n"));) {
		if (*name && is_wanted(listing, name))
			CLEW_PUSH(&names, name);
	}
	CLEW_SORT(&names, compare_names);
	CLEW_EACH(name, &names)
		CLEW_TRY(show_tracepoint(listing, tracefs, *name));
	return NULL;
}

static struct clew_error *list_usdt(struct listing *listing)
{
	CLEW_AUTO(probed_file) struct clew_probed_file file = { 0 };
	CLEW_TRY(clew_probed_file_open(listing->file, &(clew_u32_vector){ 0 }, &file));
	CLEW_AUTO(vector) clew_usdt_marks marks = { 0 };
	CLEW_AUTO(strings) struct clew_strings shown = { 0 };
	clew_list_usdt_marks(&file.elf, &marks);
	uint32_t last_shown = 0;
	CLEW_EACH(mark, &marks) {
		CLEW_AUTO(free)
		char *name = clew_format("usdt:%s:%s:%s", listing->file, mark->provider, mark->name);
		if (is_wanted(listing, name) && clew_strings_add_text(&shown, name) > last_shown) {
			show(listing, name, "USDT probe");
			last_shown++;
		}
	}
	return marks.count
		       ? NULL
		       : clew_error_new(
				 "%s has no USDT probes; any function can be an event, as uprobe:FILE:FUNCTION",
				 listing->file);
}

static struct clew_error *list(struct listing *listing)
{
	if (listing->file) {
		CLEW_TRY(list_usdt(listing));
	} else {
		list_counters(listing);
		CLEW_AUTO(error) struct clew_error *no_tracepoints = list_tracepoints(listing);
		if (no_tracepoints)
			clew_say("%s", no_tracepoints->message);
	}
	return listing->count ? NULL : clew_error_new("no event matches");
}

static struct clew_error *run(int argc, char **argv, CLEW_UNUSED int *status)
{
	static const struct argp parser = {
		options,
		parse_option,
		"[PATTERN...]",
		.doc = "Show the events that 'stackclew record --event' can take on this machine.\v"
		       "Examples:\n"
		       "  sudo stackclew list\n"
		       "  sudo stackclew list --fields 'sched:*'\n"
		       "  stackclew list --file /usr/bin/python3",
	};
	struct listing listing = { 0 };
	clew_parse_options(&parser, argc, argv, 0, &listing);
	struct clew_error *error = list(&listing);
	CLEW_RELEASE(&listing.patterns);
	return error;
}

const struct clew_command clew_command_list = { "show the events that can be recorded", run };
