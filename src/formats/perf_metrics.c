#include "formats/perf_metrics.h"

#include "formats/numbers.h"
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

struct clew_perf_metric clew_perf_metric(struct clew_import *import, struct clew_table *taken,
					 const char *event, double period)
{
	CLEW_AUTO(free) char *plain = clew_copy_text(event);
	cut_modifiers(plain);
	bool is_clock = clew_starts_with(plain, "cpu-clock") || clew_starts_with(plain, "task-clock");
	const char *name = is_clock || !*plain ? "cpu" : plain;
	uint32_t id = clew_profile_string(import->profile, name);
	name = clew_table_get(taken, id) && *event ? event : name;
	clew_table_set(taken, id, true);

	bool is_time = is_clock && period > 0;
	struct clew_metric *metric =
		clew_import_metric(import, name, is_time ? CLEW_UNIT_MILLISECONDS : CLEW_UNIT_COUNT);
	if (is_time)
		metric->period = period / CLEW_NS_PER_MS;
	return (struct clew_perf_metric){ metric, is_time ? CLEW_NS_PER_MS : 1 };
}
