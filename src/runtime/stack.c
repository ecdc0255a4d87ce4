/*
 * Asking the kernel about each page would cost more than the walk. A thread's own stack stays mapped from
 * any live frame to its top, so that part is asked about once. Other stacks may be freed at any time.
 */
#include "runtime/stack.h"

#include <pthread.h>

#include "runtime/cursor.h"
#include "runtime/hash.h"
#include "runtime/kernel.h"
#include "runtime/racy.h"
#include "unwind/sequence.h"

enum {
	THREAD_BITS = 8,
	DEEPEST_STACK = 1 << 30,
	MOST_DETOURS = 1024,
};

struct extent {
	uintptr_t thread;
	uintptr_t floor; /**< Nothing below it is part of this thread's stack. */
	uintptr_t low, top;
};

/* Not thread-local: the first use of such a variable may allocate, and older Bionic has none. */
static struct remembered_extent {
	struct clew_sequence sequence;
	struct extent extent;
} extents[1 << THREAD_BITS];

/* The kernel puts its random bytes above the first stack, and every libc a thread's descriptor above its. */
static struct extent empty_extent(uintptr_t thread)
{
	bool is_first = CLEW_SYSTEM_CALL(SYS_gettid) == CLEW_SYSTEM_CALL(SYS_getpid);
	uintptr_t top =
		clew_page_of(is_first ? clew_auxiliary_value(AT_RANDOM) : thread) + CLEW_SMALLEST_PAGE;
	return (struct extent){ thread, top - CLEW_MIN(top, DEEPEST_STACK), top, top };
}

/*
 * If @p low is on another stack, gigabytes of mapped files may lie above it. Going down from the top at
 * the same time ends the search at this stack's guard page, at the latest.
 */
static void extend(struct extent *extent, uintptr_t low)
{
	uintptr_t ends[] = { low, extent->low - CLEW_SMALLEST_PAGE };
	for (bool is_upper = false; ends[0] <= ends[1]; is_upper = !is_upper) {
		if (!clew_is_readable(ends[is_upper], 1)) {
			extent->floor = ends[is_upper];
			return;
		}
		ends[is_upper] =
			clew_offset_by(ends[is_upper], is_upper ? -CLEW_SMALLEST_PAGE : CLEW_SMALLEST_PAGE);
	}
	extent->low = low;
}

/** Where the readable memory that starts with @p page ends, as far as is cheap to know. */
static uintptr_t readable_end(uintptr_t page)
{
	uintptr_t thread = (uintptr_t)pthread_self();
	struct remembered_extent *place = &extents[clew_scatter(thread / CLEW_SMALLEST_PAGE, THREAD_BITS)];
	unsigned begun = clew_sequence_begin_read(&place->sequence);
	struct extent extent = CLEW_RACY(place->extent);
	bool is_known = clew_sequence_end_read(&place->sequence, begun) && extent.thread == thread;
	if (CLEW_UNLIKELY(!is_known))
		extent = empty_extent(thread);
	bool is_deeper = page > extent.floor && page < extent.low;
	if (CLEW_UNLIKELY(is_deeper))
		extend(&extent, page);
	if (CLEW_UNLIKELY(is_deeper || !is_known) && clew_sequence_begin_write(&place->sequence)) {
		place->extent = extent;
		clew_sequence_end_write(&place->sequence);
	}
	return page >= extent.low && page < extent.top ? extent.top : page + CLEW_SMALLEST_PAGE;
}

void clew_stack_start(struct clew_own_stack *stack, uintptr_t sp)
{
	uintptr_t page = clew_page_of(sp);
	*stack = (struct clew_own_stack){ .low = page, .size = readable_end(page) - page, .entered_at = sp };
}

void clew_stack_switch(struct clew_own_stack *stack, uintptr_t sp)
{
	stack->entered_at = sp;
	if (clew_stack_holds(stack, sp, 1))
		return;
	stack->low = clew_page_of(sp);
	stack->size = clew_is_readable(sp, 1) ? readable_end(stack->low) - stack->low : 0;
}

bool clew_stack_stay(struct clew_own_stack *stack)
{
	return ++stack->detours <= MOST_DETOURS;
}

bool clew_stack_move(struct clew_own_stack *stack, uintptr_t from, uintptr_t to, bool is_signal_frame)
{
	if (to > from && !is_signal_frame)
		return true;
	// A signal's stack may be an array in a frame of the thread's own.
	bool is_walked_already = to >= stack->entered_at && !is_signal_frame;
	if (is_walked_already || !clew_stack_stay(stack))
		return false;
	clew_stack_switch(stack, to);
	return true;
}

bool clew_stack_reach(struct clew_own_stack *stack, uintptr_t address, size_t size)
{
	if (clew_stack_holds(stack, address, size))
		return true;
	uintptr_t high = stack->low + stack->size, end = address + size;
	bool adjoins = address - stack->low < stack->size + CLEW_SMALLEST_PAGE;
	uintptr_t unknown = adjoins ? high : address;
	if (end < address || !clew_is_readable(unknown, end - unknown))
		return false;
	if (!adjoins)
		stack->low = clew_page_of(address);
	stack->size = clew_page_of(end - 1) + CLEW_SMALLEST_PAGE - stack->low;
	return true;
}
