/* record --format perfview-xml: record-trace's file for each process name and metric. */
#ifndef CLEW_CLI_RECORD_PERFVIEW_H
#define CLEW_CLI_RECORD_PERFVIEW_H

#include "support/error.h"

/** Writes t.NAME.CPU.PerfView.xml and its like beside the recording. They replace no file. */
CLEW_MUST_USE struct clew_error *clew_write_perfview_files(const char *recording, bool is_quiet);

#endif
