/* A JVM lists its code only when it is asked, or as it exits. */
#ifndef CLEW_RECORD_JVM_ATTACH_H
#define CLEW_RECORD_JVM_ATTACH_H

#include "trace/generated.h"

/**
 * A clew_generated's ask. It does what `jcmd PID Compiler.perfmap` does, and waits for it, unless the JVM
 * would then spend a noticeable share of its time on that.
 */
bool clew_jvm_ask_for_names(struct clew_generated *code, enum clew_need_of_names need);

/** Whether @p command is a `java` that can list its code as it exits. Older ones refuse that flag. */
bool clew_is_java_with_perf_map(const char *command);

#endif
