#include "formats/perf_metrics.h"

#include "base/units.h"
#include "support/text.h"

static void cut_modifiers(char *name)
{
	char *colon = strrchr(name, ':');
	if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")])
		*colon = '\0';
	// Settings follow a slash, as in "cpu-clock/period=1000/", and so does the event of a PMU.
	char *slash = strchr(name, '/');
	if (slash && slash[strcspn(slash, ",=")] == '=' && !clew_starts_with(slash, "/event"))
		*slash = '\0';
}

bool clew_perf_names_clock(const char *name)
{
	return clew_starts_with(name, "cpu-clock") || clew_starts_with(name, "task-clock");
}

struct clew_perf_metric clew_perf_metric(struct clew_import *import, struct clew_table *taken,
					 struct clew_perf_event_kind event)
{
	CLEW_AUTO(free) char *plain = clew_copy_text(event.name);
	cut_modifiers(plain);
	const char *name = clew_perf_names_clock(plain) || !*plain ? "cpu" : plain;
	uint32_t id = clew_profile_string(import->profile, name);
	name = clew_table_get(taken, id) && *event.name ? event.name : name;
	clew_table_set(taken, id, true);

	if (!event.counts_time)
		return (struct clew_perf_metric){ clew_import_metric(import, name, CLEW_UNIT_COUNT), 1 };
	struct clew_metric *metric = clew_import_metric(import, name, CLEW_UNIT_MILLISECONDS);
	metric->period = event.period / CLEW_NS_PER_MS;
	return (struct clew_perf_metric){ metric, CLEW_NS_PER_MS };
}
