#include "formats/perf_data/records.h"

#include "formats/perf_data/header.h"

enum {
	DECOMPRESSED_STEP = 1 << 17
};

/** Takes the record that @p bytes start with, or no bytes if it is not all there. */
static struct clew_error *take_first(struct clew_perf_records *records, struct clew_bytes bytes)
{
	struct clew_reader r = clew_reader_at(bytes, offsetof(struct perf_event_header, size));
	uint16_t size = clew_read_u16(&r);
	records->record = clew_bytes_slice(bytes, 0, size);
	return !r.failed && size < sizeof(struct perf_event_header)
		       ? clew_error_new("a record has no size; the file is damaged")
		       : NULL;
}

static struct clew_bytes unread_decompressed(const struct clew_perf_records *records)
{
	const clew_buffer *buffer = &records->decompressed;
	return clew_bytes_slice((struct clew_bytes){ (const uint8_t *)buffer->items, buffer->count },
				records->next_decompressed, buffer->count - records->next_decompressed);
}

static struct clew_error *decompress_more(struct clew_perf_records *records)
{
	if (!records->zstd && !(records->zstd = ZSTD_createDCtx()))
		clew_out_of_memory();
	clew_buffer *buffer = &records->decompressed;
	CLEW_RESERVE(buffer, DECOMPRESSED_STEP);
	buffer->count -= records->next_decompressed;
	memmove(buffer->items, buffer->items + records->next_decompressed, buffer->count);
	records->next_decompressed = 0;
	ZSTD_outBuffer out = { buffer->items + buffer->count, DECOMPRESSED_STEP, 0 };
	size_t result = ZSTD_decompressStream(records->zstd, &out, &records->compressed);
	if (ZSTD_isError(result))
		return clew_error_new("decompressing a record: %s", ZSTD_getErrorName(result));
	buffer->count += out.pos;
	records->zstd_holds_more = out.pos == out.size;
	return NULL;
}

static struct clew_error *take_decompressed(struct clew_perf_records *records)
{
	for (;;) {
		CLEW_TRY(take_first(records, unread_decompressed(records)));
		records->next_decompressed += records->record.size;
		if (records->record.size ||
		    (records->compressed.pos == records->compressed.size && !records->zstd_holds_more))
			return NULL;
		CLEW_TRY(decompress_more(records));
	}
}

static struct clew_error *take_stored(struct clew_perf_records *records)
{
	struct clew_input *input = records->input;
	records->offset = input->offset;
	if (records->end && input->offset >= records->end)
		return NULL;
	struct clew_bytes bytes = clew_input_peek(input, sizeof(struct perf_event_header));
	if (clew_perf_data_recognise(bytes)) // A second recording, which the caller finds unread.
		return NULL;
	if (bytes.size >= sizeof(struct perf_event_header))
		bytes = clew_input_peek(input,
					clew_load_u16(bytes.data + offsetof(struct perf_event_header, size)));
	CLEW_TRY(take_first(records, bytes));
	records->is_cut = bytes.size && !records->record.size;
	clew_input_skip(input, records->is_cut ? bytes.size : records->record.size);
	return NULL;
}

/** Returns whether the record only carries other bytes, and has been dealt with. */
static bool open_wrapper(struct clew_perf_records *records)
{
	struct clew_reader r = clew_reader_at(records->record, sizeof(struct perf_event_header));
	uint32_t type = clew_load_u32(records->record.data);
	if (type == CLEW_PERF_COMPRESSED || type == CLEW_PERF_COMPRESSED_ALIGNED) {
		struct clew_reader part = clew_read_part(
			&r, type == CLEW_PERF_COMPRESSED ? clew_reader_left(&r) : clew_read_u64(&r));
		records->compressed = (ZSTD_inBuffer){ part.data, part.size, 0 };
		return true;
	}
	if (type != CLEW_PERF_TRACING_DATA && type != CLEW_PERF_AUX_TRACE)
		return false;
	// These two are followed by more than their size says.
	clew_input_discard(records->input,
			   type == CLEW_PERF_AUX_TRACE ? clew_read_u64(&r) : clew_read_u32(&r));
	return true;
}

struct clew_error *clew_perf_records_next(struct clew_perf_records *records)
{
	do {
		CLEW_TRY(take_decompressed(records));
		if (records->record.size)
			break;
		CLEW_TRY(take_stored(records));
	} while (records->record.size && open_wrapper(records));
	return NULL;
}

void clew_perf_records_cleanup(struct clew_perf_records *records)
{
	ZSTD_freeDCtx(records->zstd);
	CLEW_RELEASE(&records->decompressed);
}
