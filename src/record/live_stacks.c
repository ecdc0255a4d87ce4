#include "record/live_stacks.h"

#include <inttypes.h>

#include "io/descriptor.h"
#include "record/glimpse.h"
#include "record/ptrace/hold.h"
#include "record/ptrace/refusal.h"
#include "record/ptrace/remote_memory.h"
#include "record/ptrace/task_state.h"
#include "trace/procfs.h"

/** Each may have taken some milliseconds. */
enum {
	MOST_MISSED_GLIMPSES = 4
};

/** A thread that has to be stopped. */
struct subject {
	struct clew_tracee tracee; /**< Comes first, so that it leads back to this. */
	struct clew_remote_memory remote;
	struct clew_sample sample;
	bool is_unwound_in_place;
};

struct reader {
	struct clew_snapshot *snapshot;
	uint32_t spokesman; /**< A thread that lives, through which /proc shows the process. */
	const struct clew_arch *arch;
	struct clew_remote_memory remote;
	CLEW_VECTOR(struct subject) subjects;
	struct clew_hold hold;
	unsigned missed_glimpses;
	int refusal; /**< The errno of the last thread that could not be stopped. */
};

static void clew_reader_cleanup(struct reader *reader)
{
	CLEW_EACH(subject, &reader->subjects)
		clew_remote_memory_cleanup(&subject->remote);
	CLEW_RELEASE(&reader->subjects);
	clew_remote_memory_cleanup(&reader->remote);
	clew_hold_cleanup(&reader->hold);
}

static const struct clew_arch *architecture_of(uint32_t tid)
{
	uint8_t header[64];
	CLEW_AUTO(fd) int fd = clew_task_open(tid, "exe");
	ssize_t size = read(fd, header, sizeof(header));
	struct clew_elf elf;
	return size > 0 && clew_elf_open((struct clew_bytes){ header, (size_t)size }, &elf)
		       ? clew_arch_find(elf.machine)
		       : NULL;
}

/** /proc gives a sleeping thread's stack pointer and pc, which is all that most walks need. */
static bool read_asleep(struct reader *reader, uint32_t tid)
{
	CLEW_AUTO(fd) int fd = -1;
	struct clew_schedule before = { 0 }, after = { 0 };
	struct clew_blocked_call place;
	clew_read_schedule(tid, &fd, &before);
	if (!reader->arch || !clew_read_blocked_call(tid, &place) || !place.sp)
		return false;
	struct clew_sample sample = { .pid = reader->spokesman, .tid = tid, .arch = reader->arch };
	clew_register_set(&sample.registers, reader->arch->sp, place.sp);
	clew_register_set(&sample.registers, reader->arch->pc, place.pc);
	sample.memory = clew_remote_memory_start(&reader->remote, tid, place.sp);
	return clew_verdict_is_whole(clew_snapshot_add(reader->snapshot, &sample)) &&
	       clew_read_schedule(tid, &fd, &after) && after.turns && after.turns == before.turns;
}

static bool read_running(struct reader *reader, uint32_t tid)
{
	struct clew_task_state task;
	if (reader->missed_glimpses == MOST_MISSED_GLIMPSES || !clew_read_task_state(tid, &task) ||
	    task.state != 'R')
		return false;
	bool is_read = clew_glimpse(reader->snapshot, reader->spokesman, tid);
	reader->missed_glimpses += !is_read;
	return is_read;
}

static void copy_stack(void *context, struct clew_tracee *tracee)
{
	struct reader *reader = context;
	struct subject *subject = (struct subject *)tracee;
	struct clew_sample *sample = &subject->sample;
	if (tracee->ends_transfer)
		return;
	*sample = (struct clew_sample){ .pid = reader->spokesman, .tid = tracee->tid };
	clew_user_registers_fill(&tracee->registers, sample);
	sample->memory = clew_remote_memory_start(&subject->remote, tracee->tid,
						  sample->registers.values[sample->arch->sp]);
	if (subject->is_unwound_in_place) {
		clew_user_registers_find_goroutine(&tracee->registers, sample);
		clew_snapshot_add(reader->snapshot, sample);
	}
}

