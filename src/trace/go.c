#include "trace/go.h"

#include "support/text.h"

static bool is_named(const struct clew_go_function *function, const char *name)
{
	return strcmp(function->name, name) == 0;
}

/** It has left the goroutine for good, whose saved place is its caller's. The others come back. */
static bool parks_goroutine(const struct clew_go_function *function)
{
	return is_named(function, "runtime.mcall") || is_named(function, "runtime.morestack") ||
	       is_named(function, "gogo");
}

/** A signal handler makes it look as if the interrupted instruction had called it. */
static bool is_injected(const struct clew_go_function *function)
{
	return is_named(function, "runtime.asyncPreempt") || is_named(function, "runtime.debugCallV2") ||
	       is_named(function, "runtime.sigpanic") || is_named(function, "runtime.sigpanic0");
}

bool clew_go_switches_stacks(const struct clew_go_function *function)
{
	return (function->flags & CLEW_GO_WRITES_SP) &&
	       (parks_goroutine(function) || is_named(function, "runtime.systemstack") ||
		is_named(function, "runtime.asmcgocall"));
}

bool clew_go_starts_thread(const struct clew_go_function *function)
{
	return is_named(function, "runtime.clone") ||
	       (clew_starts_with(function->name, "_rt0_") && !strstr(function->name, "_lib"));
}

static int32_t frame_size(const struct clew_go_place *at)
{
	return clew_pclntab_value(at->table, &at->function, at->function.frame_sizes,
				  clew_place_address(at->place));
}

static bool has_link_register(const struct clew_arch *arch)
{
	return arch == &clew_arch_aarch64 || arch == &clew_arch_arm;
}

static void row_from_frame_size(const struct clew_go_place *at, int32_t size, struct clew_row *ret)
{
	const struct clew_arch *arch = at->arch;
	if (has_link_register(arch)) {
		clew_row_start(ret, arch, arch == &clew_arch_arm ? CLEW_ARM_LR : CLEW_AARCH64_LR);
		ret->cfa_offset = size;
		if (size)
			clew_row_set(ret, ret->return_slot, CLEW_RULE_SAVED, -size);
		return;
	}
	clew_row_start(ret, arch, arch->pc);
	ret->cfa_offset = size + arch->word_size;
	clew_row_set(ret, arch->pc, CLEW_RULE_SAVED, -arch->word_size);
	// Only at a call is the frame pointer sure to be saved, and only C frames further out need it.
	if (size && at->place.is_return && arch == &clew_arch_x86_64)
		clew_row_set(ret, arch->fp, CLEW_RULE_SAVED, -2 * arch->word_size);
}

/** In its first and last instructions a function has its caller's stack and frame pointer. */
static bool is_at_an_end(const struct clew_go_place *at, int32_t size)
{
	enum {
		LONGEST_PROLOGUE = 14,
		LAST_INSTRUCTION = 4
	};
	return at->arch == &clew_arch_x86_64 && !at->place.is_return &&
	       (at->place.pc - at->function.start < LONGEST_PROLOGUE ||
		clew_pclntab_value(at->table, &at->function, at->function.frame_sizes,
				   at->place.pc + LAST_INSTRUCTION) < size);
}

enum clew_outcome clew_go_row(const struct clew_go_place *at, struct clew_row *ret)
{
	enum {
		LARGEST_FRAME = 1 << 30
	};
	const struct clew_go_function *function = &at->function;
	// Go takes its signal handler for a root, but the kernel's frame leads on from there.
	if ((function->flags & CLEW_GO_TOP_FRAME) && !is_named(function, "runtime.sigtramp")) {
		clew_row_start_root(ret, at->arch);
		return CLEW_OK;
	}
	// Its signal trampoline is known by its code, like any other.
	int32_t size = clew_starts_with(function->name, "runtime.sigreturn") ? -1 : frame_size(at);
	if (size < 0 || size > LARGEST_FRAME)
		return CLEW_NOT_COVERED;
	// cgocallback dresses its frame on the goroutine's stack to fit its table.
	bool has_moved_sp = (function->flags & CLEW_GO_WRITES_SP) && size && !is_at_an_end(at, size) &&
			    !is_named(function, "runtime.cgocallback");
	if (has_moved_sp && at->arch == &clew_arch_x86_64 && !parks_goroutine(function)) {
		clew_row_from_frame_pointer(at->arch, ret);
		ret->source = CLEW_ROW_TABLE;
		return CLEW_OK;
	}
	if (has_moved_sp || clew_go_switches_stacks(function))
		return CLEW_NOT_COVERED;
	row_from_frame_size(at, size, ret);
	ret->is_root_in_child = is_named(function, "runtime.clone");
	ret->is_signal_frame = is_injected(function);
	return CLEW_OK;
}

bool clew_go_find_caller(const struct clew_go_place *at, uint64_t sp, const struct clew_goroutine *goroutine,
			 struct clew_memory *memory, struct clew_registers *ret)
{
	const struct clew_arch *arch = at->arch;
	bool has_left = sp < goroutine->low || sp >= goroutine->high || is_named(&at->function, "gogo");
	if (!goroutine->pc && has_left)
		return false;
	*ret = (struct clew_registers){ 0 };
	if (has_left && parks_goroutine(&at->function)) {
		clew_register_set(ret, arch->sp, goroutine->sp);
		clew_register_set(ret, arch->pc, goroutine->pc);
		return true;
	}
	struct clew_registers own = { 0 };
	clew_register_set(&own, arch->sp, has_left ? goroutine->sp : sp);
	struct clew_row row;
	row_from_frame_size(at, CLEW_MAX(frame_size(at), 0), &row);
	return goroutine->high && clew_row_apply(&row, arch, &own, memory, ret) == CLEW_OK;
}
