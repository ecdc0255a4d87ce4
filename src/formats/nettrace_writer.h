/* Writes a profile as a version 6 .nettrace, at once or while it grows. docs/nettrace.md has the layout. */
#ifndef CLEW_FORMATS_NETTRACE_WRITER_H
#define CLEW_FORMATS_NETTRACE_WRITER_H

#include "io/output.h"
#include "profile/profile.h"

struct clew_nettrace_writer;

/** Both arguments must outlive the writer. Nothing is written before the first flush. */
struct clew_nettrace_writer *clew_nettrace_writer_create(const struct clew_profile *profile,
							 struct clew_output *output);

/**
 * Writes the samples now in the profile, all that they need and is not yet written, and the provenance,
 * and flushes the output. Drop the samples before the next flush or the finish. Between flushes, names of
 * threads and processes may change, and an unnamed frame of generated code may get its function.
 */
CLEW_MUST_USE struct clew_error *clew_nettrace_writer_flush(struct clew_nettrace_writer *writer);

/** Lets readers forget the stacks so far. Call it after a flush, then clew_profile_drop_stacks(). */
void clew_nettrace_writer_forget_stacks(struct clew_nettrace_writer *writer);

/** A last flush, and the end of the trace. The caller then finishes the output. */
CLEW_MUST_USE struct clew_error *clew_nettrace_writer_finish(struct clew_nettrace_writer *writer);

void clew_nettrace_writer_destroy(struct clew_nettrace_writer *writer);
CLEW_DEFINE_CLEANUP(nettrace_writer)

#endif
