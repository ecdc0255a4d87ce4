#ifndef CLEW_RECORD_REFUSAL_H
#define CLEW_RECORD_REFUSAL_H

#include "record/request.h"
#include "support/error.h"

/**
 * Says why perf_event_open gave @p os_code, and what mends it.
 * @param pid The process that was to be attached to, or 0.
 */
CLEW_MUST_USE struct clew_error *clew_explain_refusal(int os_code, const struct clew_record_request *request,
						      uint32_t pid);

/** Fails if /proc is missing, or would tell of other processes under the same ids. */
CLEW_MUST_USE struct clew_error *clew_check_proc(void);

/** Fails unless some descriptors are left: with no binary opened, every stack would break. */
CLEW_MUST_USE struct clew_error *clew_check_spare_descriptors(const struct clew_record_request *request);

#endif
