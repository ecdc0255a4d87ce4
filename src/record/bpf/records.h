/* What the BPF program and the recorder both know. */
#ifndef CLEW_RECORD_BPF_RECORDS_H
#define CLEW_RECORD_BPF_RECORDS_H

#include <linux/types.h>

enum {
	CLEW_BPF_REGISTERS = 33,
	CLEW_BPF_KERNEL_FRAMES = 127,
	CLEW_BPF_PIECE_SIZE = 64 << 10,
	CLEW_BPF_NAME_SIZE = 640,
};

/** Starts every record. A sample's pieces come first, and then the sample, among other CPUs' records. */
struct clew_bpf_head {
	__u32 serial; /**< Of the sample, in its lane. */
	__u16 lane;   /**< A CPU. */
	__u16 is_sample;
};

/** Stack bytes follow it. */
struct clew_bpf_piece {
	struct clew_bpf_head head;
	__u64 address;
};

enum {
	CLEW_BPF_HAS_REGISTERS = 1,
	CLEW_BPF_IS_32_BIT = 2,
	CLEW_BPF_IN_EXEC = 4,
	CLEW_BPF_REACHES_TOP = 8,
};

/** It ends with the last kernel frame. */
struct clew_bpf_sample {
	struct clew_bpf_head head;
	__u64 time_ns, event_id;
	__u32 pid, tid;
	__u32 flags;
	__u32 skipped; /**< Samples that it stands for besides itself. */
	struct clew_bpf_goroutine {
		__u64 low, high; /**< Its stack. */
		__u64 sp, pc;	 /**< Where it left that for its thread's own. */
	} goroutine;
	__u64 registers[CLEW_BPF_REGISTERS]; /**< As perf would give them. */
	__u64 kernel_frames[CLEW_BPF_KERNEL_FRAMES];
};

/** The program's global variables, which the recorder maps. */
struct clew_bpf_shared {
	__u64 lost_samples;
	__u64 address_to_name;
	__u32 pid_level; /**< Of the recorder's pid namespace. */
	char name[CLEW_BPF_NAME_SIZE];
};

#endif
