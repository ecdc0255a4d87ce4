/* One recording, from starting its sampler to its finished file. */
#ifndef CLEW_RECORD_RECORDER_H
#define CLEW_RECORD_RECORDER_H

#include "record/pieces.h"
#include "record/request.h"
#include "record/sampler.h"
#include "support/error.h"

struct clew_record_progress {
	const char *path; /**< Of the file, or of the pieces' folder. */
	const struct clew_sampler *sampler;
	double seconds;
	struct clew_trace_counts counts;
	struct clew_sampler_totals totals;
	uint64_t start_ns;
	/* Once the file is finished: */
	uint64_t file_size;
	struct clew_piece_counts pieces;
	const struct clew_profile *profile; /**< Without its samples. */
	const char *flagged_runtimes; /**< The names of those that ran with added flags. May be empty. */
};

struct clew_record_observer {
	void (*progress)(void *context, const struct clew_record_progress *progress);
	/** @param error NULL, or why the file is not complete. */
	void (*finished)(void *context, const struct clew_record_progress *progress,
			 const struct clew_error *error, bool command_runs_on);
	/** May be NULL. Sees each batch before it is named. */
	void (*sampled)(void *context, const struct clew_record_progress *progress,
			const struct clew_batch *batch);
	void *context;
};

/**
 * Records until the command or the processes end, the time is up or a signal asks it to stop, and then
 * waits for the command. It takes over this process's signals.
 * @param[out] wait_status The command's, as from waitpid(); else 0.
 * @return An error that kept the recording from beginning. Later ones go to the observer.
 */
CLEW_MUST_USE struct clew_error *clew_record(const struct clew_record_request *request,
					     struct clew_record_observer observer, int *wait_status);

#endif
