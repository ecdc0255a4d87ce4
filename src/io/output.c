#include "io/output.h"

#define ZLIB_CONST
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "io/descriptor.h"
#include "support/text.h"

enum {
	CHUNK_SIZE = 1 << 16,
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	GZIP_MEMORY_LEVEL = 8,
};

enum step {
	STEP_MORE,
	STEP_FLUSH,
	STEP_END,
};

struct clew_output {
	int fd;
	int os_code; /**< The first failure. */
	char *name;
	char *destination; /**< Of a file that appears at the end, or NULL. */
	char *temporary;   /**< Its name until then, or NULL while it has none. */
	uint64_t size;
	clew_buffer pending;
	ZSTD_CCtx *zstd;
	z_stream *gzip;
};

static void write_fully(struct clew_output *output, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size && !output->os_code;) {
		ssize_t count = write(output->fd, (const char *)bytes + done, size - done);
		if (count < 0) {
			output->os_code = errno == EINTR ? 0 : errno;
			continue;
		}
		done += (size_t)count;
		output->size += (size_t)count;
	}
}

static void write_zstd(struct clew_output *output, const void *bytes, size_t size, enum step step)
{
	static const ZSTD_EndDirective directives[] = { ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end };
	char chunk[CHUNK_SIZE];
	ZSTD_inBuffer in = { bytes, size, 0 };
	size_t held;
	do {
		ZSTD_outBuffer out = { chunk, sizeof(chunk), 0 };
		held = ZSTD_compressStream2(output->zstd, &out, &in, directives[step]);
		if (ZSTD_isError(held))
			clew_out_of_memory();
		write_fully(output, chunk, out.pos);
	} while (in.pos < in.size || (held && step != STEP_MORE));
}

static void write_gzip(struct clew_output *output, const void *bytes, size_t size, enum step step)
{
	static const int modes[] = { Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH };
	uint8_t chunk[CHUNK_SIZE];
	z_stream *stream = output->gzip;
	stream->next_in = bytes;
	do {
		uInt more = (uInt)CLEW_MIN(size, (size_t)CHUNK_SIZE - stream->avail_in);
		size -= more;
		stream->avail_in += more;
		stream->next_out = chunk;
		stream->avail_out = sizeof(chunk);
		deflate(stream, size ? Z_NO_FLUSH : modes[step]);
		write_fully(output, chunk, sizeof(chunk) - stream->avail_out);
	} while (size || !stream->avail_out);
}

static void encode(struct clew_output *output, const void *bytes, size_t size, enum step step)
{
	if (output->zstd)
		write_zstd(output, bytes, size, step);
	else if (output->gzip)
		write_gzip(output, bytes, size, step);
	else
		write_fully(output, bytes, size);
}

static void encode_pending(struct clew_output *output, enum step step)
{
	encode(output, output->pending.items, output->pending.count, step);
	output->pending.count = 0;
}

static struct clew_error *failure(const struct clew_output *output)
{
	return output->os_code ? clew_error_os(output->os_code, "writing %s", output->name) : NULL;
}

static struct clew_output *new_output(int fd, const char *name, unsigned flags)
{
	struct clew_output *output = CLEW_NEW(struct clew_output);
	output->fd = fd;
	output->name = clew_copy_text(name);
	if (clew_ends_with(name, ".zst")) {
		if (!(output->zstd = ZSTD_createCCtx()))
			clew_out_of_memory();
		ZSTD_CCtx_setParameter(output->zstd, ZSTD_c_checksumFlag, 1);
	} else if (clew_ends_with(name, ".gz") || flags & CLEW_OUTPUT_GZIP) {
		output->gzip = CLEW_NEW(z_stream);
		if (deflateInit2(output->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
				 Z_DEFAULT_STRATEGY) != Z_OK)
			clew_out_of_memory();
	}
	return output;
}

struct clew_output *clew_output_from_fd(int fd, const char *path)
{
	return new_output(fd, path ? path : "standard output", 0);
}

static char *beside_destination(const struct clew_output *output, const char *name)
{
	return clew_format("%.*s%s", (int)(clew_base_name(output->destination) - output->destination),
			   output->destination, name);
}

