/* A thread's registers as ptrace and core dumps give them: the kernel's NT_PRSTATUS set. */
#ifndef CLEW_TRACE_USER_REGISTERS_H
#define CLEW_TRACE_USER_REGISTERS_H

#include "trace/trace.h"

enum {
	CLEW_MOST_USER_REGISTERS = 34
};

struct clew_user_registers {
	const struct clew_arch *arch;
	uint64_t words[CLEW_MOST_USER_REGISTERS]; /**< In the kernel's order. */
};

/** In bytes. */
size_t clew_user_registers_size(const struct clew_arch *arch);

/** Returns false if @p set is too short. */
bool clew_user_registers_read(const struct clew_arch *arch, struct clew_bytes set,
			      struct clew_user_registers *ret);

/** Sets a sample's architecture and registers. */
void clew_user_registers_fill(const struct clew_user_registers *user, struct clew_sample *sample);

/** Sets the goroutine of a sample that has its registers and memory, if its thread is one of Go's. */
void clew_user_registers_find_goroutine(const struct clew_user_registers *user, struct clew_sample *sample);

#endif
