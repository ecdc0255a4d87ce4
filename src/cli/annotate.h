/* The views "source" and "assembly" of report. */
#ifndef CLEW_CLI_ANNOTATE_H
#define CLEW_CLI_ANNOTATE_H

#include "annotate/annotation.h"
#include "cli/printer.h"

/**
 * Prints the listing of the function @p name in the printer's style, after the report's heading.
 * @param whole The weight that percentages are of.
 */
CLEW_MUST_USE struct clew_error *clew_print_annotation(struct clew_printer *printer,
						       struct clew_annotator *annotator, const char *name,
						       enum clew_listing listing, double whole);

#endif
