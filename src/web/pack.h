/*
 * How a profile travels inside the page. Only the build that wrote the bytes reads them, so the form
 * has no version.
 */
#ifndef CLEW_WEB_PACK_H
#define CLEW_WEB_PACK_H

#include "base/reader.h"
#include "profile/profile.h"
#include "support/buffer.h"

/** For clew_read_string(). */
static inline void clew_pack_text(clew_buffer *out, const char *text)
{
	clew_put(out, text, strlen(text) + 1);
}

/**
 * Appends what the views need: whatever no sample refers to stays behind, and so do files, lines and
 * addresses without @p keeps_lines. Times are rounded to nanoseconds; weights are exact.
 */
void clew_pack_profile(clew_buffer *out, const struct clew_profile *profile, bool keeps_lines);

double clew_unpack_double(struct clew_reader *in);

/** The result is for reading only. It is incomplete if @p in has failed. */
struct clew_profile *clew_unpack_profile(struct clew_reader *in);

#endif
