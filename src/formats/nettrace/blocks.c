/* The header of a .nettrace, and the blocks that declare what events refer to. */
#include <inttypes.h>
#include <time.h>

#include "base/units.h"
#include "formats/nettrace/stream.h"
#include "io/lines.h"

#define OLD_SIGNATURE "!FastSerialization.1"

enum {
	OLD_TRACE_SIZE = 48,
	OLD_ALIGNMENT = 4,
	OBJECT_HEADER_SIZE = 15,
	LONGEST_OBJECT_NAME = 256,

	TAG_NULL = 1,
	TAG_BEGIN = 5,
	TAG_END = 6,
};

struct block {
	enum nettrace_block kind;
	struct clew_reader body;
};

bool clew_stream_fail(struct clew_stream *stream, const char *cause)
{
	if (!stream->error)
		stream->error = clew_error_new("block at offset %#" PRIx64 ": %s; the file is damaged",
					       stream->block_offset, cause);
	return false;
}

static const char *keep(struct clew_stream *stream, struct clew_string string)
{
	return clew_arena_copy(&stream->arena, string.text, string.length);
}

static bool take(struct clew_stream *stream, size_t size, struct clew_reader *ret)
{
	struct clew_bytes bytes = clew_input_take(stream->input, size);
	*ret = clew_reader_at(bytes, 0);
	stream->is_cut = bytes.size < size;
	return !stream->is_cut;
}

/** The whole events of a block that is cut short still count. */
static bool take_body(struct clew_stream *stream, size_t size, struct block *block)
{
	return take(stream, size, &block->body) ||
	       (block->kind == BLOCK_EVENT && block->body.size > NETTRACE_EVENT_HEADER_SIZE);
}

static bool take_block(struct clew_stream *stream, struct block *block)
{
	struct clew_reader header;
	if (!take(stream, sizeof(uint32_t), &header))
		return false;
	uint32_t word = clew_read_u32(&header);
	block->kind = word >> NETTRACE_BLOCK_SIZE_BITS;
	return block->kind != BLOCK_END && take_body(stream, word % (1U << NETTRACE_BLOCK_SIZE_BITS), block);
}

static enum nettrace_block object_kind(struct clew_string name)
{
	static const char *const names[BLOCK_UNKNOWN] = {
		[BLOCK_TRACE] = "Trace",
		[BLOCK_EVENT] = "EventBlock",
		[BLOCK_METADATA] = "MetadataBlock",
		[BLOCK_SEQUENCE_POINT] = "SPBlock",
		[BLOCK_STACK] = "StackBlock",
	};
	enum nettrace_block kind = 0;
	while (kind < BLOCK_UNKNOWN && !(names[kind] && clew_string_is(name, names[kind])))
		kind++;
	return kind;
}

/** Before version 6, a block is an object with the name of its type. */
static bool take_object(struct clew_stream *stream, struct block *block)
{
	struct clew_bytes next = clew_input_peek(stream->input, 1);
	struct clew_reader r;
	if (next.size && *next.data == TAG_NULL) {
		clew_input_skip(stream->input, 1);
		return false;
	}
	if (!take(stream, OBJECT_HEADER_SIZE, &r))
		return false;
	uint32_t name_size = clew_load_u32(r.data + OBJECT_HEADER_SIZE - sizeof(uint32_t));
	if (*r.data != TAG_BEGIN || name_size > LONGEST_OBJECT_NAME)
		return clew_stream_fail(stream, "no object starts here");
	if (!take(stream, name_size + 1, &r))
		return false;
	block->kind = object_kind(clew_read_text(&r, name_size));
	size_t size = OLD_TRACE_SIZE;
	if (block->kind != BLOCK_TRACE) {
		if (!take(stream, sizeof(uint32_t) + -stream->input->offset % OLD_ALIGNMENT, &r))
			return false;
		size = clew_read_u32(&r);
	}
	if (!take_body(stream, size + 1, block))
		return false;
	return stream->is_cut || block->body.data[--block->body.size] == TAG_END ||
	       clew_stream_fail(stream, "its size is wrong");
}

static bool next_block(struct clew_stream *stream, struct block *block)
{
	stream->block_offset = stream->input->offset;
	return stream->version == NETTRACE_OLD_VERSION ? take_object(stream, block)
						       : take_block(stream, block);
}

