#include "analysis/source.h"

#include "analysis/lanes.h"
#include "analysis/leaves.h"
#include "analysis/samples.h"
#include "profile/names.h"
#include "support/text.h"

enum {
	PREFETCH_DISTANCE = 8, /**< Paths. */
	PREFETCHED_STACKS = 24,
	STACKS_PER_CACHE_LINE = 8,
};

struct builder {
	struct clew_source *source;
	struct clew_part *part;
	const struct clew_profile *profile;
	const struct clew_renamer *renamer;
	uint32_t *frames_by_frame, *frames_by_function; /**< From the profile's ids to the source's. */
	double *thread_cpu;
	struct clew_table spelled_lanes;
	clew_buffer text, printable;

	/* The path that was added last. */
	uint32_t thread, lane;
	clew_u32_vector frames;
	size_t lane_length;    /**< How many of them stand for the process and the thread. */
	clew_u32_vector chain; /**< The profile's stack at each of the others. */
	clew_u32_vector climbed;
};

static void builder_cleanup(struct builder *b)
{
	free(b->frames_by_frame);
	free(b->frames_by_function);
	free(b->thread_cpu);
	clew_table_cleanup(&b->spelled_lanes);
	CLEW_RELEASE(&b->text);
	CLEW_RELEASE(&b->printable);
	CLEW_RELEASE(&b->frames);
	CLEW_RELEASE(&b->chain);
	CLEW_RELEASE(&b->climbed);
}

static uint32_t add_printable(struct builder *b, struct clew_strings *strings, const char *text,
			      size_t length)
{
	b->printable.count = 0;
	clew_put_printable(&b->printable, text, length);
	return clew_strings_add(strings, b->printable.items, b->printable.count);
}

/** The frame whose full name is the builder's text, which it empties. */
static uint32_t take_frame(struct builder *b)
{
	struct clew_source *source = b->source;
	if (b->renamer)
		b->renamer->rename(b->renamer->context, &b->text);
	const char *text = clew_buffer_text(&b->text), *end = text + b->text.count;
	uint32_t frame = add_printable(b, &source->frames, text, b->text.count);
	if (frame == source->short_names.count) {
		// A process's arguments may hold a path and a '!' without naming a module.
		const char *shown = clew_is_lane_name(text) ? text : clew_short_name(text);
		CLEW_PUSH(&source->short_names,
			  add_printable(b, &source->names, shown, (size_t)(end - shown)));
	}
	b->text.count = 0;
	return frame;
}

static bool is_unnamed(const struct clew_profile *profile, uint32_t function)
{
	const char *name = clew_profile_text(profile, profile->functions.items[function].name);
	return !*name || clew_starts_with(name, "0x") || strcmp(name, "[unknown]") == 0;
}

static CLEW_NOINLINE uint32_t name_frame(struct builder *b, uint32_t profile_frame)
{
	uint32_t function = b->profile->frames.items[profile_frame].function;
	uint32_t *frame = &b->frames_by_function[function];
	if (!*frame) {
		clew_put_full_name(&b->text, b->profile, function);
		*frame = take_frame(b);
		if (is_unnamed(b->profile, function))
			*CLEW_AT(&b->part->unnamed, *frame) = function + 1;
	}
	return b->frames_by_frame[profile_frame] = *frame;
}

static uint32_t add_lane(struct clew_source *source, struct clew_lane lane)
{
	CLEW_PUSH(&source->lanes, lane);
	return (uint32_t)source->lanes.count - 1;
}

static uint32_t copy_name(struct builder *b, uint32_t string)
{
	struct clew_string name = clew_strings_get(&b->profile->strings, string);
	return add_printable(b, &b->source->names, name.text, name.length);
}

static void start_thread(struct builder *b, uint32_t id)
{
	const struct clew_thread *thread = &b->profile->threads.items[id];
	const struct clew_process *process = &b->profile->processes.items[thread->process];
	struct clew_lane lane = {
		.pid = process->pid,
		.tid = thread->tid,
		.process_name = copy_name(b, process->name),
		.thread_name = copy_name(b, thread->name),
	};
	if (thread->process) {
		clew_put_process_name(&b->text, b->profile, thread->process);
		lane.frames[lane.frame_count++] = take_frame(b);
	}
	clew_put_thread_name(&b->text, b->profile, id, b->thread_cpu[id]);
	lane.frames[lane.frame_count++] = take_frame(b);
	// In a diff, all threads have one row.
	if (lane.thread_name && lane.thread_name != lane.process_name && !b->renamer)
		clew_table_set(&b->source->thread_names,
			       b->source->short_names.items[lane.frames[lane.frame_count - 1]],
			       lane.thread_name);
	b->thread = id;
	b->lane = add_lane(b->source, lane);
	b->lane_length = lane.frame_count;
	b->frames.count = b->chain.count = 0;
	memcpy(CLEW_EXTEND(&b->frames, CLEW_LANE_FRAMES), lane.frames, sizeof(lane.frames));
}

