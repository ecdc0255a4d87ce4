#include "cli/record_live.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/text.h"

static void note_tasks(struct clew_record_live *live, const struct clew_batch *batch)
{
	CLEW_EACH(process, &batch->processes) {
		CLEW_AUTO(vector) clew_buffer label = { 0 };
		clew_put_printable(&label, process->name, strlen(process->name));
		clew_put_format(&label, ", PID=%" PRIu32, process->pid);
		*CLEW_AT(&live->process_labels, process->number) =
			clew_strings_add(&live->labels, label.items, label.count);
	}
	CLEW_EACH(thread, &batch->threads)
		*CLEW_AT(&live->thread_processes, thread->number) = thread->process;
}

void clew_record_live_print(struct clew_record_live *live, const struct clew_record_progress *progress,
			    const struct clew_batch *batch)
{
	static const char *const units[] = {
		[CLEW_UNIT_COUNT] = "Count", [CLEW_UNIT_MILLISECONDS] = "ms", [CLEW_UNIT_BYTES] = "Bytes"
	};
	note_tasks(live, batch);
	CLEW_AUTO(vector) clew_buffer lines = { 0 };
	CLEW_EACH(sample, &batch->samples) {
		const struct clew_sampler_metric *metric = &progress->sampler->metrics.items[sample->metric];
		uint32_t process = *CLEW_AT(&live->thread_processes, sample->thread);
		bool is_cpu = strcmp(metric->name, "cpu") == 0;
		clew_put_format(&lines, "+%.4f: ",
				(double)(CLEW_MAX(sample->time_ns, progress->start_ns) - progress->start_ns) /
					1e9);
		clew_put_printable(&lines, metric->name, strlen(metric->name));
		clew_put_format(
			&lines, "(%s): %.15g %s\n",
			clew_strings_get(&live->labels, *CLEW_AT(&live->process_labels, process)).text,
			is_cpu ? 1 : sample->weight, units[is_cpu ? CLEW_UNIT_COUNT : metric->unit]);
	}
	fputs(clew_buffer_text(&lines), stdout);
	fflush(stdout);
}

void clew_record_live_cleanup(struct clew_record_live *live)
{
	clew_strings_cleanup(&live->labels);
	CLEW_RELEASE(&live->process_labels);
	CLEW_RELEASE(&live->thread_processes);
}
