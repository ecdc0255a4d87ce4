/*
 * A stop ends a blocking write, or a long read of /dev/zero, with only part of its bytes moved. Programs
 * that are never signalled rely on the whole, so the thread is made to move the rest.
 */
#ifndef CLEW_RECORD_PTRACE_TRANSFER_H
#define CLEW_RECORD_PTRACE_TRANSFER_H

#include "record/ptrace/calls.h"

struct clew_transfer {
	const struct clew_transfer_kind *kind;
	const struct clew_arch *arch;
	struct clew_call call;
	uint64_t done; /**< In bytes, or for sendmmsg and recvmmsg in messages. */
};

/** Whether @p call, from which the thread is returning, was cut so. */
bool clew_find_cut_transfer(uint32_t tid, const struct clew_user_registers *registers,
			    const struct clew_call *call, struct clew_transfer *ret);

/** The call that moves the next piece. Returns false if none is left. */
bool clew_transfer_next(const struct clew_transfer *transfer, uint32_t tid, struct clew_call *ret);

/** Takes note of what that call returned, if it moved anything. */
void clew_transfer_advance(struct clew_transfer *transfer, uint32_t tid, uint64_t moved);

#endif
