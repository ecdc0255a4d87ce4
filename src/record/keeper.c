#include "record/keeper.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "io/descriptor.h"
#include "support/table.h"

static const char seal_attribute[] = "user.stackclew.kept";
static const char addressee_attribute[] = "user.stackclew.unsent";

struct piece {
	char *name;
	uint64_t size, seal;
	bool waits;
};

struct clew_keeper {
	const struct clew_continuous *options;
	char *folder;
	int folder_fd;
	uint64_t addressee; /**< 0 if nothing is pushed. */
	char *present_name;
	int present_fd;
	bool has_told_of_marks;

	pthread_mutex_t lock;		  /**< Guards the rest. */
	CLEW_VECTOR(struct piece) pieces; /**< Oldest first. */
	size_t next_to_send;
	uint64_t total_size;
	struct clew_backlog backlog;
};

/** Fits one file under one name and, once it has ended, only with those contents. */
static uint64_t seal_of(const char *name, const struct stat *status, bool has_ended)
{
	uint64_t facts[] = { clew_hash(name, strlen(name)), status->st_ino, (uint64_t)status->st_size,
			     (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec };
	return clew_hash(facts, has_ended ? sizeof(facts) : 2 * sizeof(*facts));
}

static uint64_t addressee_of(const struct clew_push_options *push)
{
	if (!push->url)
		return 0;
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_text(&text, push->url);
	CLEW_EACH(label, &push->labels)
		clew_put_format(&text, "\n%s=%s", label->key, label->value);
	CLEW_EACH(header, &push->headers)
		clew_put_format(&text, "\n%s", *header);
	return clew_hash(text.items, text.count) | 1;
}

static uint64_t read_mark(int fd, const char *attribute)
{
	uint64_t mark;
	return fgetxattr(fd, attribute, &mark, sizeof(mark)) == sizeof(mark) ? mark : 0;
}

static void write_mark(struct clew_keeper *keeper, int fd, const char *attribute, uint64_t mark)
{
	if (fsetxattr(fd, attribute, &mark, sizeof(mark), 0) == 0 || keeper->has_told_of_marks)
		return;
	keeper->has_told_of_marks = true;
	keeper->options->say(
		"cannot mark the pieces in %s (%s), so a later run will neither delete nor send them",
		keeper->folder, strerror(errno));
}

/** Returns -1 unless it is a regular file. */
static int open_piece(const struct clew_keeper *keeper, const char *name, struct stat *status)
{
	if (fstatat(keeper->folder_fd, name, status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status->st_mode))
		return -1;
	CLEW_AUTO(fd)
	int fd = openat(keeper->folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 || fstat(fd, status) ? -1 : clew_take_fd(&fd);
}

/** Returns -1 if it is gone, or no longer as it was written. */
static int reopen_piece(const struct clew_keeper *keeper, const struct piece *piece)
{
	struct stat status;
	CLEW_AUTO(fd) int fd = open_piece(keeper, piece->name, &status);
	return fd >= 0 && seal_of(piece->name, &status, true) == piece->seal ? clew_take_fd(&fd) : -1;
}

static void add_piece(struct clew_keeper *keeper, const char *name, int fd, const struct stat *status,
		      bool waits)
{
	struct piece piece = { clew_copy_text(name), (uint64_t)status->st_size, seal_of(name, status, true),
			       waits };
	if (read_mark(fd, seal_attribute) != piece.seal)
		write_mark(keeper, fd, seal_attribute, piece.seal);
	pthread_mutex_lock(&keeper->lock);
	CLEW_PUSH(&keeper->pieces, piece);
	keeper->total_size += piece.size;
	keeper->backlog.waiting += waits;
	pthread_mutex_unlock(&keeper->lock);
}

static void adopt_if_marked(struct clew_keeper *keeper, const char *name)
{
	struct stat status;
	CLEW_AUTO(fd) int fd = open_piece(keeper, name, &status);
	uint64_t seal = fd < 0 ? 0 : read_mark(fd, seal_attribute);
	// A recorder that was killed leaves a piece that has not ended.
	if (seal && (seal == seal_of(name, &status, true) || seal == seal_of(name, &status, false)))
		add_piece(keeper, name, fd, &status,
			  keeper->addressee && read_mark(fd, addressee_attribute) == keeper->addressee);
}

static struct clew_error *adopt_earlier_pieces(struct clew_keeper *keeper)
{
	CLEW_AUTO(free) struct dirent **entries = NULL;
	int count = scandirat(keeper->folder_fd, ".", &entries, NULL, versionsort);
	if (count < 0)
		return clew_error_os(errno, "reading %s", keeper->folder);
	for (int i = 0; i < count; i++) {
		adopt_if_marked(keeper, entries[i]->d_name);
		free(entries[i]);
	}
	return NULL;
}

struct clew_error *clew_keeper_open(const char *folder, const struct clew_continuous *options,
				    struct clew_keeper **ret)
{
	CLEW_AUTO(keeper) struct clew_keeper *keeper = CLEW_NEW(struct clew_keeper);
	*keeper = (struct clew_keeper){
		.options = options,
		.folder = clew_copy_text(folder),
		.addressee = addressee_of(&options->push),
		.present_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	keeper->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (keeper->folder_fd < 0)
		return clew_error_os(errno, "reading %s", folder);
	if (flock(keeper->folder_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return clew_error_new(
			"another recorder keeps its pieces in %s; choose another folder with -o", folder);
	CLEW_TRY(adopt_earlier_pieces(keeper));
	*ret = CLEW_TAKE(keeper);
	return NULL;
}

void clew_keeper_destroy(struct clew_keeper *keeper)
{
	if (!keeper)
		return;
	CLEW_EACH(piece, &keeper->pieces)
		free(piece->name);
	CLEW_RELEASE(&keeper->pieces);
	clew_fd_cleanup(&keeper->folder_fd);
	clew_fd_cleanup(&keeper->present_fd);
	free(keeper->present_name);
	free(keeper->folder);
	free(keeper);
}

void clew_keeper_begin_piece(struct clew_keeper *keeper, const char *name)
{
	struct stat status;
	keeper->present_name = clew_copy_text(name);
	keeper->present_fd = open_piece(keeper, name, &status);
	if (keeper->present_fd < 0)
		return;
	write_mark(keeper, keeper->present_fd, seal_attribute, seal_of(name, &status, false));
	if (keeper->addressee)
		write_mark(keeper, keeper->present_fd, addressee_attribute, keeper->addressee);
}

void clew_keeper_end_piece(struct clew_keeper *keeper)
{
	CLEW_AUTO(free) char *name = CLEW_TAKE(keeper->present_name);
	CLEW_AUTO(fd) int fd = clew_take_fd(&keeper->present_fd);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0)
		add_piece(keeper, name, fd, &status, keeper->addressee);
}

static void delete_piece(struct clew_keeper *keeper, struct piece *piece)
{
	CLEW_AUTO(fd) int fd = reopen_piece(keeper, piece);
	if (fd >= 0 && unlinkat(keeper->folder_fd, piece->name, 0))
		keeper->options->say("cannot delete %s/%s: %s", keeper->folder, piece->name, strerror(errno));
	keeper->total_size -= piece->size;
	keeper->backlog.waiting -= piece->waits;
	keeper->backlog.dropped += piece->waits;
	free(piece->name);
}

void clew_keeper_make_room(struct clew_keeper *keeper, uint64_t piece_size)
{
	pthread_mutex_lock(&keeper->lock);
	struct piece *pieces = keeper->pieces.items;
	size_t count = 0;
	while (count < keeper->pieces.count && keeper->total_size + piece_size > keeper->options->most_bytes)
		delete_piece(keeper, &pieces[count++]);
	keeper->pieces.count -= count;
	keeper->next_to_send -= CLEW_MIN(count, keeper->next_to_send);
	if (count)
		memmove(pieces, pieces + count, keeper->pieces.count * sizeof(*pieces));
	pthread_mutex_unlock(&keeper->lock);
}

int clew_keeper_take_unsent(struct clew_keeper *keeper, char **name)
{
	int fd = -1;
	pthread_mutex_lock(&keeper->lock);
	while (fd < 0 && keeper->next_to_send < keeper->pieces.count) {
		struct piece *piece = &keeper->pieces.items[keeper->next_to_send++];
		if (!piece->waits)
			continue;
		piece->waits = false;
		keeper->backlog.waiting--;
		fd = reopen_piece(keeper, piece);
		if (fd < 0)
			keeper->backlog.dropped++;
		else
			*name = clew_copy_text(piece->name);
	}
	pthread_mutex_unlock(&keeper->lock);
	return fd;
}

void clew_keeper_mark_sent(int fd)
{
	fremovexattr(fd, addressee_attribute);
}

struct clew_backlog clew_keeper_backlog(struct clew_keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	struct clew_backlog backlog = keeper->backlog;
	pthread_mutex_unlock(&keeper->lock);
	return backlog;
}
