#include "record/side_queue.h"

#include "trace/perf_records.h"

void clew_side_queue_cleanup(struct clew_side_queue *queue)
{
	CLEW_EACH(record, &queue->records)
		free((void *)record->bytes.data);
	CLEW_RELEASE(&queue->records);
}

void clew_side_queue_add(struct clew_side_queue *queue, uint64_t time_ns, struct clew_bytes record)
{
	record.data = memcpy(clew_reallocate(NULL, record.size, 1), record.data, record.size);
	CLEW_PUSH(&queue->records, { time_ns, queue->added++, record });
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

void clew_side_queue_apply(struct clew_side_queue *queue, uint64_t time_ns, struct clew_trace *trace)
{
	for (; queue->next < queue->records.count && queue->records.items[queue->next].time_ns <= time_ns;
	     queue->next++) {
		struct clew_bytes *record = &queue->records.items[queue->next].bytes;
		clew_perf_apply_record(trace, *record);
		free((void *)CLEW_TAKE(record->data));
	}
}
