/* The files of the machine that a perf.data comes from: under a sysroot, in perf's cache, or here. */
#ifndef CLEW_FORMATS_PERF_DATA_ORIGIN_H
#define CLEW_FORMATS_PERF_DATA_ORIGIN_H

#include "formats/perf_data/header.h"
#include "trace/namer.h"

struct clew_perf_origin;

CLEW_MUST_USE struct clew_error *clew_perf_origin_create(struct clew_perf_header *header,
							 struct clew_import *import,
							 struct clew_perf_origin **ret);
void clew_perf_origin_destroy(struct clew_perf_origin *origin);
CLEW_DEFINE_CLEANUP(perf_origin)

struct clew_store_options clew_perf_origin_files(const struct clew_perf_origin *origin);

/** Adds the build id and the place of a copy. They are valid until the next call. */
void clew_perf_origin_complete(struct clew_perf_origin *origin, struct clew_mapping *mapping);

/** Warns of files that may not be the ones that were recorded. */
void clew_perf_origin_warn(const struct clew_perf_origin *origin);

/** Learns from a mapping of the kernel where that was loaded. */
void clew_perf_origin_map_kernel(struct clew_perf_origin *origin, const struct clew_mapping *mapping);
struct clew_kernel_names clew_perf_origin_kernel_names(struct clew_perf_origin *origin);

#endif
