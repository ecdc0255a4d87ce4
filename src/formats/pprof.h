/*
 * Protocol buffer messages that follow each other read as one, with their lists joined. So both
 * directions handle a pprof file as many small Profile messages, and never hold it whole.
 */
#ifndef CLEW_FORMATS_PPROF_H
#define CLEW_FORMATS_PPROF_H

#include "formats/formats.h"
#include "pprof.pb-c.h"

/* The labels that say whose a sample is. */
#define CLEW_PPROF_PROCESS "process"
#define CLEW_PPROF_PID "pid"
#define CLEW_PPROF_CONTAINER "container_id"
#define CLEW_PPROF_THREAD "thread"
#define CLEW_PPROF_TID "tid"

bool clew_pprof_recognise(struct clew_bytes head);
struct clew_error *clew_pprof_read(struct clew_import *import);

#endif