/** The lane that the first frames of the present path spell, or 0. */
static uint32_t spelled_lane(struct builder *b)
{
	struct clew_source *source = b->source;
	struct clew_lane lane = { 0 };
	struct clew_string process_name = { "", 0 };
	uint32_t process = 0, thread = 0;
	for (size_t i = 0; i < CLEW_MIN(b->frames.count, CLEW_LANE_FRAMES) && !thread; i++) {
		const char *text = clew_strings_get(&source->frames, b->frames.items[i]).text;
		if (!i && clew_parse_process_frame(text, &process_name, &lane.pid))
			process = b->frames.items[i];
		else if (clew_parse_thread_frame(text, &lane.tid))
			thread = b->frames.items[i];
	}
	if (!process && !thread)
		return 0;
	uint64_t key = clew_pair(process, thread);
	struct clew_slot *slot = clew_table_probe(&b->spelled_lanes, key);
	if (slot->value)
		return slot->value;
	lane.process_name = clew_strings_add(&source->names, process_name.text, process_name.length);
	return clew_table_fill(&b->spelled_lanes, slot, key, add_lane(source, lane));
}

/** Makes @p stack the present path, and returns how many frames stay. */
static size_t move_to_stack(struct builder *b, uint32_t stack)
{
	const struct clew_stack *stacks = b->profile->stacks.items;
	// A parent's id is lower than its child's, so the higher of two stacks is not the common one.
	size_t depth = b->chain.count;
	b->climbed.count = 0;
	for (;; stack = stacks[stack].parent) {
		while (depth && b->chain.items[depth - 1] > stack)
			depth--;
		if (stack == (depth ? b->chain.items[depth - 1] : 0))
			break;
		CLEW_PUSH(&b->climbed, stack);
	}
	size_t added = b->climbed.count, shared = b->lane_length + depth;
	b->chain.count = depth;
	b->frames.count = shared;
	uint32_t *chain = CLEW_EXTEND(&b->chain, added), *frames = CLEW_EXTEND(&b->frames, added);
	for (size_t i = 0; i < added; i++) {
		chain[i] = b->climbed.items[added - 1 - i];
		uint32_t frame = stacks[chain[i]].frame;
		frames[i] = CLEW_LIKELY(b->frames_by_frame[frame]) ? b->frames_by_frame[frame]
								   : name_frame(b, frame);
	}
	return shared;
}

static struct clew_origin origin_of_path(const struct builder *b, uint32_t stack)
{
	struct clew_origin origin = { .lane = b->lane, .stack = stack };
	// BROKEN stands lower where the stack itself spells the process and the thread.
	for (size_t i = 0; i < CLEW_MIN(b->chain.count, CLEW_LANE_FRAMES + 1); i++) {
		uint32_t frame = b->profile->stacks.items[b->chain.items[i]].frame;
		if (!clew_frame_is_broken(frame))
			continue;
		origin.broken_frame = frame;
		if (i + 1 < b->chain.count)
			origin.outermost_frame = b->profile->stacks.items[b->chain.items[i + 1]].frame;
		break;
	}
	return origin;
}

static void add_path(struct builder *b, struct clew_leaf leaf)
{
	struct clew_source *source = b->source;
	bool is_new_thread = leaf.thread != b->thread;
	if (is_new_thread)
		start_thread(b, leaf.thread);
	size_t shared = move_to_stack(b, leaf.stack);
	if (!leaf.thread && shared < CLEW_LANE_FRAMES)
		b->lane = spelled_lane(b);
	struct clew_path path = {
		.shared = is_new_thread ? 0 : (uint32_t)shared,
		.length = (uint32_t)b->frames.count,
		.origin = (uint32_t)source->paths.all.count & INT32_MAX,
	};
	clew_paths_add(&source->paths, path, b->frames.items);
	CLEW_PUSH(&source->origins, origin_of_path(b, leaf.stack));
}

