/*
 * Tells of every switch and wake-up. A stack costs many times what the news of a switch does, so a thread
 * that switches very often sends each of its few stacks now and then, and otherwise only says which it is.
 */
#ifndef CLEW_RECORD_BPF_WAITS_BPF_H
#define CLEW_RECORD_BPF_WAITS_BPF_H

#include "record/bpf/send.bpf.h"

struct __attribute__((preserve_access_index)) bpf_iter__task {
	struct task_struct *task;
};

enum {
	/* A thread that goes beyond this many stacks in a row, and then one in each interval, gets fewer. */
	STACKS_IN_A_BURST = 100,
	STACK_INTERVAL_NS = 1000 * 1000,
	BUSY_STACK_INTERVAL_NS = 10 * STACK_INTERVAL_NS,
	FINGERPRINT_BYTES = 1024,
	NEARBY_CODE = 1 << 30,
};

/* These programs run so often that each call of a helper shows, so they load what they can directly. */

struct position {
	__u64 sp, pc, link;
};

#if defined(CLEW_BPF_aarch64)

enum {
	WORDS_BETWEEN_RETURNS = 1
};

struct __attribute__((preserve_access_index)) pt_regs___position {
	__u64 regs[31], sp, pc, pstate;
};

static __always_inline struct position position_in(const struct pt_regs___position *saved)
{
	enum {
		PSTATE_32_BIT = 0x10,
		ARM_SP = 13,
		ARM_LR = 14,
		LR = 30
	};
	__u64 sp = saved->sp, link = saved->regs[LR], arm_sp = saved->regs[ARM_SP],
	      arm_link = saved->regs[ARM_LR];
	KEEP_IN_REGISTER(sp);
	KEEP_IN_REGISTER(link);
	return saved->pstate & PSTATE_32_BIT ? (struct position){ (__u32)arm_sp, saved->pc, arm_link }
					     : (struct position){ sp, saved->pc, link };
}

/* Every interrupt has a stack of its own. */
static __always_inline bool may_be_interrupted(const struct pt_regs___position *saved)
{
	return false;
}

#else

/* The stack is aligned to 16 bytes at a call. */
enum {
	WORDS_BETWEEN_RETURNS = 2
};

struct __attribute__((preserve_access_index)) pt_regs___position {
	unsigned long orig_ax, ip, sp;
};

static __always_inline struct position position_in(const struct pt_regs___position *saved)
{
	return (struct position){ saved->sp, saved->ip };
}

/* An interrupt of user code stays on the task's stack, but leaves no system call's number. */
static __always_inline bool may_be_interrupted(const struct pt_regs___position *saved)
{
	return (long)saved->orig_ax < 0;
}

#endif

