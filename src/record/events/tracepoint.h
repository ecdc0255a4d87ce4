/* The kernel's tracepoints, and their records as an event's fields. */
#ifndef CLEW_RECORD_EVENTS_TRACEPOINT_H
#define CLEW_RECORD_EVENTS_TRACEPOINT_H

#include "support/buffer.h"
#include "support/error.h"

struct clew_tracepoint_field {
	char *name;
	uint16_t offset, size;
	char type;	  /**< Its letter in a .nettrace schema. */
	bool is_locator;  /**< It holds the offset and size of the real thing. */
	bool is_relative; /**< That offset counts from the field's end. */
};

struct clew_tracepoint {
	uint32_t id;
	CLEW_VECTOR(struct clew_tracepoint_field) fields;
	clew_buffer schema;
	uint16_t fixed_size, last_locator;
	bool is_system_call;
};

/** Opens the root of tracefs. Where that is not mounted, root gets a mount that nothing else sees. */
CLEW_MUST_USE struct clew_error *clew_open_tracefs(int *ret);

/** Replaces @p ret with a line "SYSTEM:NAME" for each tracepoint. */
CLEW_MUST_USE struct clew_error *clew_list_tracepoints(int tracefs, clew_buffer *ret);

/** @param name "SYSTEM:NAME" */
CLEW_MUST_USE struct clew_error *clew_tracepoint_load(int tracefs, const char *name,
						      struct clew_tracepoint **ret);
void clew_tracepoint_destroy(struct clew_tracepoint *tracepoint);

/** Returns NULL unless there is a numeric field of that name. */
const struct clew_tracepoint_field *clew_tracepoint_find_number(const struct clew_tracepoint *tracepoint,
								const char *name);
/** A signed field's value is extended to 64 bits. */
uint64_t clew_tracepoint_number(const struct clew_tracepoint_field *field, struct clew_bytes record);

/** Replaces @p ret with the record's fields as the schema describes them. */
void clew_tracepoint_encode(const struct clew_tracepoint *tracepoint, struct clew_bytes record,
			    clew_buffer *ret);

#endif
