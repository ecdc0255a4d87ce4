/* record --live: a line on standard output for each sample, in record-trace's form. */
#ifndef CLEW_CLI_RECORD_LIVE_H
#define CLEW_CLI_RECORD_LIVE_H

#include "record/recorder.h"

/** All zeros at first. */
struct clew_record_live {
	struct clew_strings labels;
	clew_u32_vector process_labels, thread_processes; /**< By their numbers in batches. */
};

void clew_record_live_print(struct clew_record_live *live, const struct clew_record_progress *progress,
			    const struct clew_batch *batch);
void clew_record_live_cleanup(struct clew_record_live *live);

#endif
