/* Writes the version 6 container: what is declared goes out ahead of the events that use it. */
#ifndef CLEW_FORMATS_NETTRACE_ENCODER_H
#define CLEW_FORMATS_NETTRACE_ENCODER_H

#include "formats/nettrace/schema.h"
#include "io/output.h"

enum {
	CLEW_ENCODER_LONGEST_TEXT = 60000, /**< A payload must stay below 64 KiB. */
	CLEW_ENCODER_PAGE_SIZE = 4096,
};

struct clew_encoder_row {
	uint32_t metadata, thread, stack, size;
	uint64_t ticks;
};

/** All zeros but the output is a new one. */
struct clew_encoder {
	struct clew_output *output;
	uint64_t first_tick; /**< At time 0. */
	clew_buffer payload; /**< Of the next event. */
	uint64_t ticks;	     /**< Of the next event. */
	uint32_t thread;     /**< Of the next event. */
	uint32_t lost;	     /**< Events to show as lost before the next block. */

	clew_buffer metadata, threads, stacks, rows;
	uint32_t metadata_count, thread_count, stack_count, written_stacks, sequence;
	uint32_t system_ids[CLEW_COUNT(clew_system_events)], own_ids[CLEW_COUNT(clew_own_events)];
	struct clew_encoder_row previous;
	uint64_t lowest_ticks, highest_ticks;
};

void clew_encoder_start(struct clew_encoder *encoder, const struct clew_provenance *provenance);

/* These return the id or index by which events refer to it. */
uint32_t clew_encoder_metadata(struct clew_encoder *encoder, const struct clew_event_schema *schema);
uint32_t clew_encoder_thread(struct clew_encoder *encoder, uint32_t pid, uint32_t tid, const char *name);
/** The addresses are leaf first. */
uint32_t clew_encoder_stack(struct clew_encoder *encoder, const uint32_t *addresses, size_t count);

static inline void clew_encoder_number(struct clew_encoder *encoder, uint64_t number)
{
	clew_put_uleb(&encoder->payload, number);
}

static inline void clew_encoder_double(struct clew_encoder *encoder, double number)
{
	clew_put(&encoder->payload, &number, sizeof(number));
}

/** Cuts it to what the payload has room for. */
void clew_encoder_text(struct clew_encoder *encoder, const char *text, size_t length);

/* These add an event with the payload so far. */
void clew_encoder_event(struct clew_encoder *encoder, uint32_t metadata, uint32_t stack);
void clew_encoder_system_event(struct clew_encoder *encoder, unsigned id);
void clew_encoder_own_event(struct clew_encoder *encoder, unsigned id, uint32_t stack);

/** Hands the blocks so far to the output, which keeps any failure. */
void clew_encoder_flush(struct clew_encoder *encoder);
void clew_encoder_forget_stacks(struct clew_encoder *encoder);
void clew_encoder_end(struct clew_encoder *encoder);
void clew_encoder_cleanup(struct clew_encoder *encoder);

#endif
