#include "formats/nettrace/encoder.h"

#include <time.h>

#include "base/units.h"

/** TraceEvent takes a process that starts at tick 0 for one that has not started. */
#define USUAL_FIRST_TICK (UINT64_C(1) << 40)

enum {
	FULL_BLOCK_SIZE = 1 << 18,
	LONGEST_NAME = 255,
};

static void put_u16(clew_buffer *buffer, size_t number)
{
	clew_put(buffer, &(uint16_t){ (uint16_t)number }, sizeof(uint16_t));
}

static void put_u32(clew_buffer *buffer, size_t number)
{
	clew_put(buffer, &(uint32_t){ (uint32_t)number }, sizeof(uint32_t));
}

static void put_u64(clew_buffer *buffer, uint64_t number)
{
	clew_put(buffer, &number, sizeof(number));
}

static void put_string(clew_buffer *buffer, const char *text, size_t length)
{
	clew_put_uleb(buffer, length);
	clew_put(buffer, text, length);
}

/** Starts a part that follows its own 16-bit size. */
static size_t open_part(clew_buffer *buffer)
{
	put_u16(buffer, 0);
	return buffer->count;
}

static void close_part(clew_buffer *buffer, size_t start)
{
	uint16_t size = (uint16_t)(buffer->count - start);
	memcpy(buffer->items + start - sizeof(size), &size, sizeof(size));
}

/** Starts a block in the output, and returns where its bytes go. */
static clew_buffer *open_block(struct clew_encoder *encoder, enum nettrace_block kind, size_t size)
{
	clew_buffer *out = clew_output_buffer(encoder->output);
	put_u32(out, (size_t)kind << NETTRACE_BLOCK_SIZE_BITS | size);
	return out;
}

static void move_bytes(clew_buffer *to, clew_buffer *from)
{
	clew_put(to, from->items, from->count);
	from->count = 0;
}

static void put_trace_key(clew_buffer *buffer, const char *key, unsigned number)
{
	CLEW_AUTO(free) char *value = clew_format("%u", number);
	put_string(buffer, key, strlen(key));
	put_string(buffer, value, strlen(value));
}

void clew_encoder_start(struct clew_encoder *encoder, const struct clew_provenance *provenance)
{
	clew_buffer *out = clew_output_buffer(encoder->output);
	clew_put_text(out, NETTRACE_MAGIC);
	put_u32(out, 0);
	put_u32(out, NETTRACE_VERSION);
	put_u32(out, 0);

	encoder->first_tick = provenance->start_clock_ns ? provenance->start_clock_ns : USUAL_FIRST_TICK;
	int64_t start_unix_ns = CLEW_MAX(provenance->start_unix_ns, 0);
	struct tm t;
	gmtime_r(&(time_t){ start_unix_ns / CLEW_NS_PER_SECOND }, &t);
	int date[] = { t.tm_year + 1900, t.tm_mon + 1,
		       t.tm_wday,	 t.tm_mday,
		       t.tm_hour,	 t.tm_min,
		       t.tm_sec,	 (int)(start_unix_ns % CLEW_NS_PER_SECOND / CLEW_NS_PER_MS) };
	CLEW_AUTO(vector) clew_buffer body = { 0 };
	for (size_t i = 0; i < CLEW_COUNT(date); i++)
		put_u16(&body, (size_t)date[i]);
	put_u64(&body, encoder->first_tick);
	put_u64(&body, CLEW_NS_PER_SECOND);
	put_u32(&body, sizeof(uint32_t)); // The size of an address.
	put_u32(&body, 2);
	put_trace_key(&body, "HardwareThreadCount", CLEW_MAX(provenance->cpu_count, 1));
	put_trace_key(&body, "SystemPageSize", CLEW_ENCODER_PAGE_SIZE);
	move_bytes(open_block(encoder, BLOCK_TRACE, body.count), &body);

	encoder->ticks = encoder->first_tick;
	clew_encoder_thread(encoder, 0, 0, ""); // Index 0 captures every event.
}

uint32_t clew_encoder_metadata(struct clew_encoder *encoder, const struct clew_event_schema *schema)
{
	clew_buffer *out = &encoder->metadata;
	size_t row = open_part(out);
	clew_put_uleb(out, ++encoder->metadata_count);
	put_string(out, schema->provider, strnlen(schema->provider, LONGEST_NAME));
	clew_put_uleb(out, schema->id);
	put_string(out, schema->name, strnlen(schema->name, LONGEST_NAME));
	size_t field_count = 0;
	for (const char *at = schema->fields; *at; at++)
		field_count += *at == ':';
	put_u16(out, field_count);
	struct clew_schema_field field;
	for (const char *rest = schema->fields; clew_next_schema_field(&rest, sizeof(uint32_t), &field);) {
		size_t start = open_part(out);
		put_string(out, field.name.text, field.name.length);
		if (field.is_array)
			clew_put_byte(out, TYPE_ARRAY);
		clew_put_byte(out, field.code);
		close_part(out, start);
	}
	put_u16(out, 0); // No options.
	close_part(out, row);
	return encoder->metadata_count;
}

uint32_t clew_encoder_thread(struct clew_encoder *encoder, uint32_t pid, uint32_t tid, const char *name)
{
	clew_buffer *out = &encoder->threads;
	size_t row = open_part(out);
	clew_put_uleb(out, encoder->thread_count);
	clew_put_byte(out, THREAD_PID);
	clew_put_uleb(out, pid);
	clew_put_byte(out, THREAD_TID);
	clew_put_uleb(out, tid);
	if (*name) {
		clew_put_byte(out, THREAD_NAME);
		put_string(out, name, strnlen(name, LONGEST_NAME));
	}
	close_part(out, row);
	return encoder->thread_count++;
}