/** A stack's nearest callers were mostly added just before it. */
static void prefetch_stack(const struct clew_profile *profile, uint32_t stack)
{
	for (uint32_t back = 0; back <= CLEW_MIN(stack, PREFETCHED_STACKS); back += STACKS_PER_CACHE_LINE)
		__builtin_prefetch(&profile->stacks.items[stack - back]);
}

static void add_paths(struct clew_source *source, struct clew_part *part, const struct clew_renamer *renamer)
{
	const struct clew_profile *profile = part->profile;
	CLEW_AUTO(vector) clew_leaves leaves = { 0 };
	part->first_path = (uint32_t)source->paths.all.count;
	part->paths = clew_leaves_find(profile, part->metric, part->first_path, &leaves);
	part->end_path = part->first_path + (uint32_t)leaves.count;
	struct builder b = {
		.source = source,
		.part = part,
		.profile = profile,
		.renamer = renamer,
		.frames_by_frame = CLEW_NEW_ARRAY(uint32_t, profile->frames.count),
		.frames_by_function = CLEW_NEW_ARRAY(uint32_t, profile->functions.count),
		.thread_cpu = clew_profile_thread_cpu(profile),
	};
	for (size_t i = 0; i < leaves.count; i++) {
		if (i + PREFETCH_DISTANCE < leaves.count)
			prefetch_stack(profile, leaves.items[i + PREFETCH_DISTANCE].stack);
		add_path(&b, leaves.items[i]);
	}
	builder_cleanup(&b);
}

static void widen_times(struct clew_source *source, const struct clew_part *part)
{
	for (uint32_t path = part->first_path; path < part->end_path; path++) {
		source->start_ms = fmin(source->start_ms, source->sums.items[path].first);
		source->end_ms = fmax(source->end_ms, source->sums.items[path].last);
	}
	const struct clew_metric *metric = part->metric;
	for (size_t i = 0; metric->is_span && i < metric->count; i++)
		source->end_ms = fmax(source->end_ms, metric->times[i] + fabs(metric->weights[i]));
}

void clew_source_add(struct clew_source *source, struct clew_part new_part,
		     const struct clew_renamer *renamer)
{
	static const struct clew_metric no_samples;
	if (!new_part.metric)
		new_part.metric = &no_samples;
	source->has_times = (source->has_times || !source->parts.count) && !new_part.metric->is_summed;
	source->unit = new_part.metric->unit;
	CLEW_PUSH(&source->parts, new_part);
	struct clew_part *part = &CLEW_LAST(&source->parts);
	add_paths(source, part, renamer);
	CLEW_EXTEND(&source->sums, part->end_path - part->first_path);
	clew_part_sum(part, CLEW_ALL_TIME, source->sums.items);
	widen_times(source, part);
}

struct clew_source *clew_source_create_empty(void)
{
	struct clew_source *source = CLEW_NEW(struct clew_source);
	CLEW_PUSH(&source->lanes, { 0 });
	CLEW_PUSH(&source->short_names, 0);
	// Left out of the hash table, so that a frame called ROOT gets an id of its own.
	CLEW_PUSH(&source->names.all, { "", 0 });
	CLEW_PUSH(&source->names.all, { "ROOT", strlen("ROOT") });
	return source;
}

struct clew_source *clew_source_create(const struct clew_profile *profile, const struct clew_metric *metric)
{
	struct clew_source *source = clew_source_create_empty();
	clew_source_add(source, (struct clew_part){ .profile = profile, .metric = metric, .sign = 1 }, NULL);
	return source;
}

void clew_source_destroy(struct clew_source *source)
{
	if (!source)
		return;
	CLEW_EACH(part, &source->parts) {
		free(part->paths);
		CLEW_RELEASE(&part->unnamed);
	}
	CLEW_RELEASE(&source->parts);
	CLEW_RELEASE(&source->lanes);
	clew_table_cleanup(&source->thread_names);
	clew_strings_cleanup(&source->frames);
	clew_strings_cleanup(&source->names);
	CLEW_RELEASE(&source->short_names);
	clew_paths_cleanup(&source->paths);
	CLEW_RELEASE(&source->origins);
	CLEW_RELEASE(&source->sums);
	free(source->buckets);
	free(source);
}
