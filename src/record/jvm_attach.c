#include "record/jvm_attach.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "record/peer_socket.h"
#include "trace/procfs.h"

enum {
	TRIES = 100
};

static bool forbids_asking(const clew_buffer *words)
{
	// With the last two, a handler of SIGQUIT is the program's own.
	static const char *const flags[] = { "+DisableAttachMechanism", "-Xrs", "+ReduceSignalUsage" };
	for (size_t i = 0; i < CLEW_COUNT(flags); i++) {
		if (memmem(words->items, words->count, flags[i], strlen(flags[i])))
			return true;
	}
	return false;
}

/** Without a handler, SIGQUIT would end the JVM. Without attaching, it would print all its threads. */
static bool can_be_asked_to_listen(uint32_t pid)
{
	static const char caught[] = "\nSigCgt:";
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	const char *line = clew_read_proc_file(pid, "status", &text) ? strstr(text.items, caught) : NULL;
	if (!line || !(strtoull(line + strlen(caught), NULL, 16) >> (SIGQUIT - 1) & 1))
		return false;
	return clew_read_proc_file(pid, "cmdline", &text) && !forbids_asking(&text) &&
	       clew_read_proc_file(pid, "environ", &text) && !forbids_asking(&text);
}

/** A JVM starts to listen when it gets SIGQUIT and finds a marker file. */
static int start_listener(uint32_t pid, uint32_t inner_pid, int folder, const char *socket_name, uid_t owner)
{
	CLEW_AUTO(free) char *marker = clew_format(".attach_pid%u", inner_pid);
	CLEW_AUTO(fd)
	int created = can_be_asked_to_listen(pid)
			      ? openat(folder, marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
			      : -1;
	if (created < 0)
		return -1;
	int channel = -1;
	if (fchown(created, owner, (gid_t)-1) == 0 && kill((pid_t)pid, SIGQUIT) == 0) {
		for (int i = 0;
		     i < TRIES && (channel = clew_connect_to_process(pid, folder, socket_name)) < 0 &&
		     clew_process_is_running(pid);
		     i++)
			usleep(CLEW_PEER_PATIENCE_SECONDS * 1000000 / TRIES);
	}
	unlinkat(folder, marker, 0);
	return channel;
}

bool clew_jvm_write_perf_map(uint32_t pid, uint32_t inner_pid, int root_fd, uid_t owner)
{
	// The protocol's version, the command and three arguments, each ended by a zero.
	static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
	CLEW_AUTO(fd) int folder = clew_locate_inside(root_fd, P_tmpdir);
	CLEW_AUTO(free) char *socket_name = clew_format(".java_pid%u", inner_pid);
	CLEW_AUTO(fd) int channel = clew_connect_to_process(pid, folder, socket_name);
	if (channel < 0)
		channel = start_listener(pid, inner_pid, folder, socket_name, owner);
	char status;
	return channel >= 0 && send(channel, request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
	       read(channel, &status, 1) == 1 && status == '0';
}
