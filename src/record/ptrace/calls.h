/* The registers of a thread in a ptrace stop, and the system call that the stop disturbed. */
#ifndef CLEW_RECORD_PTRACE_CALLS_H
#define CLEW_RECORD_PTRACE_CALLS_H

#include "record/ptrace/call_names.h"
#include "trace/user_registers.h"

enum {
	CLEW_CALL_ARGUMENTS = 6,
	CLEW_SPLICE_OUTPUT = 2, /**< The argument of splice and copy_file_range that is written to. */
};

struct clew_call {
	long number;
	uint64_t arguments[CLEW_CALL_ARGUMENTS];
};

bool clew_get_registers(uint32_t tid, struct clew_user_registers *ret);
bool clew_set_registers(uint32_t tid, const struct clew_user_registers *registers);

int64_t clew_call_result(const struct clew_user_registers *registers);
void clew_set_call_result(struct clew_user_registers *registers, uint64_t result);

/** The call that the thread is just returning from, or that the kernel is about to restart. */
enum clew_call_name clew_present_call(uint32_t tid, const struct clew_user_registers *registers);

/** The call that the thread is just returning from, if it is, and if all its arguments can be had. */
bool clew_find_call(uint32_t tid, const struct clew_user_registers *registers, struct clew_call *ret);

/** Makes a thread that is just returning from a call make this one, from the same place. */
bool clew_repeat_call(uint32_t tid, struct clew_user_registers registers, const struct clew_call *call);

/**
 * Calls such as epoll_wait fail with EINTR after any stop. This restarts one, unless the signal that the
 * thread is about to handle would have ended it anyway.
 */
void clew_undo_eintr(uint32_t tid, struct clew_user_registers registers, const struct clew_call *call,
		     int signal);

/** Makes a thread that has stopped at the end of execve call it again, with the same arguments. */
bool clew_repeat_exec(uint32_t tid, struct clew_user_registers registers, const char *path);

#endif
