/* What the BPF program and the recorder both know. */
#ifndef CLEW_RECORD_BPF_RECORDS_H
#define CLEW_RECORD_BPF_RECORDS_H

#include <linux/types.h>

#include "trace/goroutine.h"

enum {
	CLEW_BPF_REGISTERS = 33,
	CLEW_BPF_KERNEL_FRAMES = 127,
	CLEW_BPF_PIECE_SIZE = 64 << 10,
	CLEW_BPF_NAME_SIZE = 640,
	CLEW_BPF_MOST_LANES = 4, /**< For each CPU. */
	CLEW_BPF_LONGEST_FIELDS = 8 << 10,
	CLEW_BPF_WAIT_SLOTS = 8,
};

enum clew_bpf_kind {
	CLEW_BPF_PIECE,
	CLEW_BPF_FIELDS, /**< A piece that holds a tracepoint's record. */
	CLEW_BPF_SAMPLE,
	CLEW_BPF_SWITCH,
};

/** Starts every record. A sample's pieces come first, and then the sample, among other CPUs' records. */
struct clew_bpf_head {
	__u32 serial; /**< Of the sample, in its lane. */
	__u16 lane;
	__u16 kind;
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
	CLEW_BPF_IS_WAIT = 16,	  /**< Its event id is the slot that is to hold it. */
	CLEW_BPF_IS_SLEEPER = 32, /**< It was found asleep, and no stack was copied. */
};

/** The words of x86-64's struct pt_regs, whose layout ptrace fixes. */
enum {
	CLEW_PT_R15,
	CLEW_PT_R14,
	CLEW_PT_R13,
	CLEW_PT_R12,
	CLEW_PT_BP,
	CLEW_PT_BX,
	CLEW_PT_R11,
	CLEW_PT_R10,
	CLEW_PT_R9,
	CLEW_PT_R8,
	CLEW_PT_AX,
	CLEW_PT_CX,
	CLEW_PT_DX,
	CLEW_PT_SI,
	CLEW_PT_DI,
	CLEW_PT_ORIG_AX,
	CLEW_PT_IP,
	CLEW_PT_CS,
	CLEW_PT_FLAGS,
	CLEW_PT_SP,
	CLEW_PT_REGS_COUNT,
};

/** It ends with the last kernel frame. */
struct clew_bpf_sample {
	struct clew_bpf_head head;
	__u64 time_ns;
	__u32 event_id, pid, tid;
	__u32 flags;
	__u32 skipped; /**< Samples that it stands for besides itself. */
	struct clew_goroutine goroutine;
	__u64 registers[CLEW_BPF_REGISTERS]; /**< The start of struct pt_regs. */
	__u64 kernel_frames[CLEW_BPF_KERNEL_FRAMES];
};

struct clew_bpf_wakeup {
	__u64 time_ns; /**< 0 if there has been none since the thread last got a CPU. */
	__u32 tid, is_by_interrupt;
	char name[16];
};

/** The ids of a side that is not recorded are 0. */
struct clew_bpf_switch {
	struct clew_bpf_head head;
	__u64 time_ns;
	__u32 cpu;
	__u8 slot, is_repeat, is_runnable;
	__u8 is_last; /**< The leaving thread has ended. */
	__u32 leaving_pid, leaving_tid;
	__u32 entering_pid, entering_tid;
	struct clew_bpf_wakeup wakeup;
};

/** The program's own notes on a recorded thread. They start as zeros. */
struct clew_bpf_thread {
	struct clew_bpf_wakeup wakeup;
	__u64 budget_ns;
	__u64 cpu_time_ns; /**< Its total as it left a CPU, or 0 once it is seen to be back. */
	__u64 fingerprints[CLEW_BPF_WAIT_SLOTS];
	__u32 next_slot, has_switched;
};

/** What a tracepoint or a probe is attached with. */
union clew_bpf_cookie {
	__u64 whole;
	struct {
		__u32 event_id;
		__u16 fixed_size;  /**< Of a tracepoint's record. */
		__u8 last_locator; /**< The 32-bit word of it that locates its last text or array, or 0. */
		__u8 omits_kernel; /**< Its kernel frames are always the same, and slow to get. */
	};
};

enum clew_bpf_scope {
	CLEW_BPF_NO_TASKS,
	CLEW_BPF_NAMED_TASKS,
	CLEW_BPF_CGROUP,
	CLEW_BPF_ALL_TASKS,
};

/** The program's global variables, which the recorder maps. */
struct clew_bpf_shared {
	__u64 lost_samples, lost_switches;
	__u64 has_cut_stacks; /**< For want of room in the ring. */
	__u64 address_to_name;
	__u64 cgroup_id;
	__u64 room_for_pieces, wakeup_level; /**< In unread bytes of the ring. */
	__u32 scope, lanes_per_cpu;
	__s32 recorder;	  /**< Its pid in the initial namespace. */
	__u32 pid_level;  /**< Of the recorder's pid namespace. */
	__u32 pid_offset; /**< Of that level's number in a struct pid. */
	char name[CLEW_BPF_NAME_SIZE];
};

#endif
