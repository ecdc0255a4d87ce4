#include "web/pack.h"

#include <math.h>

static const double nanoseconds_per_ms = 1e6;
/** Up to here, twice the difference of two times in nanoseconds fits 64 bits. */
static const double latest_packed_ms = 1e12;

/** Everything of a clew_provenance but its warnings. In wasm32 only the padding at its end differs. */
static const size_t plain_provenance_size = offsetof(struct clew_provenance, warnings);

/** A profile and the tables of its smaller copy. The maps give new ids by old ones, or 0 if not yet known. */
struct trimmer {
	const struct clew_profile *from;
	struct clew_profile *to;
	bool keeps_lines;
	uint32_t *frames, *stacks;
};

static uint32_t copy_string(const struct trimmer *t, uint32_t id)
{
	struct clew_string string = clew_strings_get(&t->from->strings, id);
	return clew_strings_add(&t->to->strings, string.text, string.length);
}

static uint32_t copy_function(const struct trimmer *t, uint32_t id)
{
	if (!id)
		return 0;
	struct clew_function function = t->from->functions.items[id];
	if (function.module) {
		const struct clew_module *module = &t->from->modules.items[function.module];
		struct clew_module copy = { .path = copy_string(t, module->path), .kind = module->kind };
		copy.build_id = copy_string(t, module->build_id);
		function.module = clew_profile_module(t->to, copy);
	}
	function.name = copy_string(t, function.name);
	if (function.name)
		function.start = function.size = 0;
	return clew_profile_function(t->to, function);
}

static uint32_t copy_frame(const struct trimmer *t, uint32_t id)
{
	if (id < CLEW_FRAME_FIRST_ORDINARY)
		return id;
	if (!t->frames[id]) {
		const struct clew_frame *frame = &t->from->frames.items[id];
		struct clew_frame copy = { copy_function(t, frame->function), .inlined = frame->inlined };
		if (t->keeps_lines) {
			copy.file = copy_string(t, frame->file);
			copy.line = frame->line;
			copy.address = frame->address;
		}
		t->frames[id] = clew_profile_frame(t->to, copy);
	}
	return t->frames[id];
}

static void copy_used_stacks(const struct trimmer *t)
{
	const struct clew_stack *stacks = t->from->stacks.items;
	size_t count = t->from->stacks.count;
	CLEW_AUTO(free) bool *used = CLEW_NEW_ARRAY(bool, count);
	CLEW_EACH(metric, &t->from->metrics) {
		for (size_t i = 0; i < (*metric)->count; i++)
			used[(*metric)->stacks[i]] = true;
	}
	for (size_t id = count - 1; id; id--)
		used[stacks[id].parent] |= used[id];
	for (size_t id = 1; id < count; id++) {
		if (used[id])
			t->stacks[id] = clew_profile_stack(t->to, t->stacks[stacks[id].parent],
							   copy_frame(t, stacks[id].frame));
	}
}

/** Threads and processes keep their ids. Those without samples stay blank. */
static void copy_used_threads(const struct trimmer *t)
{
	CLEW_AUTO(free) bool *used = CLEW_NEW_ARRAY(bool, t->from->threads.count);
	CLEW_EACH(metric, &t->from->metrics) {
		for (size_t i = 0; i < (*metric)->count; i++)
			used[(*metric)->threads[i]] = true;
	}
	for (size_t id = 1; id < t->from->threads.count; id++) {
		if (!used[id])
			continue;
		struct clew_thread thread = t->from->threads.items[id];
		thread.name = copy_string(t, thread.name);
		*CLEW_AT(&t->to->threads, id) = thread;
		const struct clew_process *process = &t->from->processes.items[thread.process];
		*CLEW_AT(&t->to->processes, thread.process) =
			(struct clew_process){ process->pid, copy_string(t, process->name),
					       .arguments = copy_string(t, process->arguments) };
	}
}

static void copy_provenance(const struct trimmer *t)
{
	memcpy(&t->to->provenance, &t->from->provenance, plain_provenance_size);
	t->to->provenance.sampler = copy_string(t, t->from->provenance.sampler);
	CLEW_EACH(warning, &t->from->provenance.warnings)
		CLEW_PUSH(&t->to->provenance.warnings, copy_string(t, *warning));
}

/* Columns hold differences, folded so that small ones of either sign take one byte. */