static int64_t read_date(struct clew_reader *r)
{
	int year = clew_read_u16(r);
	struct tm t = { .tm_year = year - 1900, .tm_mon = clew_read_u16(r) - 1 };
	t.tm_wday = clew_read_u16(r);
	t.tm_mday = clew_read_u16(r);
	t.tm_hour = clew_read_u16(r);
	t.tm_min = clew_read_u16(r);
	t.tm_sec = clew_read_u16(r);
	int64_t ms = (int64_t)timegm(&t) * CLEW_MS_PER_SECOND + clew_read_u16(r);
	return ms > 0 && ms < INT64_MAX / CLEW_NS_PER_MS ? ms * CLEW_NS_PER_MS : 0;
}

static void read_trace_keys(struct clew_stream *stream, struct clew_reader *r)
{
	for (uint32_t count = clew_read_u32(r); count && !r->failed; count--) {
		struct clew_string key = clew_read_varint_text(r);
		uint64_t value = strtoull(keep(stream, clew_read_varint_text(r)), NULL, 10);
		if (clew_string_is(key, "ProcessId"))
			stream->pid = (uint32_t)value;
		else if (clew_string_is(key, "HardwareThreadCount"))
			stream->cpu_count = (uint32_t)value;
	}
}

static void read_trace(struct clew_stream *stream, struct clew_reader *r)
{
	stream->start_unix_ns = read_date(r);
	stream->first_tick = clew_read_u64(r);
	stream->ticks_per_ms = (double)clew_read_u64(r) / CLEW_MS_PER_SECOND;
	stream->address_size = clew_read_u32(r);
	if (stream->version == NETTRACE_OLD_VERSION) {
		stream->pid = clew_read_u32(r);
		stream->cpu_count = clew_read_u32(r);
	} else {
		read_trace_keys(stream, r);
	}
	r->failed |= stream->ticks_per_ms == 0 || (stream->address_size != 4 && stream->address_size != 8);
}

static bool has_text_at(struct clew_bytes head, size_t offset, const char *text)
{
	struct clew_bytes part = clew_bytes_slice(head, offset, strlen(text));
	return part.size && memcmp(part.data, text, part.size) == 0;
}

bool clew_stream_recognise(struct clew_bytes head)
{
	return has_text_at(head, 0, NETTRACE_MAGIC) || has_text_at(head, sizeof(uint32_t), OLD_SIGNATURE);
}

struct clew_error *clew_stream_start(struct clew_stream *stream)
{
	if (!has_text_at(clew_input_peek(stream->input, strlen(NETTRACE_MAGIC)), 0, NETTRACE_MAGIC))
		return clew_error_new("it is a .netperf file (trace format 3 or older, from .NET Core 2); "
				      "record a .nettrace with .NET Core 3 or later");
	size_t magic_size = strlen(NETTRACE_MAGIC);
	struct clew_reader r;
	if (take(stream, magic_size + 3 * sizeof(uint32_t), &r)) {
		clew_read_bytes(&r, magic_size);
		bool is_old = clew_read_u32(&r) == strlen(OLD_SIGNATURE);
		stream->version = is_old ? NETTRACE_OLD_VERSION : clew_read_u32(&r);
		if (is_old)
			take(stream, strlen(OLD_SIGNATURE) - clew_reader_left(&r), &r);
		else if (stream->version != NETTRACE_VERSION)
			return clew_error_new("it is a version %" PRIu32
					      " .nettrace; this stackclew reads 4 to %d",
					      stream->version, NETTRACE_VERSION);
	}
	struct block block = { 0 };
	if (!stream->is_cut && next_block(stream, &block) && block.kind == BLOCK_TRACE)
		read_trace(stream, &block.body);
	if (stream->is_cut)
		return clew_error_new("it ends inside its header, so it holds no samples; record again");
	if (block.kind != BLOCK_TRACE || block.body.failed)
		clew_stream_fail(stream, "the description of the trace is missing or malformed");
	return CLEW_TAKE(stream->error);
}

static void add_type(struct clew_stream *stream, struct clew_event_type type, struct clew_reader *fields)
{
	type.fields.size = clew_reader_left(fields);
	type.fields.data = (const uint8_t *)keep(stream, clew_read_text(fields, type.fields.size));
	CLEW_PUSH(&stream->types, clew_arena_allocate(&stream->arena, sizeof(type)));
	*CLEW_LAST(&stream->types) = type;
	clew_table_set(&stream->type_ids, type.metadata_id, (uint32_t)stream->types.count);
}

