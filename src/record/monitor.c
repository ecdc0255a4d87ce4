#include "record/monitor.h"

#include <dirent.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "record/recorder.h"
#include "support/text.h"

enum {
	/** Of the pieces that pile up while the viewer is paused. */
	MOST_WAITING_BYTES = 256 << 20,
	FIRST_PIECE_POLL_MS = 20,
	LONGEST_ERROR = 4096,
	FOLDER_DEPTH = 2,
};

static void say_nothing(const char *format CLEW_UNUSED, ...)
{
}

static void ignore_progress(void *context CLEW_UNUSED,
			    const struct clew_record_progress *progress CLEW_UNUSED)
{
}

/** The channel carries the error, if any, and then ends. */
static void tell_end(void *channel, const struct clew_record_progress *progress CLEW_UNUSED,
		     const struct clew_error *error, bool command_runs_on CLEW_UNUSED)
{
	if (error)
		send(*(int *)channel, error->message, strlen(error->message), MSG_NOSIGNAL);
	shutdown(*(int *)channel, SHUT_WR);
}

/** The command's output goes where standard error does, unless that is the terminal. */
static void leave_terminal(void)
{
	CLEW_AUTO(fd) int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (isatty(STDIN_FILENO))
		dup2(nowhere, STDIN_FILENO);
	if (isatty(STDERR_FILENO))
		dup2(nowhere, STDERR_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (setsid() < 0)
		_exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, const struct stat *status CLEW_UNUSED, int kind CLEW_UNUSED,
			struct FTW *place CLEW_UNUSED)
{
	return remove(path);
}

static void remove_folder(const struct clew_monitor *monitor)
{
	nftw(monitor->folder, remove_entry, FOLDER_DEPTH, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void record_for_parent(struct clew_record_request request,
					const struct clew_monitor *monitor, int channel)
{
	leave_terminal();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	request.output = monitor->arrivals;
	request.continuous = (struct clew_continuous){ (uint64_t)CLEW_MONITOR_PIECE_MS * CLEW_NS_PER_MS,
						       MOST_WAITING_BYTES, .say = say_nothing };
	struct clew_record_observer observer = { ignore_progress, tell_end, .context = &channel };
	int wait_status;
	struct clew_error *error = clew_record(&request, observer, &wait_status);
	if (error)
		tell_end(&channel, NULL, error, false);
	char never;
	recv(channel, &never, 1, 0);
	remove_folder(monitor);
	kill(0, SIGHUP); // What the command has left behind has no terminal to be stopped from.
	_exit(EXIT_SUCCESS);
}

static struct clew_error *start_recorder(struct clew_record_request request, struct clew_monitor *monitor)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return clew_error_os(errno, "starting the recorder");
	CLEW_AUTO(fd) int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return clew_error_os(errno, "starting the recorder");
	if (!pid) {
		close(ours);
		record_for_parent(request, monitor, theirs);
	}
	monitor->recorder = pid;
	monitor->channel = clew_take_fd(&ours);
	return NULL;
}

struct clew_error *clew_monitor_start(struct clew_record_request request, uint64_t window_ns,
				      struct clew_monitor *ret)
{
	const char *parent = getenv("TMPDIR");
	parent = parent && *parent ? parent : P_tmpdir;
	CLEW_AUTO(free) char *folder = clew_format("%s/stackclew-top-XXXXXX", parent);
	if (!mkdtemp(folder))
		return clew_error_os(errno, "creating a folder in %s", parent);
	ret->arrivals = clew_format("%s/arrivals", folder);
	ret->folder = CLEW_TAKE(folder);
	ret->most_pieces = (size_t)((window_ns / CLEW_NS_PER_MS - 1) / CLEW_MONITOR_PIECE_MS + 1);
	CLEW_TRY(start_recorder(request, ret));
	for (bool has_piece = false; !has_piece;) {
		if (ret->has_ended)
			return clew_error_new("the recorder ended before it had recorded anything");
		poll(&(struct pollfd){ ret->channel, POLLIN, 0 }, 1, FIRST_PIECE_POLL_MS);
		CLEW_TRY(clew_monitor_update(ret, &has_piece));
	}
	return NULL;
}

static int is_piece(const struct dirent *entry)
{
	return clew_ends_with(entry->d_name, ".nettrace");
}

/** Moves all but the newest @p spared to the folder @p to, or deletes them. Returns how many there were. */
static size_t move_oldest(const char *from, size_t spared, const char *to)
{
	CLEW_AUTO(free) struct dirent **entries = NULL;
	int found = scandir(from, &entries, is_piece, versionsort);
	size_t count = (size_t)CLEW_MAX(found, 0);
	for (size_t i = 0; i < count; i++) {
		CLEW_AUTO(free) struct dirent *entry = entries[i];
		CLEW_AUTO(free) char *path = clew_format("%s/%s", from, entry->d_name);
		CLEW_AUTO(free) char *new_path = to ? clew_format("%s/%s", to, entry->d_name) : NULL;
		if (i + spared < count)
			(void)(to ? rename(path, new_path) : unlink(path));
	}
	return count;
}

struct clew_error *clew_monitor_update(struct clew_monitor *monitor, bool *has_changed)
{
	char message[LONGEST_ERROR];
	ssize_t length = recv(monitor->channel, message, sizeof(message), MSG_DONTWAIT);
	if (length > 0)
		return clew_error_new("%.*s", (int)length, message);
	monitor->has_ended = length == 0;
	size_t unfinished = monitor->has_ended ? 0 : 1;
	*has_changed = move_oldest(monitor->arrivals, unfinished, monitor->folder) > unfinished;
	move_oldest(monitor->folder, monitor->most_pieces, NULL);
	return NULL;
}

void clew_monitor_cleanup(struct clew_monitor *monitor)
{
	if (monitor->recorder) {
		kill(monitor->recorder, SIGTERM);
		close(monitor->channel);
		waitpid(monitor->recorder, NULL, 0);
	}
	if (monitor->folder)
		remove_folder(monitor);
	free(monitor->arrivals);
	free(monitor->folder);
}
