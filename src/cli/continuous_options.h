/* --every, --keep, --push and what goes with them. */
#ifndef CLEW_CLI_CONTINUOUS_OPTIONS_H
#define CLEW_CLI_CONTINUOUS_OPTIONS_H

#include "cli/command.h"
#include "record/request.h"

enum {
	CLEW_SHORTEST_PIECE_NS = 100 * 1000 * 1000
};

/** An argp child whose input is a struct clew_record_request. It fills the part called continuous. */
extern const struct argp clew_continuous_argp;

void clew_continuous_cleanup(struct clew_continuous *continuous);

/** An option's value such as "90", "500ms" or "2m", in nanoseconds. Anything else is a usage error. */
uint64_t clew_option_period(struct argp_state *state, const char *option, const char *text,
			    uint64_t shortest_ns);

#endif
