/* --group-pats, --inc-pats, --start and the other filters, for every command that shows or exports. */
#ifndef CLEW_CLI_QUERY_OPTIONS_H
#define CLEW_CLI_QUERY_OPTIONS_H

#include "analysis/query.h"
#include "cli/command.h"

/** All zeros is an empty one. Release it with CLEW_AUTO(query_options). */
struct clew_query_options {
	struct clew_query query;
	char *texts[CLEW_FILTER_COUNT]; /**< What the query points to. */
};

/** An argp child whose input is a struct clew_query_options. A bad pattern is a usage error. */
extern const struct argp clew_query_argp;

void clew_query_options_cleanup(struct clew_query_options *options);

/** The name of the filter's option, without its dashes. */
const char *clew_filter_option(enum clew_filter filter);

/** An option's value, with or without its "%". Anything else is a usage error. */
double clew_option_percent(struct argp_state *state, const char *option, const char *text, double highest);

#endif
