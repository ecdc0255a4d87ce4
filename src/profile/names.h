/* The text of frames, the same in every view and export. It is not escaped. */
#ifndef CLEW_PROFILE_NAMES_H
#define CLEW_PROFILE_NAMES_H

#include "profile/profile.h"
#include "support/buffer.h"

/** "malloc", "0x1a2b0" or "?". */
void clew_put_function_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t function);

/** "/usr/lib/libc.so.6!malloc", which is what patterns match. */
void clew_put_full_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t function);

/** The end of a full name that views show: "libc.so.6!malloc". */
const char *clew_short_name(const char *full_name);

/** "Process NAME (PID) Args: ARGUMENTS" */
void clew_put_process_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t process);

/** The weight of each thread's samples in the metric "cpu", if that is time. The caller frees the array. */
double *clew_profile_thread_cpu(const struct clew_profile *profile);

/** "Thread (TID) CPU=Nms" */
void clew_put_thread_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t thread,
			  double cpu_ms);

#endif
