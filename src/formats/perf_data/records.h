/* The records of one file of a perf.data, decompressed, as they are stored. */
#ifndef CLEW_FORMATS_PERF_DATA_RECORDS_H
#define CLEW_FORMATS_PERF_DATA_RECORDS_H

#include <zstd.h>

#include "io/input.h"
#include "support/buffer.h"

/** All zeros but the first two is a new one. */
struct clew_perf_records {
	struct clew_input *input;
	uint64_t end;		  /**< 0 if they run to the end of the input. */
	struct clew_bytes record; /**< No bytes after the last. It need not be aligned. */
	uint64_t offset;	  /**< Of that record, or of the one that it was compressed in. */
	bool is_cut;

	/* All compressed records are one stream, and the records inside may straddle them. */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer compressed;
	bool zstd_holds_more;
	clew_buffer decompressed;
	size_t next_decompressed;
};

/** Moves on to the next record, which is valid until the next call. */
CLEW_MUST_USE struct clew_error *clew_perf_records_next(struct clew_perf_records *records);

/** Leaves the input alone. */
void clew_perf_records_cleanup(struct clew_perf_records *records);

#endif
