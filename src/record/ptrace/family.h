/* This process's descendants and their threads, as /proc shows them from one look to the next. */
#ifndef CLEW_RECORD_PTRACE_FAMILY_H
#define CLEW_RECORD_PTRACE_FAMILY_H

#include "record/ptrace/program.h"
#include "record/ptrace/task_state.h"
#include "record/ptrace/tracee.h"

struct clew_family_member {
	struct clew_tracee tracee; /**< Comes first, so that it leads back to this. */
	struct clew_household *household;
	int schedule_fd;
	struct clew_schedule schedule; /**< At the last look, like the state. */
	struct clew_task_state task;
	uint64_t counted_faults;
	bool is_newborn; /**< It first ran since the look before. */
	bool is_gone;

	/* The sampler's own. */
	char known_name[16];
	uint64_t weighed_ns;   /**< The part of its CPU time that samples stand for. */
	uint64_t stopped_ns;   /**< Its CPU time at its last stop. */
	uint64_t unwatched_ns; /**< For a newborn, the time between the last two looks. */
	uint32_t sleeps;       /**< How often it would have left its CPU freely, had it never slept since last
				  asked. */
};

typedef CLEW_VECTOR(struct clew_family_member *) clew_members;

/** One process. */
struct clew_household {
	uint32_t pid;
	clew_members members;
	uint64_t image; /**< The one that the kind is of. */
	enum clew_program_kind kind;
	bool may_have_new_code; /**< Set by looks: new code cannot run without a page fault. */

	/* The sampler's own. */
	uint64_t known_image, next_mapping_ns, weighed_ns;
	struct clew_table known_mappings;
};

/** Starts as zeros with the command set. */
struct clew_family {
	uint32_t command;
	CLEW_VECTOR(struct clew_household *) households;
	struct clew_table known_ids;
	clew_members runnable; /**< At the last look. */
	uint64_t cpu_ns;       /**< What the looks have seen being used. */
	clew_u32_vector ids;
};

void clew_family_cleanup(struct clew_family *family);

/** Brings it up to date, and tells the trace of exits. A member stays for as long as it is traced. */
void clew_family_look(struct clew_family *family, struct clew_trace *trace);

/** Whether its process may be traced, as of its last state. If not, the trace gets a warning. */
bool clew_member_may_be_traced(struct clew_family_member *member, struct clew_trace *trace);

#endif
