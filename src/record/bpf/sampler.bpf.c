/* The programs that run at each sample or event. The recorder loads those that it needs. */
#include "record/bpf/waits.bpf.h"

/* The kernel keeps the helpers for reading memory from other licences. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct perf_event_attr___period {
	__u64 sample_period;
};
struct perf_event___period {
	struct perf_event_attr___period attr;
};
#pragma clang attribute pop

/** An inherited event goes by the one that was opened. */
static __always_inline struct perf_event *opened_event(struct bpf_perf_event_data_kern *context)
{
	struct perf_event *event = BPF_CORE_READ(context, event), *parent = BPF_CORE_READ(event, parent);
	return parent ? parent : event;
}

/** Returns whether the sample is skipped, and otherwise has it stand for those that were. */
static __always_inline bool is_resting(struct lane *lane)
{
	struct clew_bpf_sample *sample = &lane->sample;
	bool is_same = sample->tid == lane->resting_tid && sample->event_id == lane->resting_event;
	// While the recorder lags, another such stack might not fit.
	if (is_same &&
	    (sample->time_ns < lane->rest_until_ns || unread_bytes() > shared.room_for_pieces / 2)) {
		lane->skipped++;
		return true;
	}
	if (is_same) {
		sample->skipped = lane->skipped;
		lane->skipped = 0;
	}
	return false;
}

static __always_inline void rest_after_large_stack(struct lane *lane)
{
	enum {
		VERY_MANY_PAGES = 128,
		REST_FACTOR = 5
	};
	const struct clew_bpf_sample *sample = &lane->sample;
	if (lane->pages < VERY_MANY_PAGES)
		return;
	// A lane keeps count for one thread only.
	__sync_fetch_and_add(&shared.lost_samples, lane->skipped);
	lane->skipped = 0;
	lane->resting_tid = sample->tid;
	lane->resting_event = sample->event_id;
	lane->rest_until_ns = sample->time_ns + REST_FACTOR * (bpf_ktime_get_ns() - sample->time_ns);
}

static __always_inline void send_sample(void *context)
{
	struct lane *lane = find_lane(0);
	if (!lane)
		return;
	struct task_struct *task = bpf_get_current_task_btf();
	struct perf_event *event = opened_event(context);
	bool takes_every_one = BPF_CORE_READ((struct perf_event___period *)event, attr.sample_period) == 1;
	begin_sample(lane, task, BPF_CORE_READ(event, id));
	if (takes_every_one || !is_resting(lane)) {
		send_stacks(lane, task, context);
		if (!takes_every_one)
			rest_after_large_stack(lane);
	}
}

/* Returning 0 keeps perf from writing a sample of its own. */
SEC("perf_event")
int on_sample(void *context)
{
	send_sample(context);
	return 0;
}

SEC("perf_event")
int on_shared_sample(void *context)
{
	if (is_named(bpf_get_current_task_btf()))
		send_sample(context);
	return 0;
}

static __always_inline bool send_fields(struct lane *lane, void *fields, union clew_bpf_cookie cookie)
{
	__u16 last[2] = { 0 }; // An offset and a size.
	if (cookie.last_locator)
		bpf_probe_read_kernel(last, sizeof(last), fields + cookie.last_locator * sizeof(last));
	__u64 size = last[0] + last[1] > cookie.fixed_size ? last[0] + last[1] : cookie.fixed_size;
	KEEP_IN_REGISTER(size);
	if (size > CLEW_BPF_LONGEST_FIELDS)
		size = CLEW_BPF_LONGEST_FIELDS;
	bpf_probe_read_kernel(lane->bytes, size, fields);
	lane->piece.head.kind = CLEW_BPF_FIELDS;
	bool is_sent = !bpf_ringbuf_output(&ring, &lane->piece, sizeof(lane->piece) + size, BPF_RB_NO_WAKEUP);
	lane->piece.head.kind = CLEW_BPF_PIECE;
	if (!is_sent)
		__sync_fetch_and_add(&shared.lost_samples, 1);
	return is_sent;
}

static __always_inline void send_event(void *context, bool has_fields)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct lane *lane = is_watched(task) ? claim_lane() : NULL;
	if (!lane)
		return;
	union clew_bpf_cookie cookie = { .whole = bpf_get_attach_cookie(context) };
	begin_sample(lane, task, cookie.event_id);
	if (!has_fields || send_fields(lane, context, cookie))
		send_stacks(lane, task, cookie.omits_kernel ? NULL : context);
	release_lane(lane);
}

/* Returning 0 would hide the event from every other user of perf. */
SEC("tracepoint")
int on_tracepoint(void *context)
{
	send_event(context, true);
	return 1;
}

SEC("uprobe")
int on_probe(void *context)
{
	send_event(context, false);
	return 0;
}

/*
 * The recorder runs this itself: at the start, and for each kernel address. A thousand names cost less
 * than reading /proc/kallsyms once.
 */
SEC("syscall")
int serve_recorder(void *context)
{
	static const char format[] = "%ps";
	shared.recorder = bpf_get_current_pid_tgid() >> 32;
	shared.pid_level = bpf_get_current_task_btf()->thread_pid->level;
	shared.pid_offset = bpf_core_field_offset(((struct pid *)0)->numbers) +
			    shared.pid_level * bpf_core_type_size(struct upid) +
			    bpf_core_field_offset(((struct upid *)0)->nr);
	bpf_snprintf(shared.name, sizeof(shared.name), format, &shared.address_to_name, sizeof(__u64));
	return 0;
}