static __always_inline bool may_send_stack(struct clew_bpf_thread *thread, __u64 now_ns)
{
	__u64 limit_ns = now_ns + STACKS_IN_A_BURST * STACK_INTERVAL_NS;
	if (thread->budget_ns > limit_ns)
		return false;
	thread->budget_ns = (thread->budget_ns > now_ns ? thread->budget_ns : now_ns) + STACK_INTERVAL_NS;
	if (thread->budget_ns > limit_ns)
		thread->budget_ns += BUSY_STACK_INTERVAL_NS;
	return true;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	return (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

/** A hash of where the task stands, and of what may be return addresses at the tip of its stack. */
static __always_inline __u64 fingerprint(struct lane *lane, struct task_struct *task, bool is_runnable)
{
	if (!has_user_state(task))
		return 0;
	struct position at = position_in((void *)bpf_task_pt_regs(task));
	__u64 stride = WORDS_BETWEEN_RETURNS * sizeof(__u64),
	      start = (at.sp & -stride) + stride - sizeof(__u64);
	__u64 *words = (__u64 *)lane->bytes, in_page = PAGE_SIZE - start % PAGE_SIZE;
	if (bpf_probe_read_user(words, FINGERPRINT_BYTES, (void *)start) &&
	    (in_page > FINGERPRINT_BYTES || bpf_probe_read_user(words, in_page, (void *)start)))
		return 0;
	struct mm_struct___code *memory = (void *)task->mm;
	// In a 32-bit process, any word may hold a return address.
	__u64 program = memory->start_code, program_size = at.sp >> 32 ? memory->end_code - program : -1;
	__u64 hash = mix(mix(mix(is_runnable, at.sp), at.pc), at.link), libraries = at.pc - NEARBY_CODE;
#pragma unroll 8
	for (int i = 0; i < FINGERPRINT_BYTES / sizeof(*words); i += WORDS_BETWEEN_RETURNS) {
		__u64 word = words[i], address = word << (64 - ADDRESS_BITS) >> (64 - ADDRESS_BITS);
		if (address - program < program_size || address - libraries < 2ULL * NEARBY_CODE)
			hash = mix(hash, word);
	}
	return hash;
}

static __always_inline __u32 find_slot(const struct clew_bpf_thread *thread, __u64 print)
{
	for (__u32 slot = 0; print && slot < CLEW_BPF_WAIT_SLOTS; slot++) {
		if (thread->fingerprints[slot] == print)
			return slot;
	}
	return CLEW_BPF_WAIT_SLOTS;
}

/** Sets the slot that holds the task's stack, having sent that if need be. */
static __always_inline void choose_stack(struct lane *lane, struct task_struct *task,
					 struct clew_bpf_thread *thread, struct clew_bpf_switch *news,
					 void *context)
{
	__u64 print = fingerprint(lane, task, news->is_runnable);
	__u32 slot = find_slot(thread, print);
	news->is_repeat = !may_send_stack(thread, news->time_ns) && slot < CLEW_BPF_WAIT_SLOTS;
	if (!news->is_repeat) {
		slot = slot < CLEW_BPF_WAIT_SLOTS ? slot : thread->next_slot++ % CLEW_BPF_WAIT_SLOTS;
		begin_sample(lane, task, slot);
		lane->sample.flags = CLEW_BPF_IS_WAIT;
		bool is_sent = send_stacks(lane, task, context);
		KEEP_IN_REGISTER(slot);
		thread->fingerprints[slot % CLEW_BPF_WAIT_SLOTS] = is_sent ? print : 0;
		news->time_ns = bpf_ktime_get_ns();
		if (!is_sent)
			return;
	}
	news->slot = slot;
}

static __always_inline void note_entering(struct task_struct *task, struct clew_bpf_thread *thread,
					  struct clew_bpf_switch *news)
{
	news->entering_pid = id_of(task->group_leader);
	news->entering_tid = id_of(task);
	news->wakeup = thread->wakeup;
	thread->wakeup.time_ns = thread->cpu_time_ns = 0;
	thread->has_switched = true;
}

static __always_inline void send_switch(struct clew_bpf_switch *news)
{
	if (bpf_ringbuf_output(&ring, news, sizeof(*news), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&shared.lost_switches, 1);
}

/** A kernel can pass over this program at a switch. The task's CPU time then tells when it came back. */
static __always_inline void send_missed_return(struct task_struct *task, struct clew_bpf_thread *thread)
{
	__u64 ran_ns = SCHEDULED(task)->se.sum_exec_runtime - thread->cpu_time_ns;
	struct clew_bpf_switch news = { .head.kind = CLEW_BPF_SWITCH,
					.time_ns = bpf_ktime_get_ns() - ran_ns };
	note_entering(task, thread, &news);
	send_switch(&news);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	if (shared.scope == CLEW_BPF_NO_TASKS)
		return 0;
	struct clew_bpf_thread *leaving = watched_thread(previous), *entering = watched_thread(next);
	if (!leaving) {
		KEEP_IN_REGISTER(entering); // Or the two pointers would be or-ed, which the verifier forbids.
		if (!entering)
			return 0;
	}
	struct clew_bpf_switch news = { .head.kind = CLEW_BPF_SWITCH,
					.time_ns = bpf_ktime_get_ns(),
					.cpu = bpf_get_smp_processor_id(),
					.slot = CLEW_BPF_WAIT_SLOTS };
	if (entering)
		note_entering(next, entering, &news);
	if (leaving) {
		if (leaving->cpu_time_ns)
			send_missed_return(previous, leaving);
		leaving->cpu_time_ns = SCHEDULED(previous)->se.sum_exec_runtime;
		news.leaving_pid = id_of(previous->group_leader);
		news.leaving_tid = id_of(previous);
		news.is_runnable = (bool)arguments[0] || !SCHEDULED(previous)->__state;
		news.is_last = SCHEDULED(previous)->exit_state != 0;
		leaving->has_switched = true;
		struct lane *lane = news.is_last ? NULL : claim_lane();
		if (lane) {
			choose_stack(lane, previous, leaving, &news, arguments);
			release_lane(lane);
		}
	}
	send_switch(&news);
	return 0;
}

/** @param local An address on the stack that is in use. */
static __always_inline bool is_in_interrupt(struct task_struct *task, void *local)
{
	const struct pt_regs___position *saved = (void *)bpf_task_pt_regs(task);
	__u64 stack = (__u64)SCHEDULED(task)->stack, here = (__u64)local, top = (__u64)saved;
	return here < stack || here > top || !SCHEDULED(task)->pid ||
	       (may_be_interrupted(saved) && has_user_state(task));
}

/* Unlike sched_wakeup, this runs in the waker. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct clew_bpf_thread *thread = known_thread((struct task_struct *)arguments[0]);
	if (!thread)
		return 0;
	struct task_struct *waker = bpf_get_current_task_btf();
	thread->wakeup.time_ns = bpf_ktime_get_ns();
	thread->wakeup.is_by_interrupt = is_in_interrupt(waker, arguments);
	thread->wakeup.tid = id_of(waker);
	__u64 *name = (__u64 *)thread->wakeup.name, *comm = (__u64 *)SCHEDULED(waker)->comm;
	name[0] = comm[0];
	name[1] = comm[1];
	return 0;
}

/* Runs once for each task, at the start. The recorder reads the stacks of these itself. */
SEC("iter/task")
int find_sleepers(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct clew_bpf_thread *thread = task ? watched_thread(task) : NULL;
	if (!thread || thread->has_switched || !SCHEDULED(task)->__state || SCHEDULED(task)->exit_state)
		return 0;
	struct lane *lane = claim_lane();
	if (!lane)
		return 0;
	struct clew_bpf_sample *sample = &lane->sample;
	begin_sample(lane, task, 0);
	sample->flags = CLEW_BPF_IS_SLEEPER;
	add_registers(lane, task);
	end_sample(lane, bpf_get_task_stack(task, sample->kernel_frames, sizeof(sample->kernel_frames), 0));
	release_lane(lane);
	return 0;
}

#endif
