#include "formats/guess.h"

#include <fnmatch.h>

#include "support/text.h"

enum {
	KERNEL_NAME_LENGTH = 15, /**< The kernel cuts a process's name to this. */
};

/** What a function says about a stack whose outermost frame it is. */
enum start {
	START_UNKNOWN,
	START_NEVER,
	START_ALWAYS,
	START_IN_EXECUTABLE, /**< It has no name. */
	START_IN_IDLE_PROCESS,
};

static const char *const runtime_libraries[] = {
	"libc?(-+([0-9.]))?(.so*(.+([0-9])))",
	"ld-musl-*",
	"libc.musl-*",
	"ld-linux*",
	"ld-+([0-9.]).so",
	"ld?(64).so.*",
	"linker?(64)",
	NULL,
};

static const char *const entry_functions[] = {
	"_start", "?(__)clone?(3)", "?(__)thread_start", "runtime.@(goexit|mstart|rt0_go)?(.abi0)", NULL,
};

static const char *const kernel_entry_functions[] = { "ret_from_fork*", "kthread", NULL };

struct stack_state {
	uint32_t outermost; /**< The stack of its two outermost frames. */
	uint32_t broken;    /**< The same stack under BROKEN. */
};

struct guesser {
	struct clew_profile *profile;
	struct stack_state *stacks;
	uint8_t *starts;
	clew_u32_vector path;
};

static bool matches(const char *const *patterns, const char *name)
{
	while (*patterns && fnmatch(*patterns, name, FNM_EXTMATCH) != 0)
		patterns++;
	return *patterns;
}

static const char *module_name(const struct clew_profile *profile, const struct clew_function *function)
{
	return clew_base_name(clew_profile_text(profile, profile->modules.items[function->module].path));
}

static enum start classify(const struct clew_profile *profile, const struct clew_function *function)
{
	const char *name = clew_profile_text(profile, function->name);
	if (profile->modules.items[function->module].kind == CLEW_MODULE_KERNEL)
		return matches(kernel_entry_functions, name) ? START_ALWAYS : START_IN_IDLE_PROCESS;
	if (matches(entry_functions, name) || matches(runtime_libraries, module_name(profile, function)))
		return START_ALWAYS;
	return function->module && !function->name ? START_IN_EXECUTABLE : START_NEVER;
}

static bool is_executable(const char *module, const char *process)
{
	return strlen(process) == KERNEL_NAME_LENGTH ? clew_starts_with(module, process)
						     : strcmp(module, clew_base_name(process)) == 0;
}

static bool looks_whole(struct guesser *guesser, uint32_t stack, uint32_t process_id)
{
	const struct clew_profile *profile = guesser->profile;
	const struct clew_stack *second = &profile->stacks.items[guesser->stacks[stack].outermost];
	uint32_t root_frame = second->parent ? profile->stacks.items[second->parent].frame : second->frame;
	uint32_t root = profile->frames.items[root_frame].function;
	if (guesser->starts[root] == START_UNKNOWN)
		guesser->starts[root] = (uint8_t)classify(profile, &profile->functions.items[root]);
	if (guesser->starts[root] == START_ALWAYS || clew_frame_is_broken(root_frame))
		return true;
	const struct clew_process *process = &profile->processes.items[process_id];
	if (guesser->starts[root] == START_IN_IDLE_PROCESS)
		return process_id && !process->pid;
	uint32_t callee = profile->functions.items[profile->frames.items[second->frame].function].name;
	if (second->parent && clew_starts_with(clew_profile_text(profile, callee), "__libc_start_main"))
		return true;
	return guesser->starts[root] == START_IN_EXECUTABLE &&
	       is_executable(module_name(profile, &profile->functions.items[root]),
			     clew_profile_text(profile, process->name));
}

static uint32_t under_broken(struct guesser *guesser, uint32_t stack)
{
	struct clew_profile *profile = guesser->profile;
	for (; stack && !guesser->stacks[stack].broken; stack = profile->stacks.items[stack].parent)
		CLEW_PUSH(&guesser->path, stack);
	uint32_t broken = stack ? guesser->stacks[stack].broken
				: clew_profile_stack(profile, 0, CLEW_FRAME_BROKEN_UNEXPLAINED);
	while (guesser->path.count) {
		stack = guesser->path.items[--guesser->path.count];
		broken = clew_profile_stack(profile, broken, profile->stacks.items[stack].frame);
		guesser->stacks[stack].broken = broken;
	}
	return broken;
}

static void mark_broken(struct guesser *guesser, struct clew_metric *metric)
{
	for (size_t i = 0; i < metric->count; i++) {
		uint32_t process = guesser->profile->threads.items[metric->threads[i]].process;
		if (metric->stacks[i] && !looks_whole(guesser, metric->stacks[i], process))
			metric->stacks[i] = under_broken(guesser, metric->stacks[i]);
	}
}

void clew_guess_verdicts(struct clew_profile *profile, const clew_metric_list *metrics)
{
	if (!metrics->count)
		return;
	struct guesser guesser = { profile, CLEW_NEW_ARRAY(struct stack_state, profile->stacks.count),
				   .starts = CLEW_NEW_ARRAY(uint8_t, profile->functions.count) };
	for (uint32_t id = 1; id < profile->stacks.count; id++) {
		uint32_t parent = profile->stacks.items[id].parent;
		guesser.stacks[id].outermost =
			profile->stacks.items[parent].parent ? guesser.stacks[parent].outermost : id;
	}
	// A metric may be listed twice, and its stacks are then newer than the guesser's tables.
	CLEW_AUTO(table) struct clew_table done = { 0 };
	CLEW_EACH(metric, metrics) {
		if (!clew_table_get(&done, (*metric)->name))
			mark_broken(&guesser, *metric);
		clew_table_set(&done, (*metric)->name, true);
	}
	profile->provenance.guessed_verdicts = true;
	free(guesser.stacks);
	free(guesser.starts);
	CLEW_RELEASE(&guesser.path);
}
