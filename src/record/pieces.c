#include "record/pieces.h"

#include <fnmatch.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "record/pusher.h"
#include "record/sampler.h"
#include "record/sudo.h"
#include "support/text.h"

enum {
	/** The sender holds a whole piece in memory. */
	LARGEST_PUSHED_PIECE = 16 << 20,
	/** Pieces that fit the bound: one being written, and some for the sender to catch up on. */
	FEWEST_KEPT_PIECES = 4,
};

static const char default_folder[] = "pieces";
static const char default_name[] = "trace.nettrace";

struct clew_pieces {
	char *folder, *name;
	bool has_made_folder;
	uint64_t full_size;
	struct clew_keeper *keeper; /**< NULL if nothing is deleted. */
	struct clew_pusher *pusher; /**< NULL if nothing is sent. */
	struct clew_piece_counts counts;
};

static void choose_names(struct clew_pieces *pieces, const char *wanted)
{
	struct stat status;
	bool names_file = fnmatch("*.nettrace?(.zst|.gz)", wanted, FNM_EXTMATCH) == 0 &&
			  (stat(wanted, &status) || !S_ISDIR(status.st_mode));
	CLEW_AUTO(free) char *path = clew_copy_text(wanted);
	for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
		path[end - 1] = '\0';
	pieces->name = clew_copy_text(names_file ? clew_base_name(wanted) : default_name);
	pieces->folder = clew_copy_text(names_file ? dirname(path) : path);
}

static struct clew_error *make_folder(struct clew_pieces *pieces)
{
	pieces->has_made_folder = mkdir(pieces->folder, S_IRWXU) == 0;
	if (!pieces->has_made_folder && errno != EEXIST)
		return clew_error_new("cannot create the folder %s: %s; choose another place with -o",
				      pieces->folder, strerror(errno));
	CLEW_AUTO(fd)
	int fd = open(pieces->folder,
		      O_RDONLY | O_DIRECTORY | O_CLOEXEC | (pieces->has_made_folder ? O_NOFOLLOW : 0));
	if (fd < 0)
		return clew_error_new("cannot put pieces in %s: %s; name a folder with -o", pieces->folder,
				      strerror(errno));
	return pieces->has_made_folder ? clew_give_to_sudo_user(fd, pieces->folder) : NULL;
}

struct clew_error *clew_pieces_open(const char *wanted, const struct clew_continuous *options,
				    struct clew_pieces **ret)
{
	CLEW_AUTO(pieces) struct clew_pieces *pieces = CLEW_NEW(struct clew_pieces);
	choose_names(pieces, wanted ? wanted : default_folder);
	pieces->full_size = options->most_bytes ? options->most_bytes / FEWEST_KEPT_PIECES : UINT64_MAX;
	if (options->push.url) {
		pieces->full_size = CLEW_MIN(pieces->full_size, LARGEST_PUSHED_PIECE);
		CLEW_TRY(clew_pusher_create(options, &pieces->pusher));
	}
	CLEW_TRY(make_folder(pieces));
	if (options->most_bytes)
		CLEW_TRY(clew_keeper_open(pieces->folder, options, &pieces->keeper));
	*ret = CLEW_TAKE(pieces);
	return NULL;
}

void clew_pieces_destroy(struct clew_pieces *pieces)
{
	if (!pieces)
		return;
	clew_pusher_destroy(pieces->pusher);
	clew_keeper_destroy(pieces->keeper);
	if (pieces->has_made_folder)
		rmdir(pieces->folder);
	free(pieces->folder);
	free(pieces->name);
	free(pieces);
}

const char *clew_pieces_folder(const struct clew_pieces *pieces)
{
	return pieces->folder;
}

/** "FOLDER/trace-20270102T103000.123Z.nettrace" */
static char *path_at(const struct clew_pieces *pieces, uint64_t unix_ms)
{
	struct tm parts;
	char moment[sizeof("20270102T103000")];
	strftime(moment, sizeof(moment), "%Y%m%dT%H%M%S",
		 gmtime_r(&(time_t){ (time_t)(unix_ms / CLEW_MS_PER_SECOND) }, &parts));
	const char *extension = strstr(pieces->name, ".nettrace");
	return clew_format("%s/%.*s-%s.%03uZ%s", pieces->folder, (int)(extension - pieces->name),
			   pieces->name, moment, (unsigned)(unix_ms % CLEW_MS_PER_SECOND), extension);
}

int clew_pieces_create(struct clew_pieces *pieces, char **path)
{
	for (uint64_t unix_ms = clew_clock_ns(CLOCK_REALTIME) / CLEW_NS_PER_MS;; unix_ms++) {
		free(*path);
		*path = path_at(pieces, unix_ms);
		int fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
		if (fd >= 0 && pieces->keeper)
			clew_keeper_begin_piece(pieces->keeper, clew_base_name(*path));
		if (fd >= 0 || errno != EEXIST)
			return fd;
	}
}

void clew_pieces_start(struct clew_pieces *pieces)
{
	if (pieces->pusher)
		clew_pusher_start(pieces->pusher, pieces->keeper);
}

bool clew_pieces_grow(struct clew_pieces *pieces, uint64_t size)
{
	if (pieces->keeper)
		clew_keeper_make_room(pieces->keeper, size);
	return size > pieces->full_size;
}

void clew_pieces_end(struct clew_pieces *pieces, uint64_t size)
{
	pieces->counts.written++;
	pieces->counts.size += size;
	clew_pieces_grow(pieces, size);
	if (pieces->keeper)
		clew_keeper_end_piece(pieces->keeper);
	if (pieces->pusher)
		clew_pusher_wake(pieces->pusher);
}

struct clew_piece_counts clew_pieces_finish(struct clew_pieces *pieces)
{
	if (pieces->pusher)
		pieces->counts.pushed = clew_pusher_finish(pieces->pusher);
	return pieces->counts;
}
