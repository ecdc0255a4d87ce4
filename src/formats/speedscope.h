#ifndef CLEW_FORMATS_SPEEDSCOPE_H
#define CLEW_FORMATS_SPEEDSCOPE_H

#include "formats/formats.h"

#define CLEW_SPEEDSCOPE_EXPORTER "stackclew@"
#define CLEW_SPEEDSCOPE_SCHEMA "https://www.speedscope.app/file-format-schema.json"
/** We name a thread's profile "PROCESS (PID), thread NAME (TID)". */
#define CLEW_SPEEDSCOPE_THREAD_MARK ", thread "

bool clew_speedscope_recognise(struct clew_bytes head);
struct clew_error *clew_speedscope_read(struct clew_import *import);

#endif
