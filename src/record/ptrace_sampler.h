/* Sampling without perf events: the command's running threads are stopped for a moment through ptrace. */
#ifndef CLEW_RECORD_PTRACE_SAMPLER_H
#define CLEW_RECORD_PTRACE_SAMPLER_H

#include "record/request.h"
#include "record/sampler.h"
#include "support/error.h"

/**
 * Call it before any thread starts, and drain it whenever SIGCHLD arrives. It adopts
 * the command's orphans. A wait for the command can report a ptrace stop.
 * @param child Has yet to call exec.
 */
CLEW_MUST_USE struct clew_error *clew_ptrace_sampler_start(const struct clew_record_request *request,
							   uint32_t child, struct clew_sampler **ret);

#endif