static const char *keep_utf16(struct clew_stream *stream, struct clew_reader *r)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_read_utf16(r, &text);
	return keep(stream, (struct clew_string){ clew_buffer_text(&text), text.count });
}

bool clew_stream_add_old_type(struct clew_stream *stream, struct clew_reader *payload)
{
	struct clew_event_type type = { .metadata_id = clew_read_u32(payload) };
	type.provider = keep_utf16(stream, payload);
	type.id = clew_read_u32(payload);
	type.name = keep_utf16(stream, payload);
	clew_read_bytes(payload, sizeof(uint64_t) + 2 * sizeof(uint32_t)); // Keywords, version and level.
	add_type(stream, type, payload);
	return !payload->failed || clew_stream_fail(stream, "an event's description is malformed");
}

static void read_types(struct clew_stream *stream, struct clew_reader *r)
{
	clew_read_bytes(r, clew_read_u16(r));
	while (clew_reader_left(r)) {
		struct clew_reader row = clew_read_part(r, clew_read_u16(r));
		struct clew_event_type type = { .metadata_id = (uint32_t)clew_read_uleb(&row) };
		type.provider = keep(stream, clew_read_varint_text(&row));
		type.id = (uint32_t)clew_read_uleb(&row);
		type.name = keep(stream, clew_read_varint_text(&row));
		add_type(stream, type, &row);
		r->failed |= row.failed;
	}
}

static uint32_t add_thread(struct clew_stream *stream, uint64_t id, struct clew_stream_thread thread)
{
	CLEW_PUSH(&stream->threads, thread);
	clew_table_set(&stream->thread_ids, id, (uint32_t)stream->threads.count);
	return (uint32_t)stream->threads.count;
}

uint32_t clew_stream_thread(struct clew_stream *stream, uint64_t id)
{
	uint32_t thread = clew_table_get(&stream->thread_ids, id);
	if (thread || stream->version != NETTRACE_OLD_VERSION)
		return thread;
	return add_thread(stream, id, (struct clew_stream_thread){ stream->pid, (uint32_t)id, .name = "" });
}

static void read_thread(struct clew_stream *stream, struct clew_reader *row)
{
	uint64_t id = clew_read_uleb(row);
	struct clew_stream_thread thread = { .pid = stream->pid, .name = "" };
	while (clew_reader_left(row)) {
		switch (clew_read_u8(row)) {
		case THREAD_NAME:
			thread.name = keep(stream, clew_read_varint_text(row));
			break;
		case THREAD_PID:
			thread.pid = (uint32_t)clew_read_uleb(row);
			break;
		case THREAD_TID:
			thread.tid = (uint32_t)clew_read_uleb(row);
			break;
		case THREAD_KEY_VALUE:
			clew_read_varint_text(row);
			clew_read_varint_text(row);
			break;
		default: // From a later minor version, and of unknown size.
			clew_read_bytes(row, clew_reader_left(row));
		}
	}
	add_thread(stream, id, thread);
}

static void read_threads(struct clew_stream *stream, struct clew_reader *r)
{
	while (clew_reader_left(r)) {
		struct clew_reader row = clew_read_part(r, clew_read_u16(r));
		read_thread(stream, &row);
		r->failed |= row.failed;
	}
}

void clew_stream_count_losses(struct clew_stream *stream, uint32_t thread, uint32_t sequence)
{
	uint32_t *last = &stream->threads.items[thread - 1].sequence;
	// A number that falls back belongs to a new thread with an old id.
	if ((int32_t)(sequence - *last) > 0)
		stream->lost_events += sequence - *last;
	*last = sequence;
}

static uint64_t read_last_sequence(struct clew_stream *stream, struct clew_reader *r)
{
	bool is_old = stream->version == NETTRACE_OLD_VERSION;
	uint64_t id = is_old ? clew_read_u64(r) : clew_read_uleb(r);
	uint32_t sequence = is_old ? clew_read_u32(r) : (uint32_t)clew_read_uleb(r);
	uint32_t thread = clew_stream_thread(stream, id);
	if (thread)
		clew_stream_count_losses(stream, thread, sequence);
	return id;
}

