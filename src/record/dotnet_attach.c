#include "record/dotnet_attach.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "record/peer_socket.h"
#include "record/sampler.h"
#include "support/text.h"
#include "trace/procfs.h"

enum {
	PROCESS_COMMANDS = 4,
	ENABLE_PERF_MAP = 5,
	DISABLE_PERF_MAP = 6,
	/* Only the jitdump names the methods of ReadyToRun images. */
	MAP_AND_JITDUMP = 1,
};

struct message {
	char magic[14];
	uint16_t size;
	uint8_t command_set, command;
	uint16_t reserved;
	uint32_t kind; /**< Only for enabling. */
};

/** The value of "NAME=" in a process's environment, or NULL if it has none or an empty one. */
static const char *find_variable(const clew_buffer *environment, const char *start)
{
	for (size_t at = 0; at < environment->count; at += strlen(environment->items + at) + 1) {
		const char *entry = environment->items + at;
		if (clew_starts_with(entry, start) && entry[strlen(start)])
			return entry + strlen(start);
	}
	return NULL;
}

bool clew_dotnet_names_itself(uint32_t pid)
{
	CLEW_AUTO(vector) clew_buffer environment = { 0 };
	clew_read_proc_file(pid, "environ", &environment);
	const char *value = find_variable(&environment, "DOTNET_PerfMapEnabled=");
	value = value ? value : find_variable(&environment, "COMPlus_PerfMapEnabled=");
	return value && strcmp(value, "0") != 0;
}

/* The name ends in the process's start time, and earlier processes of the same id may have left theirs. */
static int connect_to_runtime(uint32_t pid, uint32_t inner_pid, int root_fd)
{
	CLEW_AUTO(vector) clew_buffer environment = { 0 };
	clew_read_proc_file(pid, "environ", &environment);
	const char *path = find_variable(&environment, "TMPDIR=");
	CLEW_AUTO(fd) int folder = clew_locate_inside(root_fd, path ? path : P_tmpdir);
	CLEW_AUTO(free) char *start = clew_format("dotnet-diagnostic-%u-", inner_pid);
	CLEW_AUTO(free) struct dirent **entries = NULL;
	int channel = -1;
	for (int left = scandirat(folder, ".", &entries, NULL, NULL); left-- > 0; free(entries[left])) {
		if (channel < 0 && clew_starts_with(entries[left]->d_name, start))
			channel = clew_connect_to_process(pid, folder, entries[left]->d_name);
	}
	return channel;
}

int clew_dotnet_switch_names(uint32_t pid, uint32_t inner_pid, int root_fd, bool on)
{
	struct message message = {
		.magic = "DOTNET_IPC_V1",
		.size = on ? sizeof(message) : offsetof(struct message, kind),
		.command_set = PROCESS_COMMANDS,
		.command = on ? ENABLE_PERF_MAP : DISABLE_PERF_MAP,
		.kind = MAP_AND_JITDUMP,
	};
	CLEW_AUTO(fd) int channel = connect_to_runtime(pid, inner_pid, root_fd);
	return channel >= 0 && send(channel, &message, message.size, MSG_NOSIGNAL) == message.size
		       ? clew_take_fd(&channel)
		       : -1;
}

void clew_dotnet_await(int *channel, uint64_t deadline_ns)
{
	uint64_t now_ns = clew_now_ns();
	// The runtime hangs up once it has answered.
	if (*channel >= 0 && now_ns < deadline_ns)
		poll(&(struct pollfd){ *channel, POLLRDHUP, 0 }, 1, (int)((deadline_ns - now_ns) / 1000000));
	clew_fd_cleanup(channel);
}
