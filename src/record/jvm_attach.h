#ifndef CLEW_RECORD_JVM_ATTACH_H
#define CLEW_RECORD_JVM_ATTACH_H

#include <sys/types.h>

#include "base/macros.h"

/**
 * Does what `jcmd PID Compiler.perfmap` does, through HotSpot's attach socket, and waits for it.
 * @param inner_pid As the JVM sees it.
 */
bool clew_jvm_write_perf_map(uint32_t pid, uint32_t inner_pid, int root_fd, uid_t owner);

#endif
