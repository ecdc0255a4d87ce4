#ifndef CLEW_RECORD_PEER_SOCKET_H
#define CLEW_RECORD_PEER_SOCKET_H

#include "base/macros.h"

/** How long connecting, and each read and write afterwards, may take. */
enum {
	CLEW_PEER_PATIENCE_SECONDS = 2
};

/** Connects to the Unix socket @p name in @p folder. Returns -1 unless that very process listens there. */
int clew_connect_to_process(uint32_t pid, int folder, const char *name);

#endif
