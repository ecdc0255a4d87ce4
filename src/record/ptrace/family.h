/* This process's descendants and their threads, as /proc shows them from one look to the next. */
#ifndef CLEW_RECORD_PTRACE_FAMILY_H
#define CLEW_RECORD_PTRACE_FAMILY_H

#include "record/ptrace/program.h"
#include "record/ptrace/task_state.h"
#include "record/ptrace/tracee.h"

struct clew_family_member {
	struct clew_tracee tracee; /**< Comes first, so that it leads back to this. */
	struct clew_household *household;
	int schedule_fd, state_fd, children_fd;
	uint64_t lively_until_ns; /**< Each look takes it in until then, however many threads there are. */
	struct clew_schedule schedule; /**< At the last look, like the state. */
	struct clew_task_state task;
	uint64_t counted_faults;
	bool is_newborn; /**< It first ran since the look before. */
	bool is_gone;

	/* The sampler's own. */
	char known_name[16];
	uint64_t weighed_ns; /**< The part of its CPU time that samples stand for. */
	struct clew_schedule at_last_stop;
	uint64_t unwatched_ns; /**< For a newborn, the time between the last two looks. */
	uint32_t sleeps;       /**< Its voluntary switches when last asked, and one for each stop since. */
};

typedef CLEW_VECTOR(struct clew_family_member *) clew_members;

/** One process. */
struct clew_household {
	uint32_t pid;
	clew_members members;
	uint64_t explained_ns; /**< The part of its CPU time that looks have found a thread for. */
	uint64_t image;	       /**< The one that the kind is of. */
	enum clew_program_kind kind;
	bool may_have_new_code; /**< Set by looks: new code cannot run without a page fault. */

	/* The sampler's own. */
	uint64_t known_image, next_mapping_ns, weighed_ns;
	struct clew_table known_mappings;
};

struct clew_family {
	uint32_t command;
	CLEW_VECTOR(struct clew_household *) households;
	struct clew_table known_ids;
	clew_members runnable; /**< Those that have run since the look before, and still could. */
	uint64_t look_ns;      /**< The time of the last look. */
	uint64_t cpu_ns;       /**< What the looks have seen being used. */
	int children_fd;
	clew_u32_vector ids;
};

static inline struct clew_family clew_family_of(uint32_t command)
{
	return (struct clew_family){ .command = command, .children_fd = -1 };
}

void clew_family_cleanup(struct clew_family *family);

/** Brings it up to date, and tells the trace of exits. A member stays for as long as it is traced. */
void clew_family_look(struct clew_family *family, struct clew_trace *trace);

/** Of all the threads that the process has had, or 0 if it is gone. */
uint64_t clew_household_cpu_ns(const struct clew_household *household);

/** Whether its process may be traced, as of its last state. If not, the trace gets a warning. */
bool clew_member_may_be_traced(struct clew_family_member *member, struct clew_trace *trace);

#endif
