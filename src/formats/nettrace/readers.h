/* The two ways from a stream's events to a profile. Each starts at the stream's present event. */
#ifndef CLEW_FORMATS_NETTRACE_READERS_H
#define CLEW_FORMATS_NETTRACE_READERS_H

#include "formats/formats.h"
#include "formats/nettrace/stream.h"

/** A file of ours, where an address means the same in every process. */
void clew_read_own_trace(struct clew_import *import, struct clew_stream *stream);

/** A file of record-trace, dotnet-trace or the .NET runtime. */
void clew_read_foreign_trace(struct clew_import *import, struct clew_stream *stream);

#endif
