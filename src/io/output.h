/* A file being written, compressed on the way if that is asked for or its name ends in .zst or .gz. */
#ifndef CLEW_IO_OUTPUT_H
#define CLEW_IO_OUTPUT_H

#include "support/buffer.h"
#include "support/error.h"

struct clew_output;

enum {
	/** Use gzip unless the name asks for zstd. */
	CLEW_OUTPUT_GZIP = 1,
};

/**
 * Starts a file of mode 0600, or standard output for "-" or NULL. @p path appears, whole,
 * at clew_output_finish(), and an earlier file of that name is untouched until then.
 */
CLEW_MUST_USE struct clew_error *clew_output_create(const char *path, unsigned flags,
						    struct clew_output **ret);
/**
 * Streams to @p fd and takes it over, so that what is flushed survives whatever ends the writer.
 * @p path chooses the compression and appears in messages.
 */
struct clew_output *clew_output_from_fd(int fd, const char *path);

/** After a failure, every later call on this output fails in the same way. */
CLEW_MUST_USE struct clew_error *clew_output_write(struct clew_output *output, const void *bytes,
						   size_t size);
/** Afterwards all bytes so far are in the file, and can be decompressed. */
CLEW_MUST_USE struct clew_error *clew_output_flush(struct clew_output *output);
CLEW_MUST_USE struct clew_error *clew_output_finish(struct clew_output *output);
/** Without a finish before it, a file that is not streamed leaves no trace. */
void clew_output_destroy(struct clew_output *output);
CLEW_DEFINE_CLEANUP(output)

/**
 * The bytes that wait to be written, for writers of many small pieces. Append to it, and call
 * clew_output_drain() after each record. The next call that returns an error reports any failure.
 */
clew_buffer *clew_output_buffer(struct clew_output *output);
void clew_output_drain(struct clew_output *output);

/** How many bytes have reached the file. */
uint64_t clew_output_size(const struct clew_output *output);

#endif
