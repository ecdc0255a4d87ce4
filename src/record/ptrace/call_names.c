#include "record/ptrace/call_names.h"

enum {
	NONE = -1
};

/** The first of a name is the one that a thread is made to call. */
static const struct known_call {
	enum clew_call_name name;
	int16_t x86_64, x86, aarch64, arm;
} known_calls[] = {
	{ CLEW_CALL_CLOSE, 3, 6, 57, 6 },
	{ CLEW_CALL_EXECVE, 59, 11, 221, 11 },
	{ CLEW_CALL_WRITE, 1, 4, 64, 4 },
	{ CLEW_CALL_WRITEV, 20, 146, 66, 146 },
	{ CLEW_CALL_PWRITE, 18, 181, 68, 181 },
	{ CLEW_CALL_PWRITEV, 296, 334, 70, 362 },
	{ CLEW_CALL_PWRITEV2, 328, 379, 287, 393 },
	{ CLEW_CALL_SENDTO, 44, 369, 206, 290 },
	{ CLEW_CALL_SENDTO, NONE, NONE, NONE, 289 }, // send
	{ CLEW_CALL_SENDMSG, 46, 370, 211, 296 },
	{ CLEW_CALL_SENDMMSG, 307, 345, 269, 374 },
	{ CLEW_CALL_SENDFILE, 40, 187, 71, 187 },
	{ CLEW_CALL_SENDFILE, NONE, 239, NONE, 239 }, // sendfile64
	{ CLEW_CALL_SPLICE, 275, 313, 76, 340 },
	{ CLEW_CALL_COPY_FILE_RANGE, 326, 377, 285, 391 },
	{ CLEW_CALL_READ, 0, 3, 63, 3 },
	{ CLEW_CALL_READ, 17, 180, 67, 180 }, // pread64
	{ CLEW_CALL_READV, 19, 145, 65, 145 },
	{ CLEW_CALL_READV, 295, 333, 69, 361 },	 // preadv
	{ CLEW_CALL_READV, 327, 378, 286, 392 }, // preadv2
	{ CLEW_CALL_RECVFROM, 45, 371, 207, 292 },
	{ CLEW_CALL_RECVFROM, NONE, NONE, NONE, 291 }, // recv
	{ CLEW_CALL_RECVMSG, 47, 372, 212, 297 },
	{ CLEW_CALL_RECVMMSG, 299, 337, 243, 365 },
	{ CLEW_CALL_RECVMMSG_TIME64, NONE, 417, NONE, 417 },
	{ CLEW_CALL_GETRANDOM, 318, 355, 278, 384 },
	{ CLEW_CALL_SOCKETCALL, NONE, 102, NONE, NONE },
	{ CLEW_CALL_FRAIL_WAIT, 128, 177, 137, 177 },	// rt_sigtimedwait
	{ CLEW_CALL_FRAIL_WAIT, NONE, 421, NONE, 421 }, // rt_sigtimedwait_time64
	{ CLEW_CALL_FRAIL_WAIT, 65, NONE, 193, 298 },	// semop
	{ CLEW_CALL_FRAIL_WAIT, 220, NONE, 192, 312 },	// semtimedop
	{ CLEW_CALL_FRAIL_WAIT, NONE, 420, NONE, 420 }, // semtimedop_time64
	{ CLEW_CALL_FRAIL_WAIT, 208, 247, 4, 245 },	// io_getevents
	{ CLEW_CALL_YIELDING, 228, 265, 113, 263 },	// clock_gettime
	{ CLEW_CALL_YIELDING, NONE, 403, NONE, 403 },	// clock_gettime64
	{ CLEW_CALL_YIELDING, 98, 77, 165, 77 },	// getrusage
	{ CLEW_CALL_YIELDING, 100, 43, 153, 43 },	// times
	{ CLEW_CALL_YIELDING, 202, 240, 98, 240 },	// futex
	{ CLEW_CALL_YIELDING, NONE, 422, NONE, 422 },	// futex_time64
	{ CLEW_CALL_YIELDING, 24, 158, 124, 158 },	// sched_yield
};

static long number_in(const struct clew_arch *arch, const struct known_call *call)
{
	if (arch == &clew_arch_x86_64 || arch == &clew_arch_x86)
		return arch == &clew_arch_x86 ? call->x86 : call->x86_64;
	return arch == &clew_arch_arm ? call->arm : call->aarch64;
}

enum clew_call_name clew_name_call(const struct clew_arch *arch, long number)
{
	if (number < 0)
		return CLEW_CALL_NONE;
	for (size_t i = 0; i < CLEW_COUNT(known_calls); i++) {
		if (number_in(arch, &known_calls[i]) == number)
			return known_calls[i].name;
	}
	return CLEW_CALL_OTHER;
}

long clew_number_call(const struct clew_arch *arch, enum clew_call_name name)
{
	const struct known_call *call = known_calls;
	while (call->name != name)
		call++;
	return number_in(arch, call);
}
