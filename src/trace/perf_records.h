/* The kernel's perf records, from a ring or from a file, as events of a trace. */
#ifndef CLEW_TRACE_PERF_RECORDS_H
#define CLEW_TRACE_PERF_RECORDS_H

#include <linux/perf_event.h>

#include "trace/trace.h"

/** A sample record. It points into the record's bytes and into itself, so it must not be copied. */
struct clew_perf_sample {
	struct clew_sample sample; /**< All but its metric and weight. */
	uint64_t id, period, ip;
	const uint64_t *counters; /**< With PERF_SAMPLE_READ, for clew_perf_counter(). */
	size_t counter_count;
	struct clew_bytes raw; /**< A tracepoint's fields. */
	struct clew_window stack;
	size_t stack_room; /**< In the record, used or not. */
};

/** The sample_regs_user that unwinding needs from a kernel of this ELF machine. */
uint64_t clew_perf_register_mask(uint16_t machine);

/**
 * Sets a sample's architecture and registers.
 * @param values One for each bit of @p mask, in the kernel's order.
 */
void clew_perf_registers(uint16_t machine, bool is_32_bit, uint64_t mask, const uint64_t *values,
			 struct clew_sample *sample);

/* A record starts with its header, and is aligned to 8 bytes. */

/** Returns 0 if the record has no time. */
uint64_t clew_perf_record_time(const struct perf_event_attr *attr, struct clew_bytes record);

/** The id of the record's event, or 0. perf puts it in the same place for all events of a file. */
uint64_t clew_perf_record_id(const struct perf_event_attr *attr, struct clew_bytes record);

bool clew_perf_is_from_kernel(struct clew_bytes record);

/** Copies a record, aligned or not, less any unused room for the stack. Returns its new size. */
size_t clew_perf_copy_record(const struct perf_event_attr *attr, struct clew_bytes record, void *to);

/** Returns false if the record is too short, or maps no code. */
bool clew_perf_read_mapping(struct clew_bytes record, struct clew_mapping *ret);

/** Returns false if the record is too short. */
bool clew_perf_read_sample(const struct perf_event_attr *attr, uint16_t machine, struct clew_bytes record,
			   struct clew_perf_sample *ret);

/** How far an event has counted. Its id is 0 without PERF_FORMAT_ID. */
struct clew_perf_counter {
	uint64_t id, value;
};

struct clew_perf_counter clew_perf_counter(const struct perf_event_attr *attr,
					   const struct clew_perf_sample *sample, size_t index);

/** Passes on a mapping, fork, exec, exit or new name. Other records are ignored. */
void clew_perf_apply_record(struct clew_trace *trace, struct clew_bytes record);

#endif
