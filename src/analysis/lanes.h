/* Processes and threads: as text formats spell their frames, and as users choose them. */
#ifndef CLEW_ANALYSIS_LANES_H
#define CLEW_ANALYSIS_LANES_H

#include "analysis/query.h"

/** Reads "Process NAME (PID) ...", also with Process32 or Process64. The name points into @p frame. */
bool clew_parse_process_frame(const char *frame, struct clew_string *name, uint32_t *pid);

/** Reads "Thread (TID) ...". */
bool clew_parse_thread_frame(const char *frame, uint32_t *tid);

/** Whether a row is a process or a thread, also after a preset or a diff dropped its id. */
bool clew_is_lane_name(const char *name);

/** What the thread of the row called @p name called itself, if that is not its process's name. Else "". */
const char *clew_source_thread_name(const struct clew_source *source, uint32_t name);

/** Whether a list of ids and names has one of these. NULL or an empty list keeps everything. */
bool clew_lane_list_keeps(const char *list, uint32_t id, const char *name);

/** For each lane, whether the query's process and thread filters keep it. The caller frees it. */
bool *clew_lanes_select(const struct clew_source *source, const struct clew_query *query);

#endif
