#ifndef CLEW_TRACE_MAPPING_H
#define CLEW_TRACE_MAPPING_H

#include "base/macros.h"

/** An executable mapping, as the kernel tells of it. */
struct clew_mapping {
	uint32_t pid;
	uint64_t start, size, file_offset;
	const char *path;
	const char *spare_path;	    /**< NULL, or where this process may find a copy of the file. */
	struct clew_bytes image;    /**< The file, or bare code, if the caller has it. Outlives the trace. */
	struct clew_bytes build_id; /**< Empty if the kernel gave none. */
	uint64_t device, inode, generation; /**< Zeros if unknown. */
};

#endif
