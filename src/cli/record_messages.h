/* What `record` tells the user on standard error: a live status line, and a closing summary. */
#ifndef CLEW_CLI_RECORD_MESSAGES_H
#define CLEW_CLI_RECORD_MESSAGES_H

#include "record/recorder.h"

struct clew_record_messages {
	const struct clew_record_request *request;
	bool is_quiet; /**< Only failures are told. */
	bool has_begun, has_failed;
	int status_width; /**< Of the line now on the screen. */
};

struct clew_record_observer clew_record_messages_observer(struct clew_record_messages *messages);

#endif
