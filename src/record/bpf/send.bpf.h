/* Sends a thread's registers, kernel frames and used stack to the recorder. */
#ifndef CLEW_RECORD_BPF_SEND_BPF_H
#define CLEW_RECORD_BPF_SEND_BPF_H

#include "record/bpf/stacks.bpf.h"
#include "record/bpf/tasks.bpf.h"

static __always_inline struct lane *find_lane(__u32 number)
{
	__u32 index = bpf_get_smp_processor_id() * shared.lanes_per_cpu + number;
	struct lane *lane = bpf_map_lookup_elem(&lanes, &index);
	if (lane)
		lane->sample.head.lane = index;
	return lane;
}

/**
 * One program can interrupt another, so a CPU has several lanes. The first is for perf's samples, which never
 * interrupt each other. Returns NULL if all the rest are in use.
 */
static __always_inline struct lane *claim_lane(void)
{
	for (__u32 i = 1; i < CLEW_BPF_MOST_LANES; i++) {
		struct lane *lane = find_lane(i);
		if (!lane)
			break;
		__sync_fetch_and_add(&lane->claims, 1);
		if (*(volatile __u32 *)&lane->claims == 1)
			return lane;
		__sync_fetch_and_add(&lane->claims, -1);
	}
	__sync_fetch_and_add(&shared.lost_samples, 1);
	return NULL;
}

static __always_inline void release_lane(struct lane *lane)
{
	__sync_fetch_and_add(&lane->claims, -1);
}

static __always_inline void begin_sample(struct lane *lane, struct task_struct *task, __u32 event_id)
{
	struct clew_bpf_sample *sample = &lane->sample;
	sample->head = (struct clew_bpf_head){ sample->head.serial + 1, sample->head.lane, CLEW_BPF_SAMPLE };
	lane->piece.head = (struct clew_bpf_head){ sample->head.serial, sample->head.lane, CLEW_BPF_PIECE };
	lane->pages = 0;
	lane->is_cut = false;
	sample->time_ns = bpf_ktime_get_ns();
	sample->event_id = event_id;
	sample->pid = id_of(task->group_leader);
	sample->tid = id_of(task);
	sample->flags = sample->skipped = 0;
	sample->goroutine = (struct clew_goroutine){ 0 };
}

/** Returns false if the task has none. */
static __always_inline bool add_registers(struct lane *lane, struct task_struct *task)
{
	if (!has_user_state(task))
		return false;
	read_registers(task, &lane->sample, &lane->user);
	lane->sample.flags |= CLEW_BPF_HAS_REGISTERS;
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		lane->sample.flags |= CLEW_BPF_IN_EXEC;
	return true;
}

/** @param kernel_size What the kernel returned for the frames: their bytes, or an error. */
static __always_inline bool end_sample(struct lane *lane, __u64 kernel_size)
{
	struct clew_bpf_sample *sample = &lane->sample;
	KEEP_IN_REGISTER(kernel_size);
	if (kernel_size > sizeof(sample->kernel_frames))
		kernel_size = 0;
	// The recorder looks often enough by itself, unless the stacks are large or many.
	bool wakes = unread_bytes() >= shared.wakeup_level;
	if (wakes)
		shared.wakeup_level = -1;
	if (!bpf_ringbuf_output(&ring, sample, sizeof(*sample) - sizeof(sample->kernel_frames) + kernel_size,
				wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		return true;
	__sync_fetch_and_add(&shared.lost_samples, 1 + sample->skipped);
	return false;
}

/** Late in exec, the registers point into memory that is gone, and each page tried would cost a fault. */
static __always_inline bool has_lost_stack(const struct clew_bpf_sample *sample, __u64 sp)
{
	char byte;
	return (sample->flags & CLEW_BPF_IN_EXEC) && bpf_probe_read_user(&byte, sizeof(byte), (void *)sp);
}

/**
 * Finishes a sample of the running task. Returns whether the ring took it.
 * @param context NULL to leave out the kernel's frames.
 */
static __always_inline bool send_stacks(struct lane *lane, struct task_struct *task, void *context)
{
	struct clew_bpf_sample *sample = &lane->sample;
	if (add_registers(lane, task) && !has_lost_stack(sample, lane->user.sp) && copy_stacks(lane))
		sample->flags |= CLEW_BPF_REACHES_TOP;
	return end_sample(lane, context ? bpf_get_stack(context, sample->kernel_frames,
							sizeof(sample->kernel_frames), 0)
					: 0);
}

#endif
