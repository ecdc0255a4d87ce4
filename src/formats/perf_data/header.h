/* What a perf.data says of its events and machine: around the records in a file, among them in a pipe. */
#ifndef CLEW_FORMATS_PERF_DATA_HEADER_H
#define CLEW_FORMATS_PERF_DATA_HEADER_H

#include "formats/import.h"
#include "trace/perf_records.h"

/** In a recording that is a folder, the file with the header. */
#define CLEW_PERF_FIRST_FILE "data"

/** The records that the perf tool adds to the kernel's. */
enum {
	CLEW_PERF_FIRST_TOOL_RECORD = 64,
	CLEW_PERF_ATTR = 64,
	CLEW_PERF_TRACING_DATA = 66,
	CLEW_PERF_BUILD_ID = 67,
	CLEW_PERF_FINISHED_ROUND = 68,
	CLEW_PERF_AUX_TRACE = 71,
	CLEW_PERF_EVENT_UPDATE = 78,
	CLEW_PERF_FEATURE = 80,
	CLEW_PERF_COMPRESSED = 81,
	CLEW_PERF_COMPRESSED_ALIGNED = 83,
};

struct clew_perf_data_event {
	struct perf_event_attr attr;
	const char *name; /**< "" if the file has none. */
};

/** All zeros is an empty one. */
struct clew_perf_header {
	CLEW_VECTOR(struct clew_perf_data_event) events;
	struct clew_table event_ids; /**< To indexes, plus one. */
	struct clew_strings paths;
	CLEW_VECTOR(struct clew_bytes) build_ids;  /**< By path. */
	const char *architecture, *kernel_release; /**< As uname has them, or NULL. */
	uint32_t cpu_count;
	uint64_t data_end; /**< 0 if the records run to the end of the input. */
	uint64_t file_end; /**< Of the features, which follow them. */
	bool is_cut;
	bool is_folder; /**< More records are in the files beside this one. */
	struct clew_arena arena;
};

/** Also true of a big-endian one. */
bool clew_perf_data_recognise(struct clew_bytes head);
bool clew_perf_is_piped(struct clew_input *input);

/** Leaves the input at the first record. Unless it is piped, it must be a plain file. */
CLEW_MUST_USE struct clew_error *clew_perf_header_read(struct clew_perf_header *header,
						       struct clew_input *input);

/** Takes note of one of the tool's records. */
void clew_perf_header_update(struct clew_perf_header *header, struct clew_bytes record);

/** The index of the event that one of the kernel's records belongs to. There must be an event. */
size_t clew_perf_header_event(const struct clew_perf_header *header, struct clew_bytes record);

/** No bytes if the file has none for that path. */
struct clew_bytes clew_perf_header_build_id(struct clew_perf_header *header, const char *path);

void clew_perf_header_cleanup(struct clew_perf_header *header);

#endif
