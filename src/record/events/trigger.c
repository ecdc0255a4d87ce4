#include "record/events/trigger.h"

#include <ctype.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include "io/descriptor.h"
#include "support/text.h"
#include "support/typos.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

/* Prime periods do not fall into step with a loop. */
enum {
	EVERY_ONE = 1,
	FOR_RARE = 10007,
	FOR_COMMON = 200003,
	FOR_CYCLES = 2000003,
	MILLISECOND = 1000000,
};

const struct clew_counter clew_counters[] = {
	{ "soft-page-faults", "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), EVERY_ONE, false },
	{ "hard-page-faults", "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), EVERY_ONE, false },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), EVERY_ONE, false },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), EVERY_ONE, false },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), EVERY_ONE, false },
	{ "alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS), EVERY_ONE, false },
	{ "emulation-faults", "", SOFTWARE(EMULATION_FAULTS), EVERY_ONE, false },
	{ "cpu-clock", "", SOFTWARE(CPU_CLOCK), MILLISECOND, true },
	{ "task-clock", "", SOFTWARE(TASK_CLOCK), MILLISECOND, true },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), FOR_CYCLES, false },
	{ "instructions", "", HARDWARE(INSTRUCTIONS), FOR_CYCLES, false },
	{ "cache-references", "", HARDWARE(CACHE_REFERENCES), FOR_COMMON, false },
	{ "cache-misses", "", HARDWARE(CACHE_MISSES), FOR_RARE, false },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), FOR_COMMON, false },
	{ "branch-misses", "", HARDWARE(BRANCH_MISSES), FOR_RARE, false },
	{ "bus-cycles", "", HARDWARE(BUS_CYCLES), FOR_COMMON, false },
	{ "ref-cycles", "", HARDWARE(REF_CPU_CYCLES), FOR_CYCLES, false },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), FOR_CYCLES,
	  false },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), FOR_CYCLES,
	  false },
	{ 0 },
};

static void clew_trigger_cleanup(struct clew_trigger *trigger)
{
	free(trigger->name);
	free(trigger->path);
	clew_tracepoint_destroy(trigger->tracepoint);
	CLEW_RELEASE(&trigger->sites);
}

void clew_triggers_cleanup(clew_triggers *triggers)
{
	CLEW_EACH(trigger, triggers)
		clew_trigger_cleanup(trigger);
	CLEW_RELEASE(triggers);
}

/** Takes @p added over. */
static void keep(clew_triggers *triggers, struct clew_trigger *added)
{
	struct clew_trigger *place = NULL;
	CLEW_EACH(trigger, triggers) {
		if (strcmp(trigger->name, added->name) == 0)
			clew_trigger_cleanup(place = trigger);
	}
	*(place ? place : CLEW_EXTEND(triggers, 1)) = *added;
	*added = (struct clew_trigger){ 0 };
}

/** The value in "KEY=VALUE", or NULL if the setting has another key. */
static const char *value_of(const char *setting, const char *key)
{
	return clew_starts_with(setting, key) && setting[strlen(key)] == '=' ? setting + strlen(key) + 1
									     : NULL;
}

static struct clew_error *add_counter(clew_triggers *triggers, const char *name, const char *setting)
{
	const struct clew_counter *counter = clew_counters;
	struct clew_guess guess = { .typed = name };
	while (counter->name && strcmp(name, counter->name) != 0 &&
	       (!*name || strcmp(name, counter->other_name) != 0))
		clew_guess_consider(&guess, counter++->name);
	if (!counter->name && guess.best)
		return clew_error_new("there is no such counter; did you mean %s?", guess.best);
	if (!counter->name)
		return clew_error_new(
			"there is no such counter; 'stackclew list' shows the events of this machine");
	uint64_t period = counter->period;
	if (setting) {
		const char *digits = value_of(setting, "period");
		char *end = NULL;
		period = digits && isdigit((unsigned char)*digits) ? strtoull(digits, &end, 10) : 0;
		if (!period || period > INT64_MAX || *end)
			return clew_error_new("a counter takes only period=N, with a whole number above 0");
	}
	keep(triggers,
	     &(struct clew_trigger){ .name = clew_copy_text(counter->name),
				     .unit = counter->is_time ? CLEW_UNIT_MILLISECONDS : CLEW_UNIT_COUNT,
				     .counter = counter,
				     .period = period });
	return NULL;
}

