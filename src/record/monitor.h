/* A recording in the background, of which a folder holds the last seconds. */
#ifndef CLEW_RECORD_MONITOR_H
#define CLEW_RECORD_MONITOR_H

#include "record/request.h"
#include "support/error.h"

enum {
	CLEW_MONITOR_PIECE_MS = 1000
};

/** All zeros until it is started. */
struct clew_monitor {
	char *folder; /**< Private. Its recordings change only in clew_monitor_update(). */
	bool has_ended;

	char *arrivals;
	size_t most_pieces;
	pid_t recorder;
	int channel;
};

/**
 * Records in a child process, which keeps a command away from the terminal. It returns with the first
 * piece in the folder. However this process ends, the command is then ended and the folder is removed.
 */
CLEW_MUST_USE struct clew_error *clew_monitor_start(struct clew_record_request request, uint64_t window_ns,
						    struct clew_monitor *ret);

/** Moves the window on to the last piece that has ended. */
CLEW_MUST_USE struct clew_error *clew_monitor_update(struct clew_monitor *monitor, bool *has_changed);

void clew_monitor_cleanup(struct clew_monitor *monitor);

#endif
