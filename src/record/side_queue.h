/* Mappings, forks, execs, exits and switches, held until the samples before them have been unwound. */
#ifndef CLEW_RECORD_SIDE_QUEUE_H
#define CLEW_RECORD_SIDE_QUEUE_H

#include "trace/trace.h"

/** A record's type that is not the kernel's: its ring was full from here on. */
enum {
	CLEW_SIDE_OVERFLOW = 1 << 16
};

struct clew_side_record {
	uint64_t time_ns, order;
	struct clew_bytes bytes;
	bool is_left_out;
};

/** All zeros is an empty one. */
struct clew_side_queue {
	CLEW_VECTOR(struct clew_side_record) records;
	size_t next;
	uint64_t added;
};

void clew_side_queue_cleanup(struct clew_side_queue *queue);

/**
 * Copies a perf record.
 * @param is_left_out Waits that begin on its CPU are not recorded.
 */
void clew_side_queue_add(struct clew_side_queue *queue, uint64_t time_ns, struct clew_bytes record,
			 bool is_left_out);
/** Call it between adding and applying. */
void clew_side_queue_sort(struct clew_side_queue *queue);
/** Gives the trace all records up to @p time_ns. */
void clew_side_queue_apply(struct clew_side_queue *queue, uint64_t time_ns, struct clew_trace *trace);

#endif