static void interrupt(struct reader *reader, struct subject *subject)
{
	struct clew_task_state task;
	if (!clew_read_task_state(subject->tracee.tid, &task) || !task.image)
		return;
	clew_remote_memory_start(&subject->remote, subject->tracee.tid, 0); // Makes room beforehand.
	if (clew_hold_add(&reader->hold, &subject->tracee))
		clew_hold_await_last(&reader->hold, task.cpu);
	else if (errno != ESRCH)
		reader->refusal = errno;
}

/**
 * A runnable thread stops only once it gets a CPU, so all are asked before any is waited for. The first
 * walk reads tables from disk, so it uses a copy. Where that was too little, a second is quick.
 */
static void read_by_stopping(struct reader *reader)
{
	CLEW_EACH(subject, &reader->subjects)
		interrupt(reader, subject);
	clew_hold_finish(&reader->hold);
	CLEW_EACH(subject, &reader->subjects) {
		if (subject->sample.arch)
			subject->is_unwound_in_place = !clew_verdict_is_whole(clew_snapshot_add(
							       reader->snapshot, &subject->sample)) ||
						       subject->remote.used > 1;
	}
	CLEW_EACH(subject, &reader->subjects) {
		if (subject->is_unwound_in_place && subject->tracee.state == CLEW_TRACEE_FREE)
			interrupt(reader, subject);
	}
	clew_hold_finish(&reader->hold);
}

static void warn_of_missing_threads(const struct reader *reader)
{
	struct clew_snapshot *snapshot = reader->snapshot;
	CLEW_EACH(held, &reader->hold.tracees) {
		if (!clew_table_get(&snapshot->positions, (*held)->tid))
			clew_profile_warn(snapshot->profile,
					  "thread %" PRIu32
					  " is missing: it neither slept nor left the kernel",
					  (*held)->tid);
	}
	if (reader->refusal) {
		CLEW_AUTO(error)
		struct clew_error *why = clew_explain_ptrace_refusal(reader->refusal, snapshot->pid);
		clew_profile_warn(snapshot->profile, "some threads are missing or broken: %s", why->message);
	}
}

static int compare_threads(const void *first, const void *second)
{
	const struct clew_snapshot_thread *a = first, *b = second;
	return CLEW_COMPARE(a->tid, b->tid);
}

/** The first thread can end before the others. */
static struct clew_error *find_spokesman(struct reader *reader, const clew_u32_vector *tids)
{
	uint32_t pid = reader->snapshot->pid;
	CLEW_EACH(tid, tids) {
		struct clew_task_state task;
		if (!clew_read_task_state(*tid, &task) || !task.image)
			continue;
		reader->spokesman = *tid;
		return task.is_private ? clew_explain_ptrace_refusal(EPERM, pid) : NULL;
	}
	return tids->count ? clew_error_new("process %" PRIu32
					    " has no stacks: it has ended, or is a kernel thread",
					    pid)
			   : clew_explain_ptrace_refusal(ESRCH, pid);
}

struct clew_error *clew_live_stacks(uint32_t id, struct clew_snapshot *snapshot)
{
	CLEW_AUTO(reader)
	struct reader reader = { .snapshot = snapshot, .hold = { copy_stack, .context = &reader } };
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	snapshot->pid = clew_proc_status(id, "Tgid", id);
	clew_list_threads(snapshot->pid, &tids);
	CLEW_TRY(find_spokesman(&reader, &tids));
	reader.arch = architecture_of(reader.spokesman);
	clew_trace_adopt(snapshot->trace, reader.spokesman);
	clew_become_tracer();
	CLEW_EACH(tid, &tids) {
		if (!read_asleep(&reader, *tid) && !read_running(&reader, *tid))
			CLEW_PUSH(&reader.subjects, { .tracee = { .pid = snapshot->pid, .tid = *tid } });
	}
	read_by_stopping(&reader);
	CLEW_SORT(&snapshot->threads, compare_threads);
	if (!snapshot->threads.count && !reader.hold.tracees.count)
		return clew_explain_ptrace_refusal(reader.refusal ? reader.refusal : ESRCH, snapshot->pid);
	if (!snapshot->threads.count)
		return clew_error_new("process %" PRIu32 " neither slept nor left the kernel; try again",
				      snapshot->pid);
	warn_of_missing_threads(&reader);
	return NULL;
}
