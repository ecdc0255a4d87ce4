/* The lines that `perf script` prints, with any choice of fields. */
#ifndef CLEW_FORMATS_PERF_SCRIPT_SYNTAX_H
#define CLEW_FORMATS_PERF_SCRIPT_SYNTAX_H

#include "support/strings.h"

/** "COMM PID/TID [CPU] TIME: PERIOD EVENT: ... IP SYMBOL (DSO)". What is absent is zero or empty. */
struct clew_script_header {
	struct clew_string comm, event, frame;
	uint32_t pid, tid;
	double seconds, period;
	bool has_id, has_time;
	bool is_other_record; /**< Not a sample, but what an option such as --show-mmap-events prints. */
	bool is_certain;      /**< It cannot be a line of prose. */
};

/** "IP SYMBOL+OFFSET (DSO)" */
struct clew_script_frame {
	struct clew_string symbol, dso;
	bool in_kernel, is_inlined;
};

/** Cuts off what follows a sample's frames: registers, the instruction, or a line of source code. */
struct clew_string clew_script_without_details(struct clew_string line);
struct clew_script_header clew_parse_script_header(struct clew_string line);
bool clew_parse_script_frame(struct clew_string line, struct clew_script_frame *ret);

#endif
