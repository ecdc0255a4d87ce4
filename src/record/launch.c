#include "record/launch.h"

#include <limits.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "io/descriptor.h"
#include "record/sudo.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127
};

char *clew_find_program(const char *name)
{
	if (strchr(name, '/'))
		return clew_copy_text(name);
	const char *variable = getenv("PATH");
	char standard[PATH_MAX] = "";
	confstr(_CS_PATH, standard, sizeof(standard));
	CLEW_AUTO(free) char *folders = clew_copy_text(variable ? variable : standard);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		CLEW_AUTO(free) char *path = clew_format("%s/%s", *folder ? folder : ".", name);
		struct stat file;
		if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0)
			return CLEW_TAKE(path);
	}
	return NULL;
}

static _Noreturn void run_when_released(char *const *command, bool keeps_privileges, int channel)
{
	char go;
	if (read(channel, &go, 1) != 1)
		_exit(STATUS_CANNOT_RUN);
	struct clew_user user;
	if (keeps_privileges || !clew_find_sudo_user(&user) || clew_become_user(user))
		execvp(command[0], command);
	int failure = errno;
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct clew_error *clew_launch_fork(char *const *command, bool keeps_privileges, struct clew_launch *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return clew_error_os(errno, "starting %s", command[0]);
	CLEW_AUTO(fd) int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return clew_error_os(errno, "starting %s", command[0]);
	if (!pid) {
		close(ours);
		run_when_released(command, keeps_privileges, theirs);
	}
	signal(SIGCHLD, SIG_DFL); // If it came ignored, there would be no exit status to wait for.
	*ret = (struct clew_launch){ command[0], pid, .channel = clew_take_fd(&ours) };
	return NULL;
}

static void reap(struct clew_launch *launch)
{
	clew_fd_cleanup(&launch->channel);
	waitpid(launch->pid, &launch->wait_status, 0);
	launch->pid = 0;
}

static struct clew_error *explain_failure(const char *name, int failure)
{
	struct stat status;
	bool is_here = stat(name, &status) == 0;
	if (is_here && S_ISDIR(status.st_mode))
		return clew_error_new("cannot run %s: it is a folder", name);
	if (failure == ENOENT && is_here && !strchr(name, '/'))
		return clew_error_new("cannot run %s: it is not on the PATH; write ./%s", name, name);
	if (failure == ENOENT && is_here)
		return clew_error_new("cannot run %s: its interpreter or its loader is missing", name);
	if (failure == ENOENT && strchr(name, ' '))
		return clew_error_new("cannot run '%s': leave out the quotes, or write sh -c '%s'", name,
				      name);
	if (failure == EACCES && is_here && S_ISREG(status.st_mode) && !(status.st_mode & S_IXUSR))
		return clew_error_new("cannot run %s: it is not executable; chmod +x mends that", name);
	return clew_error_os(failure, "cannot run %s", name);
}

struct clew_error *clew_launch_release(struct clew_launch *launch)
{
	int failure = 0;
	send(launch->channel, "", 1, MSG_NOSIGNAL);
	if (read(launch->channel, &failure, sizeof(failure)) <= 0) {
		clew_fd_cleanup(&launch->channel);
		return NULL;
	}
	reap(launch);
	return explain_failure(launch->name, failure);
}

bool clew_launch_has_ended(struct clew_launch *launch)
{
	// Any wait reports a ptrace stop too, which is the sampler's to deal with.
	siginfo_t info = { 0 };
	if (launch->pid && (waitid(P_PID, (id_t)launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) ||
			    (info.si_pid && info.si_code != CLD_TRAPPED)))
		reap(launch);
	return !launch->pid;
}

void clew_launch_cleanup(struct clew_launch *launch)
{
	if (launch->pid && launch->channel >= 0) {
		reap(launch);
		launch->wait_status = 0;
	}
}
