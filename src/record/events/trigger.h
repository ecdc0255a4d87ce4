/* An event at which the kernel is to take a stack, as --event names it. */
#ifndef CLEW_RECORD_EVENTS_TRIGGER_H
#define CLEW_RECORD_EVENTS_TRIGGER_H

#include "profile/profile.h"
#include "record/events/probe.h"
#include "record/events/tracepoint.h"

/** One of the kernel's generic counters. */
struct clew_counter {
	const char *name, *other_name;
	uint32_t type;
	uint64_t config;
	uint64_t period; /**< How many events a sample stands for, unless the user says. */
	bool is_time;
};

/** Ends with one that has no name. */
extern const struct clew_counter clew_counters[];

/** It has a counter, a tracepoint or sites. */
struct clew_trigger {
	char *name; /**< Of its metric. */
	enum clew_unit unit;
	const struct clew_counter *counter;
	uint64_t period;
	struct clew_tracepoint *tracepoint;
	const struct clew_tracepoint_field *weight; /**< With NULL each event weighs 1. */
	char *path;
	clew_probe_sites sites;
};

typedef CLEW_VECTOR(struct clew_trigger) clew_triggers;

/**
 * Adds what @p text names: COUNTER[,period=N], SYSTEM:PATTERN[,count|bytes|duration=FIELD],
 * uprobe:FILE:FUNCTION or usdt:FILE:[PROVIDER:]NAME. It takes the place of one that has its name.
 * @param pids The processes among whose libraries a FILE is sought.
 */
CLEW_MUST_USE struct clew_error *clew_triggers_add(clew_triggers *triggers, const char *text,
						   const clew_u32_vector *pids);
void clew_triggers_cleanup(clew_triggers *triggers);

#endif
