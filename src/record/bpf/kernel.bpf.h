/* The few kernel fields that the program reads. libbpf finds their offsets when it loads. */
#ifndef CLEW_RECORD_BPF_KERNEL_BPF_H
#define CLEW_RECORD_BPF_KERNEL_BPF_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "record/bpf/records.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
	int nr;
};
struct pid {
	unsigned level;
	struct upid numbers[1];
};
struct mm_struct {
	unsigned long start_stack, mmap_base;
};
struct vm_area_struct {
	unsigned long vm_end;
};
struct thread_struct {
	unsigned long fsbase;
	struct {
		unsigned long tp_value;
	} uw;
};
struct task_struct {
	unsigned flags;
	unsigned in_execve : 1;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
};
struct perf_event {
	struct perf_event *parent;
	__u64 id;
};
struct bpf_perf_event_data_kern {
	struct perf_event *event;
};
#pragma clang attribute pop

enum {
	PAGE_SIZE = 4096,
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000
};

/** Keeps the compiler from dropping or moving a bounds check that the verifier must see. */
#define KEEP_IN_REGISTER(value) __asm__ volatile("" : "+r"(value))

/** The user registers that decide what is copied. */
struct user_state {
	__u64 sp, thread_pointer, go_register;
};

#if defined(CLEW_BPF_aarch64)

/* Where ucontext holds uc_stack and the interrupted stack pointer. */
enum {
	RED_ZONE = 0,
	UC_STACK = 16,
	UC_SP = 176 + 8 + 31 * 8
};

static __always_inline void read_registers(struct task_struct *task, struct clew_bpf_sample *sample,
					   struct user_state *user)
{
	enum {
		PSTATE = 33,
		PSTATE_32_BIT = 0x10,
		ARM_SP = 13,
		GO_G = 28,
		SP = 31
	};
	__u64 *saved = (__u64 *)bpf_task_pt_regs(task), state = 0;
	bpf_probe_read_kernel(sample->registers, sizeof(sample->registers), saved);
	bpf_probe_read_kernel(&state, sizeof(state), saved + PSTATE);
	if (state & PSTATE_32_BIT) {
		sample->flags |= CLEW_BPF_IS_32_BIT;
		sample->registers[SP] = (__u32)sample->registers[ARM_SP];
	}
	*user = (struct user_state){ sample->registers[SP], task->thread.uw.tp_value,
				     sample->registers[GO_G] };
}

#else

enum {
	RED_ZONE = 128,
	UC_STACK = 16,
	UC_SP = 40 + 15 * 8
};

static __always_inline void read_registers(struct task_struct *task, struct clew_bpf_sample *sample,
					   struct user_state *user)
{
	// struct pt_regs, whose layout ptrace fixes.
	enum {
		R15,
		R14,
		R13,
		R12,
		BP,
		BX,
		R11,
		R10,
		R9,
		R8,
		AX,
		CX,
		DX,
		SI,
		DI,
		ORIG_AX,
		IP,
		CS,
		FLAGS,
		SP,
		COUNT
	};
	enum {
		USER32_CS = 0x23
	};
	const int perf_order[] = { AX, BX, CX, DX, SI, DI, BP, SP, IP, R8, R9, R10, R11, R12, R13, R14, R15 };
	__u64 saved[COUNT];
	bpf_probe_read_kernel(saved, sizeof(saved), (void *)bpf_task_pt_regs(task));
#pragma unroll
	for (unsigned i = 0; i < sizeof(perf_order) / sizeof(perf_order[0]); i++)
		sample->registers[i] = saved[perf_order[i]];
	if ((__u16)saved[CS] == USER32_CS)
		sample->flags |= CLEW_BPF_IS_32_BIT;
	*user = (struct user_state){ saved[SP], task->thread.fsbase, saved[R14] };
}

#endif

/** Returns 0 if the word cannot be read. A failed read costs a fault, so junk is not even tried.
 * It is not static, so that the verifier goes through it once and not at every call. */
__noinline __u64 user_word(__u64 address)
{
	__u64 word = 0;
	if (address >= 1 << 16 && !(address >> 48) && !(address % sizeof(word)))
		bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

#endif
