/* Sampling by perf events: through the BPF program where that loads, and the kernel's own copy elsewhere. */
#ifndef CLEW_RECORD_KERNEL_SAMPLER_H
#define CLEW_RECORD_KERNEL_SAMPLER_H

#include "record/request.h"
#include "record/sampler.h"
#include "support/error.h"

/** @param child A process that has yet to call exec, or 0 to attach to the request's pids. */
CLEW_MUST_USE struct clew_error *clew_kernel_sampler_start(const struct clew_record_request *request,
							   uint32_t child, struct clew_sampler **ret);

#endif