static void read_sequence_point(struct clew_stream *stream, struct clew_reader *r)
{
	clew_read_u64(r); // The time.
	uint32_t flags = stream->version == NETTRACE_OLD_VERSION ? 0 : clew_read_u32(r);
	for (uint32_t count = clew_read_u32(r); count && !r->failed; count--)
		read_last_sequence(stream, r);
	stream->stack_ends.count = stream->stack_roles.count = stream->stacks_in_turn =
		stream->addresses.count = stream->dropped_bytes = stream->untaken_bytes = 0;
	clew_table_cleanup(&stream->stray_stack_ids);
	if (flags & NETTRACE_FORGET_THREADS)
		clew_table_cleanup(&stream->thread_ids);
	if (flags & NETTRACE_FORGET_METADATA)
		clew_table_cleanup(&stream->type_ids);
}

static void read_stacks(struct clew_stream *stream, struct clew_reader *r)
{
	if (!stream->untaken_bytes) {
		stream->dropped_bytes += stream->addresses.count;
		stream->addresses.count = 0;
	}
	CLEW_RESERVE(&stream->addresses, r->size);
	uint32_t id = clew_read_u32(r);
	for (uint32_t count = clew_read_u32(r); count; count--, id++) {
		uint32_t size = clew_read_u32(r);
		const uint8_t *addresses = clew_read_bytes(r, size);
		r->failed |= size % stream->address_size != 0;
		if (r->failed)
			return;
		size_t index = stream->stack_ends.count;
		clew_put(&stream->addresses, addresses, size);
		stream->untaken_bytes += size;
		CLEW_PUSH(&stream->stack_ends, stream->dropped_bytes + stream->addresses.count);
		CLEW_PUSH(&stream->stack_roles, 0);
		stream->first_stack_id = index ? stream->first_stack_id : id;
		if (index == stream->stacks_in_turn && id - stream->first_stack_id == index)
			stream->stacks_in_turn++;
		else
			clew_table_set(&stream->stray_stack_ids, id, (uint32_t)index + 1);
	}
}

static void start_rows(struct clew_stream *stream, struct block *block)
{
	uint16_t header_size = clew_read_u16(&block->body), flags = clew_read_u16(&block->body);
	block->body.failed |= header_size < NETTRACE_EVENT_HEADER_SIZE || header_size > block->body.size;
	stream->rows = (struct clew_stream_rows){
		.reader = clew_reader_at((struct clew_bytes){ block->body.data, block->body.size },
					 header_size),
		.is_compressed = flags & NETTRACE_COMPRESSED_ROWS,
		.holds_metadata = block->kind == BLOCK_METADATA,
	};
	stream->event = (struct clew_event){ 0 };
}

bool clew_stream_next_rows(struct clew_stream *stream)
{
	for (struct block block; next_block(stream, &block);) {
		bool has_rows = block.kind == BLOCK_EVENT ||
				(block.kind == BLOCK_METADATA && stream->version == NETTRACE_OLD_VERSION);
		if (has_rows)
			start_rows(stream, &block);
		else if (block.kind == BLOCK_METADATA)
			read_types(stream, &block.body);
		else if (block.kind == BLOCK_THREAD)
			read_threads(stream, &block.body);
		else if (block.kind == BLOCK_STACK)
			read_stacks(stream, &block.body);
		else if (block.kind == BLOCK_SEQUENCE_POINT)
			read_sequence_point(stream, &block.body);
		while (block.kind == BLOCK_REMOVE_THREAD && clew_reader_left(&block.body))
			clew_table_remove(&stream->thread_ids, read_last_sequence(stream, &block.body));
		if (block.body.failed)
			return clew_stream_fail(stream, "its contents do not fit its size");
		if (has_rows)
			return true;
	}
	return false;
}

void clew_stream_cleanup(struct clew_stream *stream)
{
	clew_error_destroy(stream->error);
	CLEW_RELEASE(&stream->threads);
	CLEW_RELEASE(&stream->types);
	CLEW_RELEASE(&stream->stack_ends);
	CLEW_RELEASE(&stream->stack_roles);
	CLEW_RELEASE(&stream->addresses);
	clew_table_cleanup(&stream->thread_ids);
	clew_table_cleanup(&stream->type_ids);
	clew_table_cleanup(&stream->stray_stack_ids);
	clew_arena_cleanup(&stream->arena);
}
