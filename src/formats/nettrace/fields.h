/* An event's payload as named values, for people. */
#ifndef CLEW_FORMATS_NETTRACE_FIELDS_H
#define CLEW_FORMATS_NETTRACE_FIELDS_H

#include "formats/nettrace/stream.h"

/** Types nest, so they stand in pre-order: a struct's members and an array's element follow it. */
struct clew_field_type {
	struct clew_string name;
	enum nettrace_type code;
	uint32_t count; /**< Of a fixed array's elements. */
	uint32_t end;	/**< The index after all that it holds. */
};

struct clew_event_layout {
	const char *name;
	CLEW_VECTOR(struct clew_field_type) types;
	struct clew_arena names;
	bool is_old;
};

/** Where the file describes nothing, as for the .NET runtime, it uses what is known of the event. */
void clew_event_layout_init(struct clew_event_layout *layout, const struct clew_stream *stream,
			    const struct clew_event_type *type);
/** Gives an empty layout the name and fields of @p schema. */
void clew_event_layout_adopt(struct clew_event_layout *layout, const struct clew_event_schema *schema,
			     uint32_t address_size);
void clew_event_layout_cleanup(struct clew_event_layout *layout);

typedef void clew_field_visitor(void *context, struct clew_string name, const char *value, bool is_number);

/** Bytes that the layout does not explain come last, in hex, as "Bytes". */
void clew_visit_fields(const struct clew_event_layout *layout, struct clew_bytes payload,
		       clew_field_visitor *visit, void *context);

/* In dotnet_events.c. Returns NULL for an unknown event. */
const struct clew_event_schema *clew_dotnet_schema(const struct clew_event_type *type);

#endif