/** Makes an empty file whose name is then ours. */
static int reserve_name(struct clew_output *output)
{
	CLEW_AUTO(free) char *temporary = beside_destination(output, ".stackclew-XXXXXX");
	int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd >= 0)
		output->temporary = CLEW_TAKE(temporary);
	return fd;
}

static char *link_of(int fd)
{
	return clew_format("/proc/self/fd/%d", fd);
}

/** A file without a name leaves nothing behind if the process is killed. Not every file system has those. */
static int open_temporary(struct clew_output *output, const char *path)
{
	// A symbolic link keeps pointing at the file.
	char *resolved = realpath(path, NULL);
	output->destination = resolved ? resolved : clew_copy_text(path);
	CLEW_AUTO(free) char *folder = beside_destination(output, ".");
	CLEW_AUTO(fd) int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
	CLEW_AUTO(free) char *link = link_of(fd);
	return access(link, F_OK) == 0 ? clew_take_fd(&fd) : reserve_name(output);
}

/** A link cannot replace a file, so the destination is not linked at once. */
static bool give_temporary_name(struct clew_output *output)
{
	CLEW_AUTO(fd) int reserved = reserve_name(output);
	CLEW_AUTO(free) char *link = link_of(output->fd);
	return reserved >= 0 && unlink(output->temporary) == 0 &&
	       linkat(AT_FDCWD, link, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0;
}

/** Or -1. Replacing the file behind such a name would lose what the shell's >> was to keep. */
static int descriptor_named(const char *path)
{
	if (strcmp(path, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	if (strcmp(path, "/dev/stderr") == 0)
		return STDERR_FILENO;
	int fd = -1;
	char more;
	bool is_named = sscanf(path, "/dev/fd/%9d%c", &fd, &more) == 1 ||
			sscanf(path, "/proc/self/fd/%9d%c", &fd, &more) == 1;
	return is_named ? fd : -1;
}

struct clew_error *clew_output_create(const char *path, unsigned flags, struct clew_output **ret)
{
	bool is_standard = !path || strcmp(path, "-") == 0;
	int inherited = is_standard ? STDOUT_FILENO : descriptor_named(path);
	CLEW_AUTO(output)
	struct clew_output *output = new_output(-1, is_standard ? "standard output" : path, flags);
	struct stat status;
	if (inherited >= 0)
		output->fd = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
	else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		output->fd = open_temporary(output, path);
	if (output->fd < 0)
		return clew_error_os(errno, "creating %s", output->name);
	*ret = CLEW_TAKE(output);
	return NULL;
}

clew_buffer *clew_output_buffer(struct clew_output *output)
{
	return &output->pending;
}

void clew_output_drain(struct clew_output *output)
{
	if (output->pending.count >= CHUNK_SIZE)
		encode_pending(output, STEP_MORE);
}

struct clew_error *clew_output_write(struct clew_output *output, const void *bytes, size_t size)
{
	if (size < CHUNK_SIZE) {
		clew_put(&output->pending, bytes, size);
		clew_output_drain(output);
	} else {
		encode_pending(output, STEP_MORE);
		encode(output, bytes, size, STEP_MORE);
	}
	return failure(output);
}

struct clew_error *clew_output_flush(struct clew_output *output)
{
	encode_pending(output, STEP_FLUSH);
	return failure(output);
}

struct clew_error *clew_output_finish(struct clew_output *output)
{
	encode_pending(output, STEP_END);
	if (output->destination && !output->temporary && !output->os_code && !give_temporary_name(output))
		output->os_code = errno;
	if (close(output->fd) && !output->os_code)
		output->os_code = errno;
	output->fd = -1;
	if (output->os_code || !output->temporary)
		return failure(output);
	if (rename(output->temporary, output->destination))
		return clew_error_os(errno, "creating %s", output->name);
	free(CLEW_TAKE(output->temporary));
	return NULL;
}

uint64_t clew_output_size(const struct clew_output *output)
{
	return output->size;
}

void clew_output_destroy(struct clew_output *output)
{
	if (!output)
		return;
	if (output->fd >= 0)
		close(output->fd);
	if (output->temporary)
		unlink(output->temporary);
	if (output->gzip)
		deflateEnd(output->gzip);
	free(output->gzip);
	ZSTD_freeCCtx(output->zstd);
	CLEW_RELEASE(&output->pending);
	free(output->temporary);
	free(output->destination);
	free(output->name);
	free(output);
}
