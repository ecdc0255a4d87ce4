/* The rows of event blocks. */
#include "formats/nettrace/stream.h"

enum {
	ACTIVITY_ID_SIZE = 16,
	OLD_ROW_ALIGNMENT = 4,
};

CLEW_INLINE void read_compressed_row(struct clew_stream *stream)
{
	struct clew_stream_rows *rows = &stream->rows;
	struct clew_reader r = rows->reader; // A copy stays in registers.
	uint8_t flags = clew_read_u8(&r);
	if (flags & ROW_METADATA) {
		rows->metadata_id = (uint32_t)clew_read_leb128(&r, false);
		rows->type = 0;
	}
	rows->sequence++;
	if (flags & ROW_SEQUENCE) {
		rows->sequence += (uint32_t)clew_read_leb128(&r, false);
		rows->capture_thread_id = clew_read_leb128(&r, false);
		rows->capture_thread = 0;
		clew_read_leb128(&r, false); // The CPU.
	}
	if (flags & ROW_THREAD) {
		rows->thread_id = clew_read_leb128(&r, false);
		rows->thread = 0;
	}
	if (flags & ROW_STACK)
		stream->event.stack_id = (uint32_t)clew_read_leb128(&r, false);
	stream->event.ticks += clew_read_leb128(&r, false);
	if (stream->version == NETTRACE_OLD_VERSION)
		clew_read_bytes(&r, (flags & ROW_LABELS ? ACTIVITY_ID_SIZE : 0U) +
					    (flags & ROW_RELATED_ACTIVITY ? ACTIVITY_ID_SIZE : 0U));
	else if (flags & ROW_LABELS)
		clew_read_leb128(&r, false);
	if (flags & ROW_SIZE)
		rows->size = (uint32_t)clew_read_leb128(&r, false);
	stream->event.payload = clew_read_part(&r, rows->size);
	rows->reader = r;
}

static void read_plain_row(struct clew_stream *stream)
{
	struct clew_stream_rows *rows = &stream->rows;
	struct clew_reader row = clew_read_part(&rows->reader, clew_read_u32(&rows->reader));
	rows->type = rows->thread = rows->capture_thread = 0;
	rows->metadata_id = clew_read_u32(&row) & INT32_MAX; // The top bit is about sorting.
	rows->sequence = clew_read_u32(&row);
	rows->thread_id = clew_read_u64(&row);
	rows->capture_thread_id = clew_read_u64(&row);
	clew_read_u32(&row); // The CPU.
	stream->event.stack_id = clew_read_u32(&row);
	stream->event.ticks = clew_read_u64(&row);
	bool is_old = stream->version == NETTRACE_OLD_VERSION;
	clew_read_bytes(&row, is_old ? 2 * (size_t)ACTIVITY_ID_SIZE : sizeof(uint32_t));
	stream->event.payload = clew_read_part(&row, clew_read_u32(&row));
	rows->reader.failed |= row.failed;
	if (is_old && clew_reader_left(&rows->reader))
		clew_read_bytes(&rows->reader, -rows->reader.pos % OLD_ROW_ALIGNMENT);
}

static bool look_up_ids(struct clew_stream *stream)
{
	struct clew_stream_rows *rows = &stream->rows;
	if (!rows->type && !(rows->type = clew_table_get(&stream->type_ids, rows->metadata_id)))
		return clew_stream_fail(stream, "an event is of a type that was not declared");
	if ((!rows->thread && !(rows->thread = clew_stream_thread(stream, rows->thread_id))))
		return clew_stream_fail(stream, "an event is on a thread that was not declared");
	stream->event.type = stream->types.items[rows->type - 1];
	stream->event.thread = rows->thread - 1;
	if (!rows->capture_thread) {
		if (!(rows->capture_thread = clew_stream_thread(stream, rows->capture_thread_id)))
			return clew_stream_fail(stream, "an event is from a thread that was not declared");
		clew_stream_count_losses(stream, rows->capture_thread, rows->sequence - 1);
	}
	stream->threads.items[rows->capture_thread - 1].sequence = rows->sequence;
	return true;
}

bool clew_stream_next(struct clew_stream *stream)
{
	struct clew_stream_rows *rows = &stream->rows;
	while (!stream->error) {
		if (!clew_reader_left(&rows->reader)) {
			if (!clew_stream_next_rows(stream))
				break;
			continue;
		}
		if (rows->is_compressed)
			read_compressed_row(stream);
		else
			read_plain_row(stream);
		if (rows->reader.failed)
			return !stream->is_cut && clew_stream_fail(stream, "an event runs past its end");
		if (!rows->holds_metadata)
			return look_up_ids(stream);
		clew_stream_add_old_type(stream, &stream->event.payload);
	}
	return false;
}
