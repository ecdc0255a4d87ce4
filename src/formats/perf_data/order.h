/* The kernel's records of a perf.data, from all its files, in the order of their times. */
#ifndef CLEW_FORMATS_PERF_DATA_ORDER_H
#define CLEW_FORMATS_PERF_DATA_ORDER_H

#include "formats/perf_data/header.h"

/** Gets a record that is aligned to 8 bytes, and the index of its event. */
typedef struct clew_error *clew_perf_consumer(void *context, size_t event, struct clew_bytes record);

/** Reads the rest of the records. The tool's own go to the header. */
CLEW_MUST_USE struct clew_error *clew_perf_each_record(struct clew_perf_header *header,
						       const struct clew_import *import,
						       clew_perf_consumer *consume, void *context);

#endif
