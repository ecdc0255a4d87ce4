#include "formats/import.h"

#include <inttypes.h>

#include "base/units.h"
#include "io/lines.h"

enum {
	/** A kernel has a few thousand tracepoints. Metrics are searched one by one. */
	MOST_METRICS = 10000
};

struct clew_metric *clew_import_metric(struct clew_import *import, const char *name, enum clew_unit unit)
{
	if (import->input && import->profile->metrics.count >= MOST_METRICS) {
		clew_input_fail(
			import->input,
			clew_error_new("it has %d kinds of events or more; record fewer", MOST_METRICS));
		return CLEW_LAST(&import->profile->metrics);
	}
	struct clew_metric *metric = clew_profile_metric(import->profile, name, unit);
	if (metric->unit != unit)
		clew_profile_warn(
			import->profile,
			"%s has '%s' in another unit than what was read before; the numbers are added as they are",
			import->path, name);
	return metric;
}

void clew_import_warn_cut(struct clew_import *import)
{
	import->is_cut = import->profile->provenance.is_truncated = true;
	clew_profile_warn(import->profile, "%s is truncated; what it holds is shown", import->path);
}

void clew_import_warn_title(struct clew_import *import, uint64_t line)
{
	clew_profile_warn(import->profile, "%s: line %" PRIu64 " is taken for a title", import->path, line);
}

uint32_t clew_intern_process(struct clew_profile *profile, struct clew_table *known,
			     struct clew_process process)
{
	uint64_t key = clew_hash(&process, sizeof(process));
	struct clew_slot *slot = clew_table_probe(known, key);
	return slot->value ? slot->value
			   : clew_table_fill(known, slot, key, clew_profile_add_process(profile, process));
}

uint32_t clew_intern_thread(struct clew_profile *profile, struct clew_table *known, struct clew_thread thread)
{
	uint64_t key = clew_pair(thread.process, thread.tid);
	struct clew_slot *slot = clew_table_probe(known, key);
	if (!slot->value)
		return clew_table_fill(known, slot, key, clew_profile_add_thread(profile, thread));
	if (thread.name)
		profile->threads.items[slot->value].name = thread.name;
	return slot->value;
}

struct clew_named_unit clew_unit_named(struct clew_string name)
{
	static const struct {
		const char *name;
		struct clew_named_unit unit;
	} units[] = {
		{ "nanoseconds", { CLEW_UNIT_MILLISECONDS, 1, CLEW_NS_PER_MS } },
		{ "microseconds", { CLEW_UNIT_MILLISECONDS, 1, CLEW_US_PER_MS } },
		{ "milliseconds", { CLEW_UNIT_MILLISECONDS, 1, 1 } },
		{ "seconds", { CLEW_UNIT_MILLISECONDS, CLEW_MS_PER_SECOND, 1 } },
		{ "bytes", { CLEW_UNIT_BYTES, 1, 1 } },
	};
	for (size_t i = 0; i < CLEW_COUNT(units); i++) {
		if (clew_string_is(name, units[i].name))
			return units[i].unit;
	}
	return CLEW_PLAIN_COUNT;
}
