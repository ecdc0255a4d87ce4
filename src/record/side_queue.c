#include "record/side_queue.h"

#include "trace/perf_records.h"
#include "trace/waits.h"

void clew_side_queue_cleanup(struct clew_side_queue *queue)
{
	CLEW_EACH(record, &queue->records)
		free((void *)record->bytes.data);
	CLEW_RELEASE(&queue->records);
}

void clew_side_queue_add(struct clew_side_queue *queue, uint64_t time_ns, struct clew_bytes record,
			 bool is_left_out)
{
	record.data = memcpy(clew_reallocate(NULL, record.size, 1), record.data, record.size);
	CLEW_PUSH(&queue->records, { time_ns, queue->added++, record, is_left_out });
}

static int compare_records(const void *first, const void *second)
{
	const struct clew_side_record *a = first, *b = second;
	return a->time_ns != b->time_ns ? CLEW_COMPARE(a->time_ns, b->time_ns)
					: CLEW_COMPARE(a->order, b->order);
}

void clew_side_queue_sort(struct clew_side_queue *queue)
{
	if (queue->next) {
		queue->records.count -= queue->next;
		memmove(queue->records.items, queue->records.items + queue->next,
			queue->records.count * sizeof(struct clew_side_record));
		queue->next = 0;
	}
	CLEW_SORT(&queue->records, compare_records);
}

static void apply_switch(const struct clew_side_record *record, uint16_t misc, struct clew_trace *trace)
{
	// It ends in the thread's ids and the time.
	struct clew_reader r = clew_reader_at(record->bytes, record->bytes.size - 2 * sizeof(uint64_t));
	uint32_t pid = clew_read_u32(&r), tid = clew_read_u32(&r);
	if (tid == UINT32_MAX) // It has been reaped.
		return;
	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		clew_trace_switch_out(
			trace,
			&(struct clew_switch_out){ pid, tid, record->time_ns,
						   .is_runnable = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
						   .is_left_out = record->is_left_out });
	else
		clew_trace_switch_in(trace, &(struct clew_switch_in){ pid, tid, .time_ns = record->time_ns });
}

void clew_side_queue_apply(struct clew_side_queue *queue, uint64_t time_ns, struct clew_trace *trace)
{
	for (; queue->next < queue->records.count && queue->records.items[queue->next].time_ns <= time_ns;
	     queue->next++) {
		struct clew_side_record *record = &queue->records.items[queue->next];
		const struct perf_event_header *header = (const void *)record->bytes.data;
		clew_trace_advance(trace, record->time_ns);
		if (header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_SWITCH_CPU_WIDE)
			apply_switch(record, header->misc, trace);
		else if (header->type == CLEW_SIDE_OVERFLOW)
			clew_trace_doubt_mappings(trace);
		else
			clew_perf_apply_record(trace, record->bytes);
		free((void *)CLEW_TAKE(record->bytes.data));
	}
}
