#include "record/live_stacks.h"

#include <inttypes.h>

#include "io/descriptor.h"
#include "record/ptrace/refusal.h"
#include "record/ptrace/remote_memory.h"
#include "record/ptrace/task_state.h"
#include "record/ptrace/tracee.h"
#include "trace/procfs.h"

/** A runnable thread stops only once it gets a CPU, and one in an uninterruptible sleep may never. */
#define RUNNABLE_PATIENCE_NS UINT64_C(5000000000)
#define STUCK_PATIENCE_NS UINT64_C(20000000)

struct reader {
	struct clew_snapshot *snapshot;
	uint32_t spokesman; /**< A thread that lives, through which /proc shows the process. */
	const struct clew_arch *arch;
	struct clew_remote_memory remote;
	int refusal; /**< The errno of the last thread that could not be stopped. */
};

static void clew_reader_cleanup(struct reader *reader)
{
	clew_remote_memory_cleanup(&reader->remote);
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
	CLEW_AUTO(fd) int fd = clew_task_open(tid, "schedstat");
	struct clew_schedule before = { 0 }, after = { 0 };
	struct clew_blocked_call call;
	clew_read_schedule(fd, &before);
	if (!reader->arch || !clew_read_blocked_call(tid, &call) || !call.sp)
		return false;
	struct clew_sample sample = { .pid = reader->spokesman, .tid = tid, .arch = reader->arch };
	clew_register_set(&sample.registers, reader->arch->sp, call.sp);
	clew_register_set(&sample.registers, reader->arch->pc, call.pc);
	sample.memory = clew_remote_memory_start(&reader->remote, tid, call.sp);
	return clew_verdict_is_whole(clew_snapshot_add(reader->snapshot, &sample)) &&
	       clew_read_schedule(fd, &after) && after.turns && after.turns == before.turns;
}

/** Stops the thread, and starts a sample of it. */
static bool stop(struct reader *reader, struct clew_tracee *tracee, struct clew_sample *ret)
{
	struct clew_task_state task;
	if (!clew_read_task_state(tracee->tid, &task) || !task.image)
		return false;
	clew_remote_memory_start(&reader->remote, tracee->tid,
				 0); // Makes room, so that the thread need not wait for that.
	if (!clew_tracee_interrupt(tracee)) {
		reader->refusal = errno == ESRCH ? reader->refusal : errno;
		return false;
	}
	clew_tracee_watch(tracee, task.cpu);
	if (!clew_tracee_await(tracee, task.state == 'D' ? STUCK_PATIENCE_NS : RUNNABLE_PATIENCE_NS))
		return false;
	*ret = (struct clew_sample){ .pid = reader->spokesman, .tid = tracee->tid };
	clew_user_registers_fill(&tracee->registers, ret);
	ret->memory =
		clew_remote_memory_start(&reader->remote, tracee->tid, ret->registers.values[ret->arch->sp]);
	return true;
}

/** The first walk reads tables from disk, so it uses a copy. If that was too little, a second is quick. */
static void read_stopped(struct reader *reader, uint32_t tid)
{
	struct clew_tracee tracee = { .pid = reader->snapshot->pid, .tid = tid };
	struct clew_sample sample;
	if (!stop(reader, &tracee, &sample))
		return;
	clew_tracee_let_go(&tracee);
	bool is_whole = clew_verdict_is_whole(clew_snapshot_add(reader->snapshot, &sample));
	if ((is_whole && reader->remote.used <= 1) || !stop(reader, &tracee, &sample))
		return;
	clew_user_registers_find_goroutine(&tracee.registers, &sample);
	clew_snapshot_add(reader->snapshot, &sample);
	clew_tracee_let_go(&tracee);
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
	CLEW_AUTO(reader) struct reader reader = { .snapshot = snapshot };
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	snapshot->pid = clew_proc_status(id, "Tgid", id);
	clew_list_threads(snapshot->pid, &tids);
	CLEW_TRY(find_spokesman(&reader, &tids));
	reader.arch = architecture_of(reader.spokesman);
	clew_trace_adopt(snapshot->trace, reader.spokesman);
	clew_become_tracer();
	CLEW_EACH(tid, &tids) {
		if (!read_asleep(&reader, *tid))
			read_stopped(&reader, *tid);
	}
	if (!snapshot->threads.count)
		return clew_explain_ptrace_refusal(reader.refusal ? reader.refusal : ESRCH, snapshot->pid);
	if (reader.refusal) {
		CLEW_AUTO(error)
		struct clew_error *why = clew_explain_ptrace_refusal(reader.refusal, snapshot->pid);
		clew_profile_warn(snapshot->profile, "some threads are missing or broken: %s", why->message);
	}
	return NULL;
}
