/*
 * step_oracle PROGRAM, or step_oracle QEMU PROGRAM: keeps a shadow stack from what each instruction does to
 * the registers, and holds the recorder's walk against it. It prints a line for each walk that is not
 * whole and right, and then the counts.
 */
#include <inttypes.h>
#include <stdio.h>

#include "io/inside.h"
#include "target.h"

enum {
	LONGEST_INSTRUCTION = 15,
	LONGEST_LEAP = 1 << 14
};

static struct clew_world world;
static struct clew_address_space space = { .world = &world };
static unsigned long whole, broken, wrong;

/** The return address, if the last instruction was a call. */
static uint64_t called_from(const struct clew_registers *before, const struct clew_registers *now,
			    struct clew_memory *memory)
{
	const struct clew_arch *arch = space.arch;
	uint64_t from = before->values[arch->pc] & arch->code_mask,
		 to = now->values[arch->pc] & arch->code_mask;
	uint64_t link = 0;
	if (arch != &clew_arch_x86_64) {
		link = now->values[arch == &clew_arch_arm ? CLEW_ARM_LR : CLEW_AARCH64_LR] & arch->code_mask;
		return link - from - 1 < 4 && to != link && to - from > 2 ? link : 0;
	}
	if (now->values[arch->sp] == before->values[arch->sp] - 8)
		clew_memory_read(memory, now->values[arch->sp], 8, &link);
	return link - from - 1 < LONGEST_INSTRUCTION && to != link ? link : 0;
}

static bool has_returned(const struct thread *thread, const struct clew_registers *now)
{
	if (!thread->calls.count)
		return false;
	const struct clew_arch *arch = space.arch;
	struct call call = CLEW_LAST(&thread->calls);
	// musl's loader leaves its frames by setting the stack pointer.
	if (arch == &clew_arch_x86_64)
		return now->values[arch->sp] - call.sp < LONGEST_LEAP;
	return now->values[arch->sp] == call.sp &&
	       (now->values[arch->pc] & arch->code_mask) == call.return_address;
}

static void follow_step(struct thread *thread, const struct clew_registers *now, struct clew_memory *memory)
{
	const struct clew_arch *arch = space.arch;
	const uint64_t *before = thread->registers.values;
	uint64_t sp = now->values[arch->sp], link = 0;
	if (thread->has_entered_handler) {
		clew_memory_read(memory, sp, 8, &link);
		CLEW_PUSH(&thread->calls, (struct call){ before[arch->pc], before[arch->sp] });
		CLEW_PUSH(&thread->calls, (struct call){ link, sp + 8 });
	} else if (has_returned(thread, now)) {
		while (has_returned(thread, now))
			thread->calls.count--;
	} else if (thread->registers.known && (link = called_from(&thread->registers, now, memory))) {
		CLEW_PUSH(&thread->calls, (struct call){ link, before[arch->sp] });
	}
	thread->registers = *now;
}

static void report(const char *what, uint64_t pc)
{
	CLEW_EACH(region, &space.regions) {
		if (region->binary && pc >= region->start && pc < region->end)
			printf("%s %s %" PRIx64 " from %" PRIx64 "\n", what, region->binary->path,
			       pc - region->bias, world.walk.frames->pc);
	}
}

void judge(struct thread *thread, const struct clew_registers *now, struct clew_memory *memory)
{
	follow_step(thread, now, memory);
	enum clew_verdict verdict = clew_address_space_walk(&space, space.arch, 0, now, memory);
	const struct clew_walk *walk = &world.walk;
	size_t depth = thread->calls.count, right = 1;
	while (right < walk->count && right <= depth &&
	       walk->frames[right].pc == thread->calls.items[depth - right].return_address)
		right++;
	if (right < walk->count || (verdict == CLEW_VERDICT_ROOT && right <= depth)) {
		report("wrong", walk->frames[right - 1].pc);
		wrong++;
	} else if (verdict != CLEW_VERDICT_ROOT) {
		report("broken", walk->frames[right - 1].pc);
		broken++;
	} else {
		whole++;
	}
}

int main(int argc, char **argv)
{
	clew_world_init(&world,
			(struct clew_store_options){ .is_live = argc == 2, .root_fd = CLEW_OWN_ROOT });
	int status =
		argc == 2 ? step_under_ptrace(argv + 1, &space) : step_under_qemu(argv[1], argv[2], &space);
	printf("whole=%lu broken=%lu wrong=%lu\n", whole, broken, wrong);
	return status != 0;
}
