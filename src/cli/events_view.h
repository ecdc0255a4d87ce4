/* report --view events */
#ifndef CLEW_CLI_EVENTS_VIEW_H
#define CLEW_CLI_EVENTS_VIEW_H

#include "analysis/query.h"
#include "cli/inputs.h"
#include "cli/printer.h"

/**
 * Reads the files itself, and prints the events that the query keeps in the order of time. Its patterns
 * match "PROVIDER/EVENT FIELD=VALUE ...".
 * @param limit The most events to list, or 0 for all.
 */
CLEW_MUST_USE struct clew_error *clew_events_view(const struct clew_inputs *inputs,
						  const struct clew_query *query, size_t limit,
						  struct clew_printer *printer);

#endif
