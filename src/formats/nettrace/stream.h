/* Reads the container of a .nettrace, versions 4 to 6, as a series of events. */
#ifndef CLEW_FORMATS_NETTRACE_STREAM_H
#define CLEW_FORMATS_NETTRACE_STREAM_H

#include "formats/nettrace/schema.h"
#include "io/input.h"

struct clew_event_type {
	const char *provider, *name; /**< The .NET runtime gives its events no name. */
	uint32_t id, metadata_id;
	struct clew_bytes fields; /**< Their description, as the file has it. */
	uint32_t role;		  /**< Free for the reader of the events; starts as 0. */
};

struct clew_stream_thread {
	uint32_t pid, tid;
	const char *name;
	uint32_t sequence;
	uint32_t role; /**< Free for the reader of the events; starts as 0. */
};

#define CLEW_NO_STREAM_STACK SIZE_MAX

/** Valid until the next one is read. */
struct clew_event {
	struct clew_event_type *type;
	uint32_t thread; /**< An index into the stream's threads, which only grow. */
	uint32_t stack_id;
	uint64_t ticks;
	struct clew_reader payload;
};

/** All zeros but the input is a new one. */
struct clew_stream {
	struct clew_input *input;
	uint32_t version;
	uint32_t address_size, pid, cpu_count;
	uint64_t first_tick, lost_events;
	double ticks_per_ms;
	int64_t start_unix_ns;
	bool is_cut;
	struct clew_error *error;

	struct clew_event event;
	CLEW_VECTOR(struct clew_stream_thread) threads;
	CLEW_VECTOR(struct clew_event_type *) types;
	CLEW_VECTOR(size_t) stack_ends; /**< In the addresses, the dropped ones included. */
	clew_u32_vector stack_roles;	/**< Free for the reader of the events; each starts as 0. */
	uint32_t first_stack_id;
	size_t stacks_in_turn; /**< How many have the ids that follow it. The others are strays. */
	clew_buffer addresses;
	size_t dropped_bytes, untaken_bytes; /**< Of addresses: before the buffer, and in it. */
	struct clew_table thread_ids, type_ids, stray_stack_ids; /**< To indexes, plus one. */
	struct clew_arena arena;

	uint64_t block_offset;
	struct clew_stream_rows {
		struct clew_reader reader;
		bool is_compressed, holds_metadata;
		uint32_t metadata_id, sequence, size;
		uint64_t thread_id, capture_thread_id;
		/** What those ids stand for, plus one, or 0 until it is looked up. */
		uint32_t type, thread, capture_thread;
	} rows;
};

/** Also true of the format before it, which clew_stream_start() refuses by name. */
bool clew_stream_recognise(struct clew_bytes head);
CLEW_MUST_USE struct clew_error *clew_stream_start(struct clew_stream *stream);

/** Reads the next event. At the end it returns false, and the stream's error or is_cut may be set. */
bool clew_stream_next(struct clew_stream *stream);

/** The index of a stack; CLEW_NO_STREAM_STACK for 0, and for an id that is not declared. */
static inline size_t clew_stream_stack(const struct clew_stream *stream, uint32_t id)
{
	size_t stray = clew_table_get(&stream->stray_stack_ids, id), index = id - stream->first_stack_id;
	return !id ? CLEW_NO_STREAM_STACK : !stray && index < stream->stacks_in_turn ? index : stray - 1;
}

/** Leaf first. Take each stack's once: when all have been taken, the next block uses their memory. */
static inline struct clew_bytes clew_stream_take_addresses(struct clew_stream *stream, size_t stack)
{
	size_t start = stack ? stream->stack_ends.items[stack - 1] : 0;
	if (start < stream->dropped_bytes)
		return (struct clew_bytes){ 0 };
	size_t size = stream->stack_ends.items[stack] - start;
	stream->untaken_bytes -= size;
	return (struct clew_bytes){
		(const uint8_t *)stream->addresses.items + (start - stream->dropped_bytes), size
	};
}

static inline double clew_stream_time(const struct clew_stream *stream, uint64_t ticks)
{
	return (double)(int64_t)(ticks - stream->first_tick) / stream->ticks_per_ms;
}

/** Ends the stream with an error that names the present block, and returns false. */
bool clew_stream_fail(struct clew_stream *stream, const char *cause);

void clew_stream_cleanup(struct clew_stream *stream);

/* Between the stream's two halves: rows.c and blocks.c. */

/** Reads blocks up to and with the header of the next one that has rows. */
bool clew_stream_next_rows(struct clew_stream *stream);
/** Before version 6, a type is the payload of a row. */
bool clew_stream_add_old_type(struct clew_stream *stream, struct clew_reader *payload);
/** The index of a thread plus one, or 0 if it had to be declared and is not. */
uint32_t clew_stream_thread(struct clew_stream *stream, uint64_t id);
/** Counts the events that are missing up to this sequence number. */
void clew_stream_count_losses(struct clew_stream *stream, uint32_t thread, uint32_t sequence);

#endif