uint32_t clew_encoder_stack(struct clew_encoder *encoder, const uint32_t *addresses, size_t count)
{
	if (encoder->stacks.count >= FULL_BLOCK_SIZE)
		clew_encoder_flush(encoder);
	put_u32(&encoder->stacks, count * sizeof(*addresses));
	clew_put(&encoder->stacks, addresses, count * sizeof(*addresses));
	return ++encoder->stack_count;
}

void clew_encoder_text(struct clew_encoder *encoder, const char *text, size_t length)
{
	size_t room = CLEW_ENCODER_LONGEST_TEXT - CLEW_MIN(encoder->payload.count, CLEW_ENCODER_LONGEST_TEXT);
	length = CLEW_MIN(length, room);
	put_u16(&encoder->payload, length);
	clew_put(&encoder->payload, text, length);
}

static unsigned put_if_changed(clew_buffer *rows, uint32_t *previous, uint32_t value, unsigned flag)
{
	if (value == *previous)
		return 0;
	clew_put_uleb(rows, *previous = value);
	return flag;
}

void clew_encoder_event(struct clew_encoder *encoder, uint32_t metadata, uint32_t stack)
{
	clew_buffer *rows = &encoder->rows;
	struct clew_encoder_row *previous = &encoder->previous;
	size_t start = rows->count;
	clew_put_byte(rows, 0);
	unsigned flags = ROW_SORTED | put_if_changed(rows, &previous->metadata, metadata, ROW_METADATA);
	if (!start) {
		flags |= ROW_SEQUENCE;
		encoder->sequence += encoder->lost;
		encoder->lost = 0;
		clew_put_uleb(rows, encoder->sequence);
		put_u16(rows, 0); // The capture thread and the CPU.
		encoder->lowest_ticks = encoder->ticks;
	}
	flags |= put_if_changed(rows, &previous->thread, encoder->thread, ROW_THREAD);
	flags |= put_if_changed(rows, &previous->stack, stack, ROW_STACK);
	clew_put_uleb(rows, encoder->ticks - previous->ticks);
	flags |= put_if_changed(rows, &previous->size, (uint32_t)encoder->payload.count, ROW_SIZE);
	rows->items[start] = (char)flags;
	move_bytes(rows, &encoder->payload);

	previous->ticks = encoder->ticks;
	encoder->lowest_ticks = CLEW_MIN(encoder->lowest_ticks, encoder->ticks);
	encoder->highest_ticks = CLEW_MAX(encoder->highest_ticks, encoder->ticks);
	encoder->sequence++;
	if (rows->count >= FULL_BLOCK_SIZE)
		clew_encoder_flush(encoder);
}

static uint32_t declared(struct clew_encoder *encoder, uint32_t *id, const struct clew_event_schema *schema)
{
	return *id ? *id : (*id = clew_encoder_metadata(encoder, schema));
}

void clew_encoder_system_event(struct clew_encoder *encoder, unsigned id)
{
	clew_encoder_event(encoder, declared(encoder, &encoder->system_ids[id], &clew_system_events[id]), 0);
}

void clew_encoder_own_event(struct clew_encoder *encoder, unsigned id, uint32_t stack)
{
	clew_encoder_event(encoder, declared(encoder, &encoder->own_ids[id], &clew_own_events[id]), stack);
}

void clew_encoder_flush(struct clew_encoder *encoder)
{
	if (encoder->metadata.count) {
		clew_buffer *out =
			open_block(encoder, BLOCK_METADATA, sizeof(uint16_t) + encoder->metadata.count);
		put_u16(out, 0);
		move_bytes(out, &encoder->metadata);
	}
	if (encoder->threads.count)
		move_bytes(open_block(encoder, BLOCK_THREAD, encoder->threads.count), &encoder->threads);
	if (encoder->stacks.count) {
		clew_buffer *out =
			open_block(encoder, BLOCK_STACK, 2 * sizeof(uint32_t) + encoder->stacks.count);
		put_u32(out, encoder->written_stacks + 1);
		put_u32(out, encoder->stack_count - encoder->written_stacks);
		move_bytes(out, &encoder->stacks);
		encoder->written_stacks = encoder->stack_count;
	}
	if (encoder->rows.count) {
		clew_buffer *out =
			open_block(encoder, BLOCK_EVENT, NETTRACE_EVENT_HEADER_SIZE + encoder->rows.count);
		put_u16(out, NETTRACE_EVENT_HEADER_SIZE);
		put_u16(out, NETTRACE_COMPRESSED_ROWS);
		put_u64(out, encoder->lowest_ticks);
		put_u64(out, encoder->highest_ticks);
		move_bytes(out, &encoder->rows);
		encoder->previous = (struct clew_encoder_row){ 0 };
	}
	clew_output_drain(encoder->output);
}

void clew_encoder_forget_stacks(struct clew_encoder *encoder)
{
	clew_encoder_flush(encoder);
	clew_buffer *out = open_block(encoder, BLOCK_SEQUENCE_POINT, sizeof(uint64_t) + 2 * sizeof(uint32_t));
	put_u64(out, encoder->highest_ticks);
	put_u32(out, 0); // Threads and metadata stay.
	put_u32(out, 0);
	encoder->stack_count = encoder->written_stacks = 0;
}

void clew_encoder_end(struct clew_encoder *encoder)
{
	clew_encoder_flush(encoder);
	open_block(encoder, BLOCK_END, 0);
}

void clew_encoder_cleanup(struct clew_encoder *encoder)
{
	CLEW_RELEASE(&encoder->payload);
	CLEW_RELEASE(&encoder->metadata);
	CLEW_RELEASE(&encoder->threads);
	CLEW_RELEASE(&encoder->stacks);
	CLEW_RELEASE(&encoder->rows);
}
