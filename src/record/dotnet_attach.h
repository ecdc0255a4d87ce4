/* Asks a running .NET process, through its diagnostic socket, to write the names of its code. */
#ifndef CLEW_RECORD_DOTNET_ATTACH_H
#define CLEW_RECORD_DOTNET_ATTACH_H

#include "base/macros.h"

/** Whether its environment has it write them from its start. */
bool clew_dotnet_names_itself(uint32_t pid);

/**
 * Switches the perf map and the jitdump on or off. Once on, they hold the code that was there before, too.
 * @return A socket for clew_dotnet_await(), or -1 if the process does not listen.
 */
int clew_dotnet_switch_names(uint32_t pid, uint32_t inner_pid, int root_fd, bool on);

/** Waits for the runtime's answer until @p deadline_ns at most, and closes the socket. It may be -1. */
void clew_dotnet_await(int *channel, uint64_t deadline_ns);

#endif
