/* The recorder's side of the BPF program, which copies stacks however deep they are. */
#ifndef CLEW_RECORD_BPF_SAMPLER_H
#define CLEW_RECORD_BPF_SAMPLER_H

#include "record/bpf/records.h"
#include "support/error.h"
#include "trace/namer.h"
#include "trace/trace.h"

/** The ELF machine of this program, and so of the kernel as far as it can tell. */
#if defined(__x86_64__)
#define CLEW_OWN_MACHINE CLEW_EM_X86_64
#elif defined(__aarch64__)
#define CLEW_OWN_MACHINE CLEW_EM_AARCH64
#elif defined(__arm__)
#define CLEW_OWN_MACHINE CLEW_EM_ARM
#endif

enum clew_bpf_program {
	CLEW_BPF_ON_SAMPLE,
	CLEW_BPF_ON_SHARED_SAMPLE, /**< For an event that other tasks raise too. */
	CLEW_BPF_ON_TRACEPOINT,
	CLEW_BPF_ON_PROBE,
	/* These attach themselves. */
	CLEW_BPF_ON_FORK,
	CLEW_BPF_ON_WAKING,
	CLEW_BPF_ON_SWITCH,
	CLEW_BPF_FIND_SLEEPERS,
	CLEW_BPF_PROGRAM_COUNT
};

/** The kernel takes milliseconds to verify a program, so only these are loaded. */
struct clew_bpf_needs {
	bool programs[CLEW_BPF_PROGRAM_COUNT];
	bool filters_tasks; /**< Some of them run for every task. */
	size_t ring_size;   /**< The least for each CPU. */
};

struct clew_bpf;

/** Fails without the privileges, or on a kernel before 5.17 or without BTF. */
CLEW_MUST_USE struct clew_error *clew_bpf_load(struct clew_bpf_needs needs, struct clew_bpf **ret);
void clew_bpf_destroy(struct clew_bpf *bpf);
CLEW_DEFINE_CLEANUP(bpf)

/* These choose the tasks for the programs that would run for all. */
CLEW_MUST_USE struct clew_error *clew_bpf_watch_process(struct clew_bpf *bpf, uint32_t pid);
void clew_bpf_watch_cgroup(struct clew_bpf *bpf, uint64_t id);
void clew_bpf_watch_all(struct clew_bpf *bpf);
void clew_bpf_start(struct clew_bpf *bpf);
void clew_bpf_stop(struct clew_bpf *bpf);

/** Puts a record in the ring for each watched thread that sleeps. On failure, errno says why. */
bool clew_bpf_find_sleepers(struct clew_bpf *bpf);

/** Its descriptor, for a perf event. */
int clew_bpf_program(const struct clew_bpf *bpf, enum clew_bpf_program program);
/** Wakes its waiters when the ring is filling up. */
int clew_bpf_ring(const struct clew_bpf *bpf);

struct clew_bpf_losses {
	uint64_t samples, switches;
	bool has_cut_stacks;
};

struct clew_bpf_losses clew_bpf_losses(const struct clew_bpf *bpf);

/** One thread at a time may use the result. */
struct clew_kernel_names clew_bpf_kernel_names(struct clew_bpf *bpf);

/** Starts a round: what the kernel adds from now on waits for the next. */
void clew_bpf_mark(struct clew_bpf *bpf);

struct clew_bpf_record {
	const struct clew_bpf_switch *context_switch; /**< If set, the rest is not. */
	struct clew_sample sample; /**< Its weight is the number of periods that it stands for. */
	uint32_t cpu, event_id, flags;
	struct clew_bytes fields;
};

/** Gives the round's next record, which is valid until the next call, or false at its end. */
bool clew_bpf_next(struct clew_bpf *bpf, struct clew_bpf_record *ret);

/** Whether the round reached its mark, rather than a record that is still being written. */
bool clew_bpf_is_drained(const struct clew_bpf *bpf);

#endif
