#include "trace/renaming.h"

#include "trace/naming.h"

/** What becomes of a physical frame, and of the inlined ones after it. */
struct replacement {
	bool is_used;
	uint32_t inlined_count; /**< As recorded. */
	uint32_t first, count;	/**< In the new frames. With none, it stays. */
};

static void survey(const struct clew_profile *profile, struct replacement *replacements)
{
	struct run {
		uint32_t physical, inlined_count;
	};
	CLEW_AUTO(free) struct run *runs = CLEW_NEW_ARRAY(struct run, profile->stacks.count);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		struct clew_stack stack = profile->stacks.items[i];
		struct run run = runs[stack.parent];
		runs[i] = run = profile->frames.items[stack.frame].inlined
					? (struct run){ run.physical, run.inlined_count + 1 }
					: (struct run){ stack.frame, 0 };
		struct replacement *replacement = &replacements[run.physical];
		replacement->is_used = true;
		replacement->inlined_count = CLEW_MAX(replacement->inlined_count, run.inlined_count);
	}
}

static bool is_named(const struct clew_profile *profile, uint32_t frame)
{
	return profile->functions.items[profile->frames.items[frame].function].name;
}

/** A name counts for more than a line, and a line for more than inlined functions. */
static uint64_t detail_of(const struct clew_profile *profile, uint32_t frame, uint32_t inlined_count)
{
	return clew_pair(2u * is_named(profile, frame) + !!profile->frames.items[frame].file, inlined_count);
}

static void rename_frame(struct clew_profile *profile, uint32_t frame, struct clew_renaming *modules,
			 struct replacement *replacement, clew_u32_vector *new_frames)
{
	struct clew_frame old = profile->frames.items[frame];
	struct clew_function function = profile->functions.items[old.function];
	struct clew_renaming *module = &modules[function.module];
	uint32_t first = (uint32_t)new_frames->count;
	if (module->symbols && old.address) {
		clew_name_address(profile, function.module, module->symbols, old.address, function.start,
				  function.size, new_frames);
		uint32_t count = (uint32_t)new_frames->count - first;
		uint64_t before = detail_of(profile, frame, replacement->inlined_count);
		uint64_t after = detail_of(profile, new_frames->items[first], count - 1);
		module->improved += after > before;
		if (after >= before) {
			replacement->first = first;
			replacement->count = count;
			frame = new_frames->items[first];
		}
	}
	module->unnamed += old.address && !is_named(profile, frame);
}

static void rebuild_stacks(struct clew_profile *profile, const struct replacement *replacements,
			   const uint32_t *new_frames)
{
	struct moved {
		uint32_t stack;
		bool is_replaced;
	};
	size_t count = profile->stacks.count;
	CLEW_AUTO(free) struct moved *moved = CLEW_NEW_ARRAY(struct moved, count);
	CLEW_AUTO(free) struct clew_stack *old = CLEW_TAKE(profile->stacks.items);
	CLEW_RELEASE(&profile->stacks);
	CLEW_PUSH(&profile->stacks, { 0 });
	clew_table_cleanup(&profile->stack_ids);
	for (size_t i = 1; i < count; i++) {
		struct replacement replacement = replacements[old[i].frame];
		struct moved next = moved[old[i].parent];
		if (!profile->frames.items[old[i].frame].inlined)
			next.is_replaced = replacement.count;
		if (!next.is_replaced)
			next.stack = clew_profile_stack(profile, next.stack, old[i].frame);
		for (uint32_t k = 0; k < replacement.count; k++)
			next.stack =
				clew_profile_stack(profile, next.stack, new_frames[replacement.first + k]);
		moved[i] = next;
	}
	CLEW_EACH(metric, &profile->metrics) {
		for (size_t i = 0; i < (*metric)->count; i++)
			(*metric)->stacks[i] = moved[(*metric)->stacks[i]].stack;
	}
}

void clew_rename_frames(struct clew_profile *profile, struct clew_renaming *modules)
{
	uint32_t count = (uint32_t)profile->frames.count;
	CLEW_AUTO(free) struct replacement *replacements = CLEW_NEW_ARRAY(struct replacement, count);
	CLEW_AUTO(vector) clew_u32_vector new_frames = { 0 };
	survey(profile, replacements);
	for (uint32_t frame = CLEW_FRAME_FIRST_ORDINARY; frame < count; frame++) {
		if (replacements[frame].is_used)
			rename_frame(profile, frame, modules, &replacements[frame], &new_frames);
	}
	if (new_frames.count)
		rebuild_stacks(profile, replacements, new_frames.items);
}
