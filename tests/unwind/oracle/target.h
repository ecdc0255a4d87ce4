/* A program that is run one instruction at a time. */
#ifndef CLEW_TESTS_UNWIND_ORACLE_TARGET_H
#define CLEW_TESTS_UNWIND_ORACLE_TARGET_H

#include "trace/address_space.h"

struct call {
	uint64_t return_address, sp;
};

struct thread {
	pid_t id;
	struct clew_registers registers;
	bool has_entered_handler;	/**< In its last step. */
	CLEW_VECTOR(struct call) calls; /**< The shadow stack. */
};

/** The oracle's own. Called before each instruction. */
void judge(struct thread *thread, const struct clew_registers *now, struct clew_memory *memory);

/** Each runs a program to its end and returns its exit status. */
int step_under_ptrace(char **argv, struct clew_address_space *space);
/** The program must be static and not position-independent. */
int step_under_qemu(char *qemu, char *program, struct clew_address_space *space);

#endif
