#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/decoder.h"
#include "io/descriptor.h"

enum {
	WINDOW_SIZE = 96 << 10, /**< It grows only for a larger piece. */
	LEAST_ROOM = 16 << 10,
	MOST_ENCODINGS = 3,
	HOLE_SIZE = 1 << 14,
};

static const char utf8_mark[] = "\xef\xbb\xbf";

static void fill_from_file(struct clew_input *input)
{
	ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, input->window.items + input->window.count,
						input->window.capacity - input->window.count));
	if (count < 0)
		input->error = clew_error_new("%s", strerror(errno));
	else
		input->window.count += (size_t)count;
	input->has_ended = count <= 0;
}

void clew_input_fail(struct clew_input *input, struct clew_error *error)
{
	if (input->error)
		clew_error_destroy(error);
	else
		input->error = error;
	input->window.count = input->next;
	input->has_ended = true;
}

static void refuse_piece(struct clew_input *input, uint64_t offset)
{
	clew_input_fail(input,
			clew_error_new("near offset %ju, one line, value or record is longer than %d MiB; "
				       "the file is damaged, or is not a profile",
				       (uintmax_t)offset, CLEW_LARGEST_PIECE >> 20));
}

struct clew_bytes clew_input_peek(struct clew_input *input, size_t size)
{
	// The window grows with the bytes that arrive, never with a size that a damaged file claims.
	while (input->window.count - input->next < size && !input->has_ended) {
		if (input->window.count - input->next > CLEW_LARGEST_PIECE) {
			refuse_piece(input, input->offset);
			break;
		}
		if (input->next) {
			input->window.count -= input->next;
			memmove(input->window.items, input->window.items + input->next, input->window.count);
			input->next = 0;
		}
		CLEW_RESERVE(&input->window, LEAST_ROOM);
		if (input->decoder)
			clew_decoder_fill(input->decoder, input);
		else
			fill_from_file(input);
	}
	return (struct clew_bytes){ input->window.items + input->next, input->window.count - input->next };
}

struct clew_bytes clew_input_peek_part(struct clew_input *input, size_t *unfinished)
{
	if (*unfinished > CLEW_LARGEST_PIECE)
		refuse_piece(input, input->offset - *unfinished);
	size_t wanted = CLEW_MAX(*unfinished, WINDOW_SIZE);
	struct clew_bytes bytes = clew_input_peek(input, CLEW_MAX(*unfinished, 1));
	bytes.size = CLEW_MIN(bytes.size, wanted);
	*unfinished += bytes.size;
	return bytes;
}

static struct clew_input *new_input(int fd, struct clew_decoder *decoder)
{
	struct clew_input *input = CLEW_NEW(struct clew_input);
	input->fd = fd;
	input->decoder = decoder;
	CLEW_RESERVE(&input->window, WINDOW_SIZE);
	return input;
}

struct clew_error *clew_input_open(const char *path, struct clew_input **ret)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
				   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return clew_error_new("%s", strerror(errno));
	struct clew_input *input = new_input(fd, NULL);
	struct clew_decoder *decoder;
	for (int i = 0; i < MOST_ENCODINGS && (decoder = clew_decoder_create(input)); i++)
		input = new_input(-1, decoder);
	if (clew_bytes_start_with(clew_input_peek(input, strlen(utf8_mark)), utf8_mark))
		clew_input_skip(input, strlen(utf8_mark));
	*ret = input;
	return NULL;
}

void clew_input_discard(struct clew_input *input, uint64_t size)
{
	for (size_t taken = 1; size && taken; size -= taken)
		taken = clew_input_take(input, (size_t)CLEW_MIN(size, LEAST_ROOM)).size;
}

/** /tmp is often in memory, and these copies are large. */
static const char *temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");
	return chosen ? chosen : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : P_tmpdir;
}

/** Leaves holes for zeros, which are most of a core dump. On failure, errno says why. */
static bool copy_rest(struct clew_input *input, int fd)
{
	static const uint8_t zeros[HOLE_SIZE];
	off_t size = 0;
	for (struct clew_bytes bytes; (bytes = clew_input_take(input, HOLE_SIZE)).size;
	     size += (off_t)bytes.size) {
		errno = ENOSPC; // For a short write.
		if (memcmp(bytes.data, zeros, bytes.size) != 0 &&
		    pwrite(fd, bytes.data, bytes.size, size) != (ssize_t)bytes.size)
			return false;
	}
	return ftruncate(fd, size) == 0;
}

struct clew_error *clew_input_make_seekable(struct clew_input *input)
{
	struct stat status;
	if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode))
		return NULL;
	const char *folder = temporary_folder();
	CLEW_AUTO(free) char *path = clew_format("%s/stackclew-XXXXXX", folder);
	CLEW_AUTO(fd) int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0 || unlink(path) || !copy_rest(input, fd))
		return clew_error_os(errno, "making a temporary copy in %s", folder);

	clew_fd_cleanup(&input->fd);
	clew_decoder_destroy(CLEW_TAKE(input->decoder));
	input->fd = clew_take_fd(&fd);
	input->offset = input->next = input->window.count = 0;
	input->has_ended = input->error;
	return NULL;
}

void clew_input_destroy(struct clew_input *input)
{
	if (!input)
		return;
	clew_fd_cleanup(&input->fd);
	clew_decoder_destroy(input->decoder);
	clew_error_destroy(input->error);
	CLEW_RELEASE(&input->window);
	free(input);
}
