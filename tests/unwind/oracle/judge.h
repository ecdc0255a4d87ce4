/*
 * Keeps a shadow stack from what each instruction does to the registers, and holds the recorder's walk
 * against it. It prints a line for each walk that is not whole and right, and in the end the counts.
 */
#ifndef CLEW_TESTS_UNWIND_ORACLE_JUDGE_H
#define CLEW_TESTS_UNWIND_ORACLE_JUDGE_H

#include <stdio.h>

#include "trace/address_space.h"

struct call {
	uint64_t return_address, sp;
};

struct thread {
	pid_t id;
	struct clew_registers registers;
	bool has_entered_handler;	/**< In its last step. */
	bool is_leaping;		/**< As in longjmp: it has left frames, and has yet to jump. */
	CLEW_VECTOR(struct call) calls; /**< The shadow stack. */
};

struct judge {
	struct clew_world world;
	struct clew_address_space space;
	uint64_t host_offset; /**< From the program's addresses to those of the process that runs it. */
	FILE *out;
	unsigned long whole, broken, wrong;
};

/** Debug files are also sought in the folder that DEBUG_FILES names. */
void judge_start(struct judge *judge, bool is_live, FILE *out);
/** Call it before each instruction. On ARM, the pc has the Thumb bit, which the walk does not get to see. */
void judge_step(struct judge *judge, struct thread *thread, const struct clew_registers *now);
void judge_finish(const struct judge *judge);

/** Where a call leaves its return address, or CLEW_NO_SLOT. */
unsigned link_slot(const struct clew_arch *arch);

#endif
