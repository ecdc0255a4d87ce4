/* What the user asked to have recorded, and how. */
#ifndef CLEW_RECORD_REQUEST_H
#define CLEW_RECORD_REQUEST_H

#include <time.h>

#include "record/continuous.h"
#include "record/events/trigger.h"
#include "symbols/symbols.h"

enum clew_sampler_choice {
	CLEW_SAMPLER_BEST,
	CLEW_SAMPLER_BPF,
	CLEW_SAMPLER_PERF,
	CLEW_SAMPLER_PTRACE,
};

struct clew_record_request {
	char **command; /**< Ends with NULL. */
	clew_u32_vector pids;
	const char *cgroup; /**< With it, or the whole machine, a command only says how long to record. */
	bool wants_whole_machine;
	clew_u32_vector cpus; /**< Empty for all. */
	bool omits_cpu, wants_off_cpu;
	clew_triggers triggers;
	size_t ring_size;   /**< The least for each CPU, in bytes. */
	const char *output; /**< NULL for a new file in the present folder. */
	struct clew_continuous continuous;
	unsigned frequency;
	bool has_chosen_frequency;
	uint64_t duration_ns; /**< 0 for no limit. */
	size_t most_memory;   /**< The recorder's resident bytes at which it stops, or 0. */
	clockid_t clock;      /**< That of the file's timestamps. */
	enum clew_sampler_choice sampler;
	bool counts_cycles;
	bool keeps_arguments;
	bool keeps_privileges; /**< Under sudo, the command runs as root. */
	bool gives_up_streams; /**< Standard input and output are the command's alone. */
	bool avoids_cgroup;
	bool avoids_jit_flags;
	unsigned dotnet_timeout_s;
	struct clew_symbol_search search;
};

/** Whether it covers processes that are neither named nor the children of those. */
static inline bool clew_request_has_strangers(const struct clew_record_request *request)
{
	return request->wants_whole_machine || request->cgroup;
}

/** Whether it covers processes that are running already. */
static inline bool clew_request_attaches(const struct clew_record_request *request)
{
	return request->pids.count || clew_request_has_strangers(request);
}

/** Whether it asks for samples of running threads alone, in a command or in named processes. */
static inline bool clew_request_is_plain(const struct clew_record_request *request)
{
	return !clew_request_has_strangers(request) && !request->wants_off_cpu && !request->triggers.count &&
	       !request->cpus.count;
}

#endif
