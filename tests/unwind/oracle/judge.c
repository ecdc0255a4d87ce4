#include "judge.h"

#include <err.h>
#include <inttypes.h>

#include "io/inside.h"
#include "trace/procfs.h"

enum {
	PAGE = 4096,
	LONGEST_X86_INSTRUCTION = 15,
	FIRST_WIDE_THUMB = 0xe800,
	/** A stack pointer that is farther off is on another stack. */
	LONGEST_LEAP = 1 << 14,
};

struct step {
	const struct clew_arch *arch;
	const uint64_t *before, *now;
	struct clew_memory memory;
	pid_t id;
	uint64_t host_offset;
};

void judge_start(struct judge *judge, bool is_live, FILE *out)
{
	*judge = (struct judge){ .space.world = &judge->world, .out = out };
	setlinebuf(out); // The program may not end well.
	struct clew_store_options options = { .is_live = is_live, .root_fd = CLEW_OWN_ROOT };
	const char *debug_files = getenv("DEBUG_FILES");
	if (debug_files && clew_search_add(&options.search, debug_files))
		errx(2, "cannot read %s", debug_files);
	clew_world_init(&judge->world, options);
}

void judge_finish(const struct judge *judge)
{
	fprintf(judge->out, "whole=%lu broken=%lu wrong=%lu\n", judge->whole, judge->broken, judge->wrong);
}

unsigned link_slot(const struct clew_arch *arch)
{
	if (arch == &clew_arch_x86_64)
		return CLEW_NO_SLOT;
	return arch == &clew_arch_arm ? CLEW_ARM_LR : CLEW_AARCH64_LR;
}

static enum clew_outcome read_page(void *context, uint64_t address, struct clew_window *ret)
{
	static uint8_t page[PAGE];
	const struct step *step = context;
	*ret = (struct clew_window){ address - address % PAGE, { page, PAGE } };
	return clew_read_process((uint32_t)step->id, ret->address + step->host_offset, page, PAGE)
		       ? CLEW_OK
		       : CLEW_UNREADABLE;
}

static uint64_t pc_in(const struct step *step, const uint64_t *registers)
{
	return registers[step->arch->pc] & step->arch->code_mask;
}

/** The address after the last instruction, on the ARMs. */
static uint64_t next_address(struct step *step)
{
	uint64_t pc = pc_in(step, step->before), half = FIRST_WIDE_THUMB;
	if (step->before[step->arch->pc] & 1)
		clew_memory_read(&step->memory, pc, 2, &half);
	return pc + (half >= FIRST_WIDE_THUMB ? 4 : 2);
}

/** What is a return address if the last step has entered a function. */
static uint64_t link_of(struct step *step)
{
	uint64_t link = 0;
	if (step->arch != &clew_arch_x86_64)
		return step->now[link_slot(step->arch)] & step->arch->code_mask;
	clew_memory_read(&step->memory, step->now[step->arch->sp], sizeof(link), &link);
	return link;
}

static bool has_called(struct step *step)
{
	uint64_t link = link_of(step);
	if (link == pc_in(step, step->now) || link - pc_in(step, step->before) - 1 >= LONGEST_X86_INSTRUCTION)
		return false;
	return step->arch == &clew_arch_x86_64
		       ? step->now[step->arch->sp] == step->before[step->arch->sp] - sizeof(link)
		       : link == next_address(step);
}

/** Pops the calls that have returned, or that were left as longjmp and exceptions do. */
static void leave_calls(struct thread *thread, struct step *step)
{
	uint64_t sp = step->now[step->arch->sp], pc = pc_in(step, step->now);
	bool is_x86 = step->arch == &clew_arch_x86_64;
	bool has_landed = !is_x86 && thread->is_leaping && pc != next_address(step);
	for (; thread->calls.count; thread->calls.count--) {
		struct call call = CLEW_LAST(&thread->calls);
		if (sp - call.sp >= LONGEST_LEAP)
			break;
		// On the ARMs, a callee without a frame has its caller's stack pointer.
		if (sp == call.sp && !is_x86 && pc != call.return_address && !has_landed)
			break;
		thread->is_leaping |= sp != call.sp;
	}
	thread->is_leaping &= !has_landed;
}

static void follow(struct thread *thread, struct step *step)
{
	const struct clew_arch *arch = step->arch;
	bool is_x86 = arch == &clew_arch_x86_64;
	if (thread->has_entered_handler) {
		// A tracer is told of a signal after the system call that raised it; qemu's log, before.
		uint64_t interrupted = is_x86 ? pc_in(step, step->before) : next_address(step);
		CLEW_PUSH(&thread->calls, (struct call){ interrupted, step->before[arch->sp] });
		CLEW_PUSH(
			&thread->calls,
			(struct call){ link_of(step), step->now[arch->sp] + (is_x86 ? arch->word_size : 0) });
	} else if (has_called(step)) {
		CLEW_PUSH(&thread->calls, (struct call){ link_of(step), step->before[arch->sp] });
	} else {
		leave_calls(thread, step);
	}
}

static void report(const struct judge *judge, const char *what, uint64_t pc)
{
	CLEW_EACH(region, &judge->space.regions) {
		if (region->binary && pc >= region->start && pc < region->end)
			fprintf(judge->out, "%s %s %" PRIx64 "\n", what, region->binary->path,
				pc - region->bias);
	}
}

void judge_step(struct judge *judge, struct thread *thread, const struct clew_registers *now)
{
	const struct clew_arch *arch = judge->space.arch;
	struct step step = { arch, thread->registers.values, now->values, .id = thread->id,
			     .host_offset = judge->host_offset };
	step.memory = (struct clew_memory){ .find = read_page, .context = &step };
	if (thread->registers.known)
		follow(thread, &step);
	thread->registers = *now;

	struct clew_registers sampled = *now;
	sampled.values[arch->pc] &= arch->code_mask;
	enum clew_verdict verdict = clew_address_space_walk(&judge->space, arch, 0, &sampled, &step.memory);
	const struct clew_walk *walk = &judge->world.walk;
	size_t depth = thread->calls.count, right = 1;
	while (right < walk->count && right <= depth &&
	       walk->frames[right].pc == thread->calls.items[depth - right].return_address)
		right++;
	if (right < walk->count || (verdict == CLEW_VERDICT_ROOT && right <= depth)) {
		report(judge, "wrong", walk->frames[right - 1].pc);
		judge->wrong++;
	} else if (verdict != CLEW_VERDICT_ROOT) {
		report(judge, "broken", walk->frames[right - 1].pc);
		judge->broken++;
	} else {
		judge->whole++;
	}
}
