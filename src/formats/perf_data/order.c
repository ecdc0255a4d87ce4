#include "formats/perf_data/order.h"

#include <inttypes.h>
#include <zstd.h>

#include "formats/timeline.h"
#include "support/buffer.h"

enum {
	/** Rounds are far smaller. This bounds a file that marks none. */
	MOST_WAITING_BYTES = 128 << 20,
	DECOMPRESSED_STEP = 1 << 17,
};

/** Records as they came, each at a multiple of 8 bytes. A moment's sample is that multiple. */
struct waiting {
	clew_timeline moments;
	CLEW_VECTOR(uint64_t) words;
	size_t done; /**< So many moments are passed on already. */
};

/**
 * In a round, perf empties each CPU's ring in turn. So once a round has ended, nothing can come any more
 * that is earlier than the latest record of the round before.
 */
struct sorter {
	struct clew_perf_header *header;
	clew_perf_consumer *consume;
	void *context;
	struct waiting older, newer;
	ZSTD_DCtx *zstd;
	clew_buffer decompressed;
};

static struct clew_error *pass_on_next(struct sorter *sorter, struct waiting *waiting)
{
	const struct clew_moment *moment = &waiting->moments.items[waiting->done++];
	const struct perf_event_header *record = (const void *)&waiting->words.items[moment->sample];
	struct clew_bytes bytes = { (const void *)record, record->size };
	return sorter->consume(sorter->context, clew_perf_header_event(sorter->header, bytes), bytes);
}

static struct clew_error *end_round(struct sorter *sorter)
{
	struct waiting *older = &sorter->older, *newer = &sorter->newer;
	clew_timeline_sort(&newer->moments);
	while (older->done < older->moments.count) {
		bool newer_is_first =
			newer->done < newer->moments.count &&
			newer->moments.items[newer->done].key < older->moments.items[older->done].key;
		CLEW_TRY(pass_on_next(sorter, newer_is_first ? newer : older));
	}
	struct waiting emptied = *older;
	emptied.done = emptied.moments.count = emptied.words.count = 0;
	*older = *newer;
	*newer = emptied;
	return NULL;
}

static struct clew_error *enqueue(struct sorter *sorter, struct clew_bytes record)
{
	if (!sorter->header->events.count)
		return clew_error_new("a record comes before the list of events; the file is damaged");
	struct waiting *newer = &sorter->newer;
	size_t event = clew_perf_header_event(sorter->header, record);
	const struct perf_event_attr *attr = &sorter->header->events.items[event].attr;
	CLEW_PUSH(&newer->moments, { clew_perf_record_time(attr, record), 0, (uint32_t)newer->words.count });
	CLEW_RESERVE(&newer->words, record.size / sizeof(uint64_t) + 1);
	size_t size = clew_perf_copy_record(attr, record, newer->words.items + newer->words.count);
	newer->words.count += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	return newer->words.count * sizeof(uint64_t) > MOST_WAITING_BYTES ? end_round(sorter) : NULL;
}

static struct clew_error *take_record(struct sorter *sorter, struct clew_bytes record)
{
	uint32_t type = clew_load_u32(record.data);
	if (type < CLEW_PERF_FIRST_TOOL_RECORD)
		return enqueue(sorter, record);
	if (type == CLEW_PERF_FINISHED_ROUND)
		return end_round(sorter);
	clew_perf_header_update(sorter->header, record);
	return NULL;
}

/** Sets @p ret to the record that @p bytes start with, or to no bytes if it is not all there. */
static struct clew_error *first_record(struct clew_bytes bytes, struct clew_bytes *ret)
{
	struct clew_reader r = clew_reader_at(bytes, offsetof(struct perf_event_header, size));
	uint16_t size = clew_read_u16(&r);
	*ret = clew_bytes_slice(bytes, 0, size);
	return !r.failed && size < sizeof(struct perf_event_header)
		       ? clew_error_new("a record has no size; the file is damaged")
		       : NULL;
}