static struct clew_error *choose_weight(struct clew_trigger *trigger, const char *setting)
{
	static const char *const keys[] = { [CLEW_UNIT_COUNT] = "count",
					    [CLEW_UNIT_MILLISECONDS] = "duration",
					    [CLEW_UNIT_BYTES] = "bytes" };
	for (size_t unit = 0; unit < CLEW_COUNT(keys); unit++) {
		const char *field = value_of(setting, keys[unit]);
		if (!field)
			continue;
		trigger->unit = (enum clew_unit)unit;
		trigger->weight = clew_tracepoint_find_number(trigger->tracepoint, field);
		return trigger->weight
			       ? NULL
			       : clew_error_new(
					 "it has no numeric field '%s'; 'stackclew list --fields %s' shows its fields",
					 field, trigger->name);
	}
	return clew_error_new("a tracepoint takes only count=FIELD, bytes=FIELD or duration=FIELD");
}

static struct clew_error *add_tracepoint(clew_triggers *triggers, int tracefs, const char *name,
					 const char *setting)
{
	CLEW_AUTO(trigger) struct clew_trigger trigger = { .name = clew_copy_text(name) };
	CLEW_TRY(clew_tracepoint_load(tracefs, name, &trigger.tracepoint));
	if (setting)
		CLEW_TRY(choose_weight(&trigger, setting));
	keep(triggers, &trigger);
	return NULL;
}

static struct clew_error *add_tracepoints(clew_triggers *triggers, const char *pattern, const char *setting)
{
	CLEW_AUTO(fd) int tracefs = -1;
	CLEW_TRY(clew_open_tracefs(&tracefs));
	CLEW_AUTO(vector) clew_buffer names = { 0 };
	if (strpbrk(pattern, "*?["))
		CLEW_TRY(clew_list_tracepoints(tracefs, &names));
	bool has_matched = false;
	for (char *rest = names.items, *name; (name = strsep(&rest, "\n"));) {
		if (fnmatch(pattern, name, 0) == 0) {
			CLEW_TRY(add_tracepoint(triggers, tracefs, name, setting));
			has_matched = true;
		}
	}
	return has_matched ? NULL : add_tracepoint(triggers, tracefs, pattern, setting);
}

static struct clew_error *find_usdt(const struct clew_probed_file *file, const char *wanted,
				    struct clew_trigger *trigger)
{
	CLEW_AUTO(vector) clew_usdt_marks marks = { 0 };
	clew_list_usdt_marks(&file->elf, &marks);
	CLEW_EACH(mark, &marks) {
		CLEW_AUTO(free) char *name = clew_format("%s:%s", mark->provider, mark->name);
		if (strcmp(wanted, name) != 0 && strcmp(wanted, mark->name) != 0)
			continue;
		if (trigger->name && strcmp(trigger->name, name) != 0)
			return clew_error_new("it could be %s or %s; name the provider too", trigger->name,
					      name);
		free(trigger->name);
		trigger->name = CLEW_TAKE(name);
		CLEW_PUSH(&trigger->sites, mark->site);
	}
	return trigger->name
		       ? NULL
		       : clew_error_new(
				 "%s has no such USDT probe; 'stackclew list --file' shows those that it has",
				 clew_base_name(file->path));
}

/** @param place "FILE:NAME" */
static struct clew_error *add_probe(clew_triggers *triggers, bool is_usdt, char *place,
				    const clew_u32_vector *pids)
{
	const char *file_name = strsep(&place, ":");
	if (!place || !*place || !*file_name)
		return clew_error_new("a probe is written uprobe:FILE:FUNCTION or usdt:FILE:PROVIDER:NAME");
	CLEW_AUTO(probed_file) struct clew_probed_file file = { 0 };
	CLEW_TRY(clew_probed_file_open(file_name, pids, &file));
	CLEW_AUTO(trigger) struct clew_trigger trigger = { .path = clew_copy_text(file.path) };
	if (is_usdt) {
		CLEW_TRY(find_usdt(&file, place, &trigger));
	} else {
		trigger.name = clew_format("%s:%s", clew_base_name(file_name), place);
		CLEW_TRY(clew_find_function_site(&file, place, &trigger.sites));
	}
	keep(triggers, &trigger);
	return NULL;
}

static struct clew_error *add(clew_triggers *triggers, char *text, const clew_u32_vector *pids)
{
	bool is_usdt = clew_starts_with(text, "usdt:");
	if (is_usdt || clew_starts_with(text, "uprobe:"))
		return add_probe(triggers, is_usdt, strchr(text, ':') + 1, pids);
	const char *name = strsep(&text, ",");
	if (text && !strchr(text, '='))
		return clew_error_new("give each event an --event of its own");
	return (strchr(name, ':') ? add_tracepoints : add_counter)(triggers, name, text);
}

struct clew_error *clew_triggers_add(clew_triggers *triggers, const char *text, const clew_u32_vector *pids)
{
	CLEW_AUTO(free) char *copy = clew_copy_text(text);
	return clew_error_wrap(add(triggers, copy, pids), "event '%s'", text);
}
