/*
 * How a profile travels inside the page. Only the build that wrote the bytes reads them, so the form
 * has no version.
 */
#ifndef CLEW_WEB_PACK_H
#define CLEW_WEB_PACK_H

#include "base/reader.h"
#include "profile/profile.h"
#include "support/buffer.h"

/**
 * Appends what the views need: code addresses and whatever no sample refers to stay behind, and so do
 * files and lines without @p keeps_lines. Times are rounded to nanoseconds; weights are exact.
 */
void clew_pack_profile(clew_buffer *out, const struct clew_profile *profile, bool keeps_lines);

/** The result is for reading only. It is incomplete if @p in has failed. */
struct clew_profile *clew_unpack_profile(struct clew_reader *in);

#endif
