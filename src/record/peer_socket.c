#include "record/peer_socket.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "io/descriptor.h"

int clew_connect_to_process(uint32_t pid, int folder, const char *name)
{
	CLEW_AUTO(fd) int located = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	CLEW_AUTO(fd) int channel = located < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", located);
	struct timeval patience = { .tv_sec = CLEW_PEER_PATIENCE_SECONDS };
	struct ucred peer;
	bool is_peer =
		channel >= 0 &&
		setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0 &&
		setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
		connect(channel, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
		peer.pid == (pid_t)pid;
	return is_peer ? clew_take_fd(&channel) : -1;
}
