/* Runs at each sample, and sends the registers and the used part of the stack to the recorder. */
#include "record/bpf/stacks.bpf.h"

/* The kernel keeps the helpers for reading memory from other licences. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct clew_bpf_shared shared;

/** A task's id as the recorder sees it, also from a pid namespace below the recorder's. */
static __always_inline __u32 id_of(struct pid *pid)
{
	int id = 0;
	char *number = (char *)&pid->numbers + shared.pid_level * bpf_core_type_size(struct upid);
	if (BPF_CORE_READ(pid, level) >= shared.pid_level)
		bpf_probe_read_kernel(&id, sizeof(id),
				      number + bpf_core_field_offset(((struct upid *)0)->nr));
	return id;
}

/** An inherited event goes by the id of the one that was opened. */
static __always_inline __u64 id_of_event(struct bpf_perf_event_data_kern *context)
{
	struct perf_event *event = BPF_CORE_READ(context, event), *parent = BPF_CORE_READ(event, parent);
	return BPF_CORE_READ(parent ? parent : event, id);
}

static __always_inline void copy_user_state(struct lane *lane, struct task_struct *task)
{
	enum {
		VERY_MANY_PAGES = 128,
		REST_FACTOR = 5
	};
	struct clew_bpf_sample *sample = &lane->sample;
	struct user_state user;
	read_registers(task, sample, &user);
	sample->flags |= CLEW_BPF_HAS_REGISTERS;
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		sample->flags |= CLEW_BPF_IN_EXEC;
	lane->piece.head = (struct clew_bpf_head){ sample->head.serial, sample->head.lane, false };
	lane->pages = 0;
	lane->is_cut = false;
	if (copy_stacks(lane, task, &user))
		sample->flags |= CLEW_BPF_REACHES_TOP;
	if (lane->pages >= VERY_MANY_PAGES) {
		lane->resting_tid = sample->tid;
		lane->rest_until_ns = sample->time_ns + REST_FACTOR * (bpf_ktime_get_ns() - sample->time_ns);
	}
}

static __always_inline void send_sample(struct lane *lane, void *context)
{
	struct clew_bpf_sample *sample = &lane->sample;
	__u64 size = bpf_get_stack(context, sample->kernel_frames, sizeof(sample->kernel_frames), 0);
	KEEP_IN_REGISTER(size);
	if (size > sizeof(sample->kernel_frames))
		size = 0;
	// The recorder looks often enough by itself, unless the stacks are large.
	__u64 wakeup = ring_fill() >= 2 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
	if (bpf_ringbuf_output(&ring, sample, sizeof(*sample) - sizeof(sample->kernel_frames) + size, wakeup))
		__sync_fetch_and_add(&shared.lost_samples, 1 + sample->skipped);
}

/* Returning 0 keeps perf from writing a sample of its own. */
SEC("perf_event")
int on_sample(void *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct lane *lane = bpf_map_lookup_elem(&lanes, &cpu);
	if (!lane)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct clew_bpf_sample *sample = &lane->sample;
	sample->time_ns = bpf_ktime_get_ns();
	sample->pid = id_of(BPF_CORE_READ(task, group_leader, thread_pid));
	sample->tid = id_of(BPF_CORE_READ(task, thread_pid));
	bool is_resting = sample->tid == lane->resting_tid;
	if (is_resting && sample->time_ns < lane->rest_until_ns) {
		lane->skipped++;
		return 0;
	}
	sample->skipped = is_resting ? lane->skipped : 0;
	if (!is_resting)
		__sync_fetch_and_add(&shared.lost_samples, lane->skipped);
	lane->skipped = 0;
	sample->head = (struct clew_bpf_head){ sample->head.serial + 1, cpu, true };
	sample->event_id = id_of_event(context);
	sample->flags = 0;
	sample->goroutine = (struct clew_bpf_goroutine){ 0 };
	if (task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER)))
		copy_user_state(lane, task);
	send_sample(lane, context);
	return 0;
}

/* The recorder runs these two itself. */

SEC("syscall")
int note_namespace(void *context)
{
	shared.pid_level = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid, level);
	return 0;
}

/* A thousand of these cost less than reading /proc/kallsyms once. */
SEC("syscall")
int name_address(void *context)
{
	static const char format[] = "%ps";
	bpf_snprintf(shared.name, sizeof(shared.name), format, &shared.address_to_name, sizeof(__u64));
	return 0;
}
