/* The system calls that matter to a tracer, whose numbers differ in each architecture that it may meet. */
#ifndef CLEW_RECORD_PTRACE_CALL_NAMES_H
#define CLEW_RECORD_PTRACE_CALL_NAMES_H

#include "unwind/arch.h"

/** Calls that a tracer treats alike share a name. */
enum clew_call_name {
	CLEW_CALL_NONE,
	CLEW_CALL_OTHER,
	CLEW_CALL_CLOSE,
	CLEW_CALL_EXECVE,
	CLEW_CALL_WRITE,
	CLEW_CALL_WRITEV,
	CLEW_CALL_PWRITE,
	CLEW_CALL_PWRITEV,
	CLEW_CALL_PWRITEV2,
	CLEW_CALL_SENDTO,
	CLEW_CALL_SENDMSG,
	CLEW_CALL_SENDMMSG,
	CLEW_CALL_SENDFILE,
	CLEW_CALL_SPLICE,
	CLEW_CALL_COPY_FILE_RANGE,
	CLEW_CALL_READ,
	CLEW_CALL_READV,
	CLEW_CALL_RECVFROM,
	CLEW_CALL_RECVMSG,
	CLEW_CALL_RECVMMSG,
	CLEW_CALL_RECVMMSG_TIME64,
	CLEW_CALL_GETRANDOM,
	CLEW_CALL_SOCKETCALL,
	CLEW_CALL_FRAIL_WAIT, /**< It takes no descriptor, and fails with EINTR after a stop. */
	CLEW_CALL_YIELDING,   /**< It is short, but often ends in preemption. */
};

/** A negative number is that of no call. */
enum clew_call_name clew_name_call(const struct clew_arch *arch, long number);

long clew_number_call(const struct clew_arch *arch, enum clew_call_name name);

#endif
