/* The recorder's side of the BPF program, which copies stacks however deep they are. */
#ifndef CLEW_RECORD_BPF_SAMPLER_H
#define CLEW_RECORD_BPF_SAMPLER_H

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

struct clew_bpf;

/** Fails without the privileges, or on a kernel before 5.17 or without BTF. */
CLEW_MUST_USE struct clew_error *clew_bpf_load(struct clew_bpf **ret);
void clew_bpf_destroy(struct clew_bpf *bpf);
CLEW_DEFINE_CLEANUP(bpf)

/** For PERF_EVENT_IOC_SET_BPF. */
int clew_bpf_program(const struct clew_bpf *bpf);
/** Wakes its waiters when the ring is filling up. */
int clew_bpf_ring(const struct clew_bpf *bpf);
uint64_t clew_bpf_lost_samples(const struct clew_bpf *bpf);
/** One thread at a time may use the result. */
struct clew_kernel_names clew_bpf_kernel_names(struct clew_bpf *bpf);

/** Starts a round: what the kernel adds from now on waits for the next. */
void clew_bpf_mark(struct clew_bpf *bpf);

struct clew_bpf_sampled {
	struct clew_sample sample; /**< Its weight is the number of periods that it stands for. */
	uint32_t cpu;
	uint64_t event_id;
};

/** Gives the round's next sample, which is valid until the next call, or false at its end. */
bool clew_bpf_next(struct clew_bpf *bpf, struct clew_bpf_sampled *ret);

/** Whether the round reached its mark, rather than a record that is still being written. */
bool clew_bpf_is_drained(const struct clew_bpf *bpf);

#endif
