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

static __always_inline bool copy_ordinary_stack(struct lane *lane, struct task_struct *task, __u64 sp,
						const struct user_state *user)
{
	__u64 thread_pointer = user->thread_pointer;
	// During exec, start_stack may be the next program's, with up to a gigabyte of nothing below it.
	bool is_main = sp > user->mappings_top && !(lane->sample.flags & CLEW_BPF_IN_EXEC);
	// The arguments and the environment lie above start_stack.
	__u64 start_stack = task->mm->start_stack, end = 0;
	if (is_main && start_stack - sp < LARGEST_STACK)
		return copy_range(lane, sp - RED_ZONE, start_stack + sizeof(__u64));
	// This fails while the mappings are being changed.
	bpf_find_vma(task, sp, note_end, &end, 0);
	// libc puts a thread's own data just above its stack.
	if (end ? thread_pointer > sp && thread_pointer < end : thread_pointer - sp < LARGEST_THREAD_GUESS)
		return copy_range(lane, sp - RED_ZONE, thread_pointer);
	// A coroutine's stack may be any part of the heap.
	bool is_known = end && end - sp <= LARGEST_GUESS;
	return copy_range(lane, sp - RED_ZONE,
			  is_known ? end : sp + (end ? LARGEST_GUESS : CLEW_BPF_PIECE_SIZE)) &&
	       is_known;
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
static __always_inline __u64 find_interrupted_sp(__u64 base, __u64 size, bool is_32_bit)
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

/* The fields of Go's `g` and `m` that have kept their places since Go 1.4. */
enum {
	G_STACK_LOW = 0,
	G_STACK_HIGH = 8,
	G_M = 48,
	G_SAVED_SP = 56,
	G_SAVED_PC = 64,
	M_G0 = 0
};

/** The `m` of @p g, if that really is a goroutine, or 0. */
__noinline __u64 go_thread_of(__u64 g)
{
	__u64 m = user_word(g + G_M), g0 = user_word(m + M_G0);
	return m && g0 != m && user_word(g0 + G_M) == m &&
			       user_word(g0 + G_STACK_LOW) < user_word(g0 + G_STACK_HIGH)
		       ? m
		       : 0;
}

struct goroutine_search {
	__u64 m, signal_g, current_g;
};

/* m.curg moves between releases. It is the second of m's goroutines after m.gsignal's place. */
static long try_goroutine(__u32 index, struct goroutine_search *search)
{
	enum {
		FIRST_FIELD = 72
	}; // After g0, morebuf and divmod.
	__u64 g0 = user_word(search->m + M_G0),
	      g = user_word(search->m + FIRST_FIELD + index * sizeof(__u64));
	if (!g || g == g0 || g == search->signal_g || user_word(g + G_M) != search->m)
		return 0;
	if (search->signal_g) {
		search->current_g = g;
		return 1;
	}
	search->signal_g = g;
	return 0;
}

__noinline int is_on_stack_of(__u64 g, __u64 sp)
{
	return sp >= user_word(g + G_STACK_LOW) && sp < user_word(g + G_STACK_HIGH);
}

/** Copies what a Go thread needs besides its own stack. Returns true if that is all it needs. */
static __always_inline bool copy_goroutine(struct lane *lane, const struct user_state *user, __u64 sp)
{
	// The runtime calls the vDSO without saving where it was, so more is copied than the saved sp asks.
	enum {
		MOST_FIELDS = 20,
		MARGIN = 16 << 10
	};
	__u64 g = user_word(user->thread_pointer - sizeof(__u64)), m = go_thread_of(g);
	if (!m) {
		g = user->go_register;
		m = go_thread_of(g);
	}
	if (!m)
		return false;
	__u64 g0 = user_word(m + M_G0);
	if (g == g0 || !is_on_stack_of(g, sp)) {
		struct goroutine_search search = { m, 0, 0 };
		bpf_loop(MOST_FIELDS, try_goroutine, &search, 0);
		g = search.current_g ? search.current_g : g0;
	}
	struct clew_bpf_goroutine *found = &lane->sample.goroutine;
	*found = (struct clew_bpf_goroutine){ .sp = user_word(g + G_SAVED_SP),
					      .pc = user_word(g + G_SAVED_PC) };
	if (g != g0) {
		found->low = user_word(g + G_STACK_LOW);
		found->high = user_word(g + G_STACK_HIGH);
	}
	if (sp >= found->low && sp < found->high) {
		copy_range(lane, sp, found->high);
		return true;
	}
	if (g != g0)
		copy_range(lane,
			   found->sp - found->low - MARGIN < found->high - found->low ? found->sp - MARGIN
										      : found->low,
			   found->high);
	// Threads that Go starts without libc have their stacks in its heap.
	if (!is_on_stack_of(g0, sp) || sp > user->mappings_top)
		return false;
	copy_range(lane, sp - RED_ZONE, user_word(g0 + G_STACK_HIGH) + PAGE_SIZE / 2);
	return true;
}

/** Returns whether the last range copied ends at the top of its stack. */
static __always_inline bool copy_stacks(struct lane *lane, struct task_struct *task,
					const struct user_state *user)
{
	__u64 sp = user->sp, alternate = task->sas_ss_sp, alternate_size = task->sas_ss_size;
	if (sp - alternate < alternate_size) {
		copy_range(lane, sp - RED_ZONE, alternate + alternate_size);
		sp = find_interrupted_sp(alternate, alternate_size, user->is_32_bit);
	}
	return sp && !copy_goroutine(lane, user, sp) && copy_ordinary_stack(lane, task, sp, user);
}

#endif
