/* record-trace's scripts, as far as they are lists of calls that choose events. docs/events.md has those. */
#ifndef CLEW_RECORD_EVENTS_SCRIPT_H
#define CLEW_RECORD_EVENTS_SCRIPT_H

#include "support/error.h"
#include "support/vector.h"

struct clew_scripted_event {
	char *text; /**< As --event takes it. */
	unsigned line;
};

/** What a script asks for. All zeros is nothing. */
struct clew_script {
	CLEW_VECTOR(struct clew_scripted_event) events;
	uint64_t ring_size;
	bool asks_for_dotnet_events;
};

/** An error starts with the line's number. */
CLEW_MUST_USE struct clew_error *clew_script_run(const char *text, struct clew_script *ret);
void clew_script_cleanup(struct clew_script *script);

#endif
