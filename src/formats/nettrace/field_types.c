/* The three ways in which an event's fields are described: versions 4, 5 and 6 of the format. */
#include "formats/nettrace/fields.h"

enum {
	DEEPEST_NESTING = 32,
	TAG_FIELDS = 2,
};

static struct clew_string keep(struct clew_event_layout *layout, struct clew_string name)
{
	return (struct clew_string){ clew_arena_copy(&layout->names, name.text, name.length), name.length };
}

static size_t open_type(struct clew_event_layout *layout, uint32_t code)
{
	CLEW_PUSH(&layout->types, { .name = { "", 0 }, .code = code });
	return layout->types.count - 1;
}

static void close_type(struct clew_event_layout *layout, size_t index, struct clew_string name)
{
	layout->types.items[index].name = name;
	layout->types.items[index].end = (uint32_t)layout->types.count;
}

static void read_fields(struct clew_event_layout *layout, struct clew_reader *r, int depth);

static void read_type(struct clew_event_layout *layout, struct clew_reader *r, struct clew_string name,
		      int depth)
{
	r->failed |= depth > DEEPEST_NESTING;
	uint8_t code = clew_read_u8(r);
	size_t index = open_type(layout, code);
	if (code == TYPE_STRUCT)
		read_fields(layout, r, depth + 1);
	else if (clew_is_array_type(code))
		read_type(layout, r, (struct clew_string){ "", 0 }, depth + 1);
	if (code == TYPE_FIXED_ARRAY)
		layout->types.items[index].count = clew_read_u16(r);
	close_type(layout, index, name);
}

static void read_fields(struct clew_event_layout *layout, struct clew_reader *r, int depth)
{
	for (uint16_t count = clew_read_u16(r); count && !r->failed; count--) {
		struct clew_reader field = clew_read_part(r, clew_read_u16(r));
		struct clew_string name = clew_read_varint_text(&field);
		read_type(layout, &field, keep(layout, name), depth);
		r->failed |= field.failed;
	}
}

static struct clew_string read_old_name(struct clew_event_layout *layout, struct clew_reader *r)
{
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_read_utf16(r, &name);
	return keep(layout, (struct clew_string){ clew_buffer_text(&name), name.count });
}

static void read_version4_fields(struct clew_event_layout *layout, struct clew_reader *r, int depth)
{
	r->failed |= depth > DEEPEST_NESTING;
	for (uint32_t count = clew_read_u32(r); count && !r->failed; count--) {
		uint32_t code = clew_read_u32(r);
		size_t index = open_type(layout, code);
		if (code == TYPE_STRUCT)
			read_version4_fields(layout, r, depth + 1);
		close_type(layout, index, read_old_name(layout, r));
	}
}

static void read_version5_fields(struct clew_event_layout *layout, struct clew_reader *r, int depth);

static void read_version5_type(struct clew_event_layout *layout, struct clew_reader *r,
			       struct clew_string name, int depth)
{
	r->failed |= depth > DEEPEST_NESTING;
	uint32_t code = clew_read_u32(r);
	size_t index = open_type(layout, code);
	if (code == TYPE_STRUCT)
		read_version5_fields(layout, r, depth + 1);
	else if (code == TYPE_ARRAY)
		read_version5_type(layout, r, (struct clew_string){ "", 0 }, depth + 1);
	close_type(layout, index, name);
}

static void read_version5_fields(struct clew_event_layout *layout, struct clew_reader *r, int depth)
{
	for (uint32_t count = clew_read_u32(r); count && !r->failed; count--) {
		struct clew_reader field = clew_read_part(r, clew_read_u32(r) - sizeof(uint32_t));
		read_version5_type(layout, &field, read_old_name(layout, &field), depth);
		r->failed |= field.failed;
	}
}

static void read_old_fields(struct clew_event_layout *layout, struct clew_reader *r)
{
	read_version4_fields(layout, r, 0);
	while (clew_reader_left(r)) {
		uint32_t size = clew_read_u32(r);
		uint8_t tag = clew_read_u8(r);
		struct clew_reader body = clew_read_part(r, size);
		if (tag != TAG_FIELDS)
			continue;
		layout->types.count = 0;
		read_version5_fields(layout, &body, 0);
		r->failed |= body.failed;
	}
}

void clew_event_layout_adopt(struct clew_event_layout *layout, const struct clew_event_schema *schema,
			     uint32_t address_size)
{
	layout->name = schema->name;
	struct clew_schema_field field;
	for (const char *rest = schema->fields; clew_next_schema_field(&rest, address_size, &field);) {
		size_t index = open_type(layout, field.is_array ? TYPE_ARRAY : field.code);
		if (field.is_array)
			close_type(layout, open_type(layout, field.code), field.name);
		close_type(layout, index, field.name);
	}
}

void clew_event_layout_init(struct clew_event_layout *layout, const struct clew_stream *stream,
			    const struct clew_event_type *type)
{
	*layout = (struct clew_event_layout){ type->name, .is_old = stream->version == NETTRACE_OLD_VERSION };
	// record-trace describes the text of these wrongly.
	bool is_system =
		strcmp(type->provider, UNIVERSAL_SYSTEM) == 0 && type->id < CLEW_COUNT(clew_system_events);
	const struct clew_event_schema *schema = is_system     ? &clew_system_events[type->id]
						 : *type->name ? NULL
							       : clew_dotnet_schema(type);
	struct clew_reader r = clew_reader_at(type->fields, 0);
	if (schema)
		clew_event_layout_adopt(layout, schema, stream->address_size);
	else if (layout->is_old)
		read_old_fields(layout, &r);
	else
		read_fields(layout, &r, 0);
	if (r.failed)
		layout->types.count = 0;
}

void clew_event_layout_cleanup(struct clew_event_layout *layout)
{
	CLEW_RELEASE(&layout->types);
	clew_arena_cleanup(&layout->names);
}