static uint64_t fold_sign(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static int64_t unfold_sign(uint64_t folded)
{
	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

static void put_id(clew_buffer *out, uint32_t id, uint32_t *previous)
{
	clew_put_uleb(out, fold_sign((int64_t)id - *previous));
	*previous = id;
}

CLEW_INLINE uint32_t read_id(struct clew_reader *in, uint32_t *previous)
{
	return *previous += (uint32_t)unfold_sign(clew_read_uleb(in));
}

double clew_unpack_double(struct clew_reader *in)
{
	uint64_t bits = clew_read_u64(in);
	double value;
	memcpy(&value, &bits, sizeof(value));
	return value;
}

/** 0 announces a time that is spelled out in full. */
static void put_times(clew_buffer *out, const struct clew_metric *metric)
{
	int64_t previous = 0;
	for (size_t i = 0; i < metric->count; i++) {
		if (fabs(metric->times[i]) < latest_packed_ms) {
			int64_t time = llrint(metric->times[i] * nanoseconds_per_ms);
			clew_put_uleb(out, fold_sign(time - previous) + 1);
			previous = time;
		} else {
			clew_put_byte(out, 0);
			clew_put(out, &metric->times[i], sizeof(double));
		}
	}
}

static void read_times(struct clew_reader *in, struct clew_metric *metric)
{
	int64_t time = 0;
	for (size_t i = 0; i < metric->count; i++) {
		uint64_t step = clew_read_uleb(in);
		time += step ? unfold_sign(step - 1) : 0;
		metric->times[i] = step ? (double)time / nanoseconds_per_ms : clew_unpack_double(in);
	}
}

/** As runs, because most metrics give every sample the same weight. */
static void put_weights(clew_buffer *out, const struct clew_metric *metric)
{
	for (size_t start = 0, end = 0; start < metric->count; start = end) {
		for (end++; end < metric->count && metric->weights[end] == metric->weights[start];)
			end++;
		clew_put_uleb(out, end - start - 1);
		clew_put(out, &metric->weights[start], sizeof(double));
	}
}

static void read_weights(struct clew_reader *in, struct clew_metric *metric)
{
	for (size_t i = 0; i < metric->count;) {
		size_t last = i + (size_t)clew_read_uleb(in);
		for (double weight = clew_unpack_double(in); i <= last && i < metric->count; i++)
			metric->weights[i] = weight;
	}
}

static void put_metric(clew_buffer *out, const struct trimmer *t, const struct clew_metric *metric)
{
	clew_pack_text(out, clew_profile_text(t->from, metric->name));
	clew_put_byte(out, metric->unit);
	clew_put(out, &metric->period, sizeof(metric->period));
	clew_put_byte(out, metric->is_span);
	clew_put_byte(out, metric->is_summed);
	clew_put_uleb(out, metric->count);
	put_times(out, metric);
	put_weights(out, metric);
	uint32_t stack = 0, thread = 0;
	for (size_t i = 0; i < metric->count; i++)
		put_id(out, t->stacks[metric->stacks[i]], &stack);
	for (size_t i = 0; i < metric->count; i++)
		put_id(out, metric->threads[i], &thread);
}

/** The length of a list whose elements each take a byte or more. */
static size_t read_count(struct clew_reader *in)
{
	uint64_t count = clew_read_uleb(in);
	in->failed |= count > clew_reader_left(in);
	return in->failed ? 0 : (size_t)count;
}

static uint32_t *read_ids(struct clew_reader *in, size_t count)
{
	uint32_t *ids = clew_reallocate(NULL, count, sizeof(*ids)), previous = 0;
	for (size_t i = 0; i < count; i++)
		ids[i] = read_id(in, &previous);
	return ids;
}

static void read_metric(struct clew_reader *in, struct clew_profile *profile)
{
	const char *name = clew_read_string(in);
	struct clew_metric *metric = clew_profile_metric(profile, name, clew_read_u8(in));
	metric->period = clew_unpack_double(in);
	metric->is_span = clew_read_u8(in);
	metric->is_summed = clew_read_u8(in);
	metric->count = metric->capacity = read_count(in);
	metric->times = clew_reallocate(NULL, metric->count, sizeof(double));
	metric->weights = clew_reallocate(NULL, metric->count, sizeof(double));
	read_times(in, metric);
	read_weights(in, metric);
	metric->stacks = read_ids(in, metric->count);
	metric->threads = read_ids(in, metric->count);
}

static void put_strings(clew_buffer *out, const struct clew_strings *strings)
{
	clew_put_uleb(out, strings->all.count);
	CLEW_EACH(string, &strings->all) {
		clew_put_uleb(out, string->length);
		clew_put(out, string->text, string->length);
	}
}

static void read_strings(struct clew_reader *in, struct clew_strings *strings)
{
	for (size_t left = read_count(in); left; left--) {
		struct clew_reader text = clew_read_part(in, clew_read_uleb(in));
		clew_strings_add(strings, (const char *)text.data, text.size);
	}
}

static void put_stacks(clew_buffer *out, const struct clew_profile *profile)
{
	clew_put_uleb(out, profile->stacks.count);
	for (size_t id = 0; id < profile->stacks.count; id++)
		clew_put_uleb(out, id - profile->stacks.items[id].parent);
	CLEW_EACH(stack, &profile->stacks)
		clew_put_uleb(out, stack->frame);
}

static void read_stacks(struct clew_reader *in, struct clew_profile *profile)
{
	size_t count = read_count(in);
	profile->stacks.count = 0;
	struct clew_stack *stacks = CLEW_EXTEND(&profile->stacks, count);
	for (size_t id = 0; id < count; id++)
		stacks[id].parent = (uint32_t)(id - clew_read_uleb(in));
	for (size_t id = 0; id < count; id++)
		stacks[id].frame = (uint32_t)clew_read_uleb(in);
}

#define PUT_TABLE(out, v) \
	(clew_put_uleb(out, (v)->count), clew_put(out, (v)->items, (v)->count * sizeof(*(v)->items)))

#define READ_TABLE(in, v)                                                                                 \
	do {                                                                                              \
		struct clew_reader rows_ = clew_read_part(in, read_count(in) * sizeof(*(v)->items));      \
		(v)->count = 0;                                                                           \
		if (rows_.size)                                                                           \
			memcpy(CLEW_EXTEND(v, rows_.size / sizeof(*(v)->items)), rows_.data, rows_.size); \
	} while (0)

void clew_pack_profile(clew_buffer *out, const struct clew_profile *profile, bool keeps_lines)
{
	CLEW_AUTO(profile) struct clew_profile *copy = clew_profile_create();
	CLEW_AUTO(free) uint32_t *frames = CLEW_NEW_ARRAY(uint32_t, profile->frames.count);
	CLEW_AUTO(free) uint32_t *stacks = CLEW_NEW_ARRAY(uint32_t, profile->stacks.count);
	struct trimmer trimmer = { profile, copy, keeps_lines, frames, stacks };
	copy_used_stacks(&trimmer);
	copy_used_threads(&trimmer);
	copy_provenance(&trimmer);

	put_strings(out, &copy->strings);
	PUT_TABLE(out, &copy->modules);
	PUT_TABLE(out, &copy->functions);
	PUT_TABLE(out, &copy->frames);
	PUT_TABLE(out, &copy->processes);
	PUT_TABLE(out, &copy->threads);
	PUT_TABLE(out, &copy->provenance.warnings);
	clew_put_uleb(out, plain_provenance_size);
	clew_put(out, &copy->provenance, plain_provenance_size);
	put_stacks(out, copy);
	clew_put_uleb(out, profile->metrics.count);
	CLEW_EACH(metric, &profile->metrics)
		put_metric(out, &trimmer, *metric);
}

struct clew_profile *clew_unpack_profile(struct clew_reader *in)
{
	struct clew_profile *profile = clew_profile_create();
	read_strings(in, &profile->strings);
	READ_TABLE(in, &profile->modules);
	READ_TABLE(in, &profile->functions);
	READ_TABLE(in, &profile->frames);
	READ_TABLE(in, &profile->processes);
	READ_TABLE(in, &profile->threads);
	READ_TABLE(in, &profile->provenance.warnings);
	struct clew_reader provenance = clew_read_part(in, clew_read_uleb(in));
	if (provenance.size >= plain_provenance_size)
		memcpy(&profile->provenance, provenance.data, plain_provenance_size);
	read_stacks(in, profile);
	for (size_t left = read_count(in); left && !in->failed; left--)
		read_metric(in, profile);
	return profile;
}
