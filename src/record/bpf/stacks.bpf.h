/* Which memory is a thread's stack. */
#ifndef CLEW_RECORD_BPF_STACKS_BPF_H
#define CLEW_RECORD_BPF_STACKS_BPF_H

#include "record/bpf/copy.bpf.h"

enum {
	LARGEST_STACK = 1 << 30,
	LARGEST_GUESS = 1 << 20,
	LARGEST_THREAD_GUESS = 16 << 20
};

static long note_end(struct task_struct *task, struct vm_area_struct *area, __u64 *end)
{
	*end = area->vm_end;
	return 0;
}

/** Returns whether the copy reaches the top of the stack. */
__noinline int copy_ordinary_stack(struct lane *lane, __u64 sp)
{
	if (!lane)
		return false;
	struct task_struct *task = bpf_get_current_task_btf();
	// The arguments and the environment lie above start_stack.
	__u64 top = task->mm->start_stack + sizeof(__u64), end = 0;
	bool is_top_known = true;
	// During exec, start_stack may be the next program's, with up to a gigabyte of nothing below it.
	bool is_main = sp > lane->user.mappings_top && !(lane->sample.flags & CLEW_BPF_IN_EXEC);
	if (!is_main || top - sp >= LARGEST_STACK) {
		// This fails while the mappings are being changed.
		bpf_find_vma(task, sp, note_end, &end, 0);
		// libc puts a thread's own data just above its stack.
		top = lane->user.thread_pointer;
		if (top - sp >= (end ? end - sp : LARGEST_THREAD_GUESS)) {
			// A coroutine's stack may be any part of the heap.
			is_top_known = end - sp <= LARGEST_GUESS;
			top = is_top_known ? end : sp + (end ? LARGEST_GUESS : CLEW_BPF_PIECE_SIZE);
		}
	}
	return copy_range(lane, sp - RED_ZONE, top) & is_top_known;
}

struct context_search {
	__u64 base, size, interrupted_sp;
};

static long try_context(__u32 index, struct context_search *search)
{
	enum {
		ALIGNMENT = 16,
		SS_SIZE = 16
	};
	__u64 context = ((search->base + search->size) & -ALIGNMENT) - UC_SP / ALIGNMENT * ALIGNMENT -
			(__u64)index * ALIGNMENT;
	if (context < search->base)
		return 1;
	if (user_word(context + UC_STACK) != search->base ||
	    user_word(context + UC_STACK + SS_SIZE) != search->size)
		return 0;
	search->interrupted_sp = user_word(context + UC_SP);
	return 1;
}

static long try_context_32(__u32 index, struct context_search *search)
{
	__u64 context = ((search->base + search->size) & -sizeof(__u32)) - (__u64)index * sizeof(__u32);
	if (context < search->base)
		return 1;
	search->interrupted_sp = sp_in_context_32(context, search->base);
	return search->interrupted_sp != 0;
}

/** The stack pointer in the signal frame at the top of an alternate stack, or 0. */
__noinline __u64 find_interrupted_sp(__u64 base, __u64 size, int is_32_bit)
{
	// The frame's size depends on the processor, so it is known by its own record of the stack.
	enum {
		MOST_TRIES = 1024,
		MOST_TRIES_32 = 4096
	};
	struct context_search search = { base, size, 0 };
	if (is_32_bit)
		bpf_loop(MOST_TRIES_32, try_context_32, &search, 0);
	else
		bpf_loop(MOST_TRIES, try_context, &search, 0);
	return search.interrupted_sp;
}

static __always_inline uint64_t read_go_field(void *unused, uint64_t address, uint64_t index)
{
	return user_word(address + index * sizeof(uint64_t));
}

#define GO_MEMORY ((struct clew_go_memory){ read_go_field })

__noinline __u64 find_g0(__u64 g)
{
	return clew_go_find_g0(GO_MEMORY, g);
}

/*
 * Before Linux 6.7 the verifier goes through a loop's body once, and drops what that one turn cannot reach.
 * It knows nothing of a lane's contents, so the search is kept there.
 */
static long try_go_field(__u32 index, struct lane **lane)
{
	return clew_go_try_field(GO_MEMORY, &(*lane)->go_search, index);
}

/** Copies what a Go thread needs besides its own stack. Returns true if that is all it needs. */
__noinline int copy_goroutine(struct lane *lane, __u64 sp, __u64 g0)
{
	// The runtime calls the vDSO without saving where it was, so more is copied than the saved sp asks.
	enum {
		MARGIN = 16 << 10
	};
	if (!lane)
		return false;
	lane->go_search = (struct clew_go_search){ g0, clew_go_field(GO_MEMORY, g0, CLEW_G_M) };
	bpf_loop(CLEW_M_FIELDS_TO_TRY, try_go_field, &lane, 0);
	struct clew_goroutine *found = &lane->sample.goroutine;
	*found = clew_go_describe(GO_MEMORY, &lane->go_search);
	__u64 size = found->high - found->low, start = found->sp - MARGIN;
	if (sp - found->low < size)
		return copy_range(lane, sp, found->high) | true;
	copy_range(lane, start - found->low < size ? start : found->low, found->high);
	// Threads that Go starts without libc have their stacks in its heap.
	__u64 high = clew_go_field(GO_MEMORY, g0, CLEW_G_STACK_HIGH);
	if (sp < clew_go_field(GO_MEMORY, g0, CLEW_G_STACK_LOW) || sp >= high || sp > lane->user.mappings_top)
		return false;
	return copy_range(lane, sp - RED_ZONE, high + PAGE_SIZE / 2) | true;
}

/** Of the running task. Returns whether the last range copied ends at the top of its stack. */
__noinline int copy_stacks(struct lane *lane)
{
	if (!lane)
		return false;
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 sp = lane->user.sp, alternate = task->sas_ss_sp, alternate_size = task->sas_ss_size;
	if (sp - alternate < alternate_size) {
		copy_range(lane, sp - RED_ZONE, alternate + alternate_size);
		sp = find_interrupted_sp(alternate, alternate_size, lane->sample.flags & CLEW_BPF_IS_32_BIT);
		if (!sp)
			return false;
	}
	__u64 g0 = find_g0(user_word(lane->user.thread_pointer - sizeof(__u64)));
	g0 = g0 ? g0 : find_g0(lane->user.go_register);
	return g0 && copy_goroutine(lane, sp, g0) ? false : copy_ordinary_stack(lane, sp);
}

#endif