static struct clew_error *take_decompressed(struct sorter *sorter)
{
	clew_buffer *buffer = &sorter->decompressed;
	struct clew_bytes rest = { (const uint8_t *)buffer->items, buffer->count };
	for (;;) {
		struct clew_bytes record;
		CLEW_TRY(first_record(rest, &record));
		if (!record.size)
			break;
		CLEW_TRY(take_record(sorter, record));
		rest = (struct clew_bytes){ rest.data + record.size, rest.size - record.size };
	}
	memmove(buffer->items, rest.data, buffer->count = rest.size);
	return NULL;
}

/** All compressed records are one stream, and the records inside may straddle them. */
static struct clew_error *decompress(struct sorter *sorter, struct clew_reader part)
{
	if (!sorter->zstd && !(sorter->zstd = ZSTD_createDCtx()))
		clew_out_of_memory();
	ZSTD_inBuffer in = { part.data, part.size, 0 };
	ZSTD_outBuffer out;
	do {
		CLEW_RESERVE(&sorter->decompressed, DECOMPRESSED_STEP);
		out = (ZSTD_outBuffer){ sorter->decompressed.items + sorter->decompressed.count,
					DECOMPRESSED_STEP, 0 };
		size_t result = ZSTD_decompressStream(sorter->zstd, &out, &in);
		if (ZSTD_isError(result))
			return clew_error_new("decompressing a record: %s", ZSTD_getErrorName(result));
		sorter->decompressed.count += out.pos;
		CLEW_TRY(take_decompressed(sorter));
	} while (in.pos < in.size || out.pos == out.size);
	return NULL;
}

static struct clew_error *take_outer_record(struct sorter *sorter, struct clew_input *input,
					    struct clew_bytes record)
{
	struct clew_reader r = clew_reader_at(record, sizeof(struct perf_event_header));
	switch (clew_load_u32(record.data)) {
	case CLEW_PERF_COMPRESSED:
		return decompress(sorter, clew_read_part(&r, clew_reader_left(&r)));
	case CLEW_PERF_COMPRESSED_ALIGNED:
		return decompress(sorter, clew_read_part(&r, clew_read_u64(&r)));
	// These two are followed by more than their size says.
	case CLEW_PERF_TRACING_DATA:
		clew_input_discard(input, clew_read_u32(&r));
		return NULL;
	case CLEW_PERF_AUX_TRACE:
		clew_input_discard(input, clew_read_u64(&r));
		return NULL;
	default:
		return take_record(sorter, record);
	}
}

static struct clew_error *read_records(struct sorter *sorter, struct clew_input *input)
{
	while (!sorter->header->data_end || input->offset < sorter->header->data_end) {
		uint64_t offset = input->offset;
		struct clew_bytes bytes = clew_input_peek(input, UINT16_MAX), record;
		struct clew_error *error = first_record(bytes, &record);
		if (!error && !record.size) {
			sorter->header->is_cut |= bytes.size != 0;
			break;
		}
		clew_input_skip(input, record.size);
		CLEW_TRY(clew_error_wrap(error ? error : take_outer_record(sorter, input, record),
					 "by offset %#" PRIx64, offset));
	}
	CLEW_TRY(end_round(sorter));
	return end_round(sorter);
}

struct clew_error *clew_perf_each_record(struct clew_perf_header *header, struct clew_input *input,
					 clew_perf_consumer *consume, void *context)
{
	struct sorter sorter = { header, consume, .context = context };
	struct clew_error *error = read_records(&sorter, input);
	CLEW_RELEASE(&sorter.older.moments);
	CLEW_RELEASE(&sorter.older.words);
	CLEW_RELEASE(&sorter.newer.moments);
	CLEW_RELEASE(&sorter.newer.words);
	CLEW_RELEASE(&sorter.decompressed);
	ZSTD_freeDCtx(sorter.zstd);
	return error;
}
