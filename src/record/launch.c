#include "record/launch.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "io/descriptor.h"
#include "record/sudo.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127
};

static _Noreturn void run_when_released(const struct clew_record_request *request, int channel)
{
	char go;
	if (read(channel, &go, 1) != 1)
		_exit(STATUS_CANNOT_RUN);
	struct clew_user user;
	if (request->keeps_privileges || !clew_find_sudo_user(&user) || clew_become_user(user))
		execvp(request->command[0], request->command);
	int failure = errno;
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct clew_error *clew_launch_fork(const struct clew_record_request *request, struct clew_launch *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return clew_error_os(errno, "starting %s", request->command[0]);
	CLEW_AUTO(fd) int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return clew_error_os(errno, "starting %s", request->command[0]);
	if (!pid) {
		close(ours);
		run_when_released(request, theirs);
	}
	signal(SIGCHLD, SIG_DFL); // If it came ignored, there would be no exit status to wait for.
	*ret = (struct clew_launch){ .pid = pid, .channel = clew_take_fd(&ours) };
	return NULL;
}

static void reap(struct clew_launch *launch)
{
	clew_fd_cleanup(&launch->channel);
	waitpid(launch->pid, &launch->wait_status, 0);
	launch->pid = 0;
}

struct clew_error *clew_launch_release(struct clew_launch *launch, const struct clew_record_request *request)
{
	int failure = 0;
	send(launch->channel, "", 1, MSG_NOSIGNAL);
	if (read(launch->channel, &failure, sizeof(failure)) <= 0) {
		clew_fd_cleanup(&launch->channel);
		return NULL;
	}
	reap(launch);
	const char *name = request->command[0];
	if (failure == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
		return clew_error_new("cannot run %s: it is not on the PATH; write ./%s", name, name);
	return clew_error_os(failure, "cannot run %s", name);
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
