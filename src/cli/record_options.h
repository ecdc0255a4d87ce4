/* The options that say what to record and how, and the command after them. */
#ifndef CLEW_CLI_RECORD_OPTIONS_H
#define CLEW_CLI_RECORD_OPTIONS_H

#include <argp.h>

#include "record/request.h"

/** Starts as zeros. The request is complete once argp_parse() has returned. */
struct clew_record_options {
	struct clew_record_request request;
	CLEW_VECTOR(const char *) events;
	const char *script, *script_file;
	bool names_on_cpu;
};

/** Its input is a struct clew_record_options. Parse with ARGP_IN_ORDER. It uses help groups 1 and 3. */
extern const struct argp clew_record_argp;

void clew_record_options_cleanup(struct clew_record_options *options);

#endif
