/* What the user asked to have recorded, and how. */
#ifndef CLEW_RECORD_REQUEST_H
#define CLEW_RECORD_REQUEST_H

#include "symbols/symbols.h"

enum clew_sampler_choice {
	CLEW_SAMPLER_BEST,
	CLEW_SAMPLER_BPF,
	CLEW_SAMPLER_PERF,
};

struct clew_record_request {
	char **command; /**< Ends with NULL. Either this is set, or there are pids. */
	clew_u32_vector pids;
	const char *output; /**< NULL for a new file in the present folder. */
	unsigned frequency;
	double duration_s; /**< 0 for no limit. */
	enum clew_sampler_choice sampler;
	bool counts_cycles;
	bool keeps_arguments;
	bool keeps_privileges; /**< Under sudo, the command runs as root. */
	bool avoids_cgroup;
	bool avoids_jit_flags;
	struct clew_symbol_search search;
};

#endif
