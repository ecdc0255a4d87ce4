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
	unsigned long start_stack, mmap_base, mmap_compat_base;
};
struct vm_area_struct {
	unsigned long vm_end;
};
struct desc_struct {
	__u16 limit0;
};
struct thread_struct {
	unsigned long fsbase;
	struct desc_struct tls_array[1];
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
	PAGE_SIZE = 4096, /**< The smallest. Larger pages are copied in parts of this size. */
	ADDRESS_BITS = 48,
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000
};

/** Keeps the compiler from dropping or moving a bounds check that the verifier must see. */
#define KEEP_IN_REGISTER(value) __asm__ volatile("" : "+r"(value))

/** The user registers that decide what is copied. */
struct user_state {
	__u64 sp, thread_pointer, go_register;
	__u64 mappings_top; /**< Only the main thread's stack lies above it. */
};

/*
 * Verifying the programs is much of a short recording's cost. The verifier goes through a function that is
 * not static only once, and not for every way that leads to it. Such a function must check its pointers.
 */

/** Returns 0 if the number cannot be read. A failed read costs a fault, so junk is not even tried. */
__noinline __u64 user_number(__u64 address, __u64 size)
{
	enum {
		LOWEST_ADDRESS = 1 << 16
	};
	__u64 number = 0;
	KEEP_IN_REGISTER(size);
	if (address >= LOWEST_ADDRESS && !(address >> ADDRESS_BITS) && !(address & (size - 1)) &&
	    size <= sizeof(number))
		bpf_probe_read_user(&number, size, (void *)address);
	return number;
}

static __always_inline __u64 user_word(__u64 address)
{
	return user_number(address, sizeof(__u64));
}

static __always_inline __u64 user_word_32(__u64 address)
{
	return user_number(address, sizeof(__u32));
}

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
	*user = (struct user_state){ sample->registers[SP], task->thread.uw.tp_value, sample->registers[GO_G],
				     task->mm->mmap_base };
}

/** The interrupted stack pointer, if a 32-bit signal frame on the stack at @p base has its context here. */
static __always_inline __u64 sp_in_context_32(__u64 context, __u64 base)
{
	enum {
		FLAGS_WITHOUT_SIGINFO = 0x5ac3c35a, // Such a frame has no uc_stack.
		STACK = 8,
		SP = 32 + 13 * 4
	};
	bool is_context = user_word_32(context) == FLAGS_WITHOUT_SIGINFO ||
			  (user_word_32(context + STACK) == base && !user_word(context));
	return is_context ? user_word_32(context + SP) : 0;
}

#else

enum {
	RED_ZONE = 128,
	UC_STACK = 16,
	UC_SP = 40 + 15 * 8,
	USER32_CS = 0x23
};

/** A 32-bit libc keeps it as the base of the thread's first segment descriptor. */
static __always_inline __u64 thread_pointer_32(struct task_struct *task)
{
	__u64 descriptor = 0;
	bpf_probe_read_kernel(&descriptor, sizeof(descriptor), &task->thread.tls_array);
	return (descriptor >> 16 & 0xffffff) | descriptor >> 56 << 24;
}

static __always_inline void read_registers(struct task_struct *task, struct clew_bpf_sample *sample,
					   struct user_state *user)
{
	__u64 *saved = sample->registers;
	bpf_probe_read_kernel(saved, CLEW_PT_REGS_COUNT * sizeof(*saved), (void *)bpf_task_pt_regs(task));
	*user = (struct user_state){ saved[CLEW_PT_SP], task->thread.fsbase, saved[CLEW_PT_R14],
				     task->mm->mmap_base };
	// A kernel that cannot run 32-bit programs lacks the field.
	if ((__u16)saved[CLEW_PT_CS] == USER32_CS && bpf_core_field_exists(task->mm->mmap_compat_base)) {
		sample->flags |= CLEW_BPF_IS_32_BIT;
		user->thread_pointer = thread_pointer_32(task);
		user->mappings_top = task->mm->mmap_compat_base;
	}
}

/** As above. Both kinds of frame hold a struct sigcontext, which has the stack pointer twice. */
static __always_inline __u64 sp_in_context_32(__u64 context, __u64 base)
{
	enum {
		SP = 7 * 4,
		CS = 15 * 4,
		SP_AT_SIGNAL = 17 * 4
	};
	__u64 sp = (__u16)user_word_32(context + CS) == USER32_CS ? user_word_32(context + SP) : 0;
	return sp && sp == user_word_32(context + SP_AT_SIGNAL) ? sp : 0;
}

#endif

#endif
