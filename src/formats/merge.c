#include "formats/merge.h"

#include "formats/import.h"

/** For each id of the part, the merged profile's. */
struct translation {
	struct clew_profile *profile;
	const struct clew_profile *part;
	clew_u32_vector strings, modules, functions, frames, stacks, processes, threads;
};

static uint32_t string_of(struct translation *t, uint32_t id)
{
	uint32_t *known = CLEW_AT(&t->strings, id);
	struct clew_string string = clew_strings_get(&t->part->strings, id);
	return *known ? *known
		      : (*known = clew_strings_add(&t->profile->strings, string.text, string.length));
}

static void translate_code(struct translation *t)
{
	CLEW_EACH(from, &t->part->modules) {
		struct clew_module module = *from;
		module.path = string_of(t, module.path);
		module.build_id = string_of(t, module.build_id);
		module.debug_link = string_of(t, module.debug_link);
		CLEW_PUSH(&t->modules, t->modules.count ? clew_profile_module(t->profile, module) : 0);
	}
	CLEW_EACH(from, &t->part->functions) {
		struct clew_function function = { t->modules.items[from->module], string_of(t, from->name),
						  from->start, from->size };
		CLEW_PUSH(&t->functions,
			  t->functions.count ? clew_profile_function(t->profile, function) : 0);
	}
	CLEW_EACH(from, &t->part->frames) {
		struct clew_frame frame = *from;
		frame.function = t->functions.items[frame.function];
		frame.file = string_of(t, frame.file);
		uint32_t id = (uint32_t)t->frames.count;
		CLEW_PUSH(&t->frames,
			  id < CLEW_FRAME_FIRST_ORDINARY ? id : clew_profile_frame(t->profile, frame));
	}
	CLEW_EACH(from, &t->part->stacks)
		CLEW_PUSH(&t->stacks, t->stacks.count
					      ? clew_profile_stack(t->profile, t->stacks.items[from->parent],
								   t->frames.items[from->frame])
					      : 0);
}

static void translate_threads(struct translation *t, struct clew_merger *merger)
{
	CLEW_EACH(from, &t->part->processes) {
		struct clew_process process = { from->pid, string_of(t, from->name),
						string_of(t, from->arguments),
						string_of(t, from->container) };
		CLEW_PUSH(&t->processes,
			  t->processes.count ? clew_intern_process(t->profile, &merger->processes, process)
					     : 0);
	}
	CLEW_EACH(from, &t->part->threads) {
		struct clew_thread thread = { t->processes.items[from->process], from->tid,
					      string_of(t, from->name) };
		CLEW_PUSH(&t->threads,
			  t->threads.count ? clew_intern_thread(t->profile, &merger->threads, thread) : 0);
	}
}

static void add_samples(struct translation *t, const struct clew_metric *from, const char *name,
			double start_ms)
{
	struct clew_metric *metric = clew_import_metric(&(struct clew_import){ t->profile, .path = name },
							clew_profile_text(t->part, from->name), from->unit);
	// The finer period decides the unit of folded stacks.
	if (!metric->count || (from->period > 0 && from->period < metric->period))
		metric->period = from->period;
	metric->is_span |= from->is_span;
	metric->is_summed |= from->is_summed;
	for (size_t i = 0; i < from->count; i++)
		clew_metric_add(metric, start_ms + from->times[i], from->weights[i],
				t->stacks.items[from->stacks[i]], t->threads.items[from->threads[i]]);
}

static void merge_provenance(struct translation *t, bool is_first, double start_ms)
{
	struct clew_provenance *merged = &t->profile->provenance;
	const struct clew_provenance *part = &t->part->provenance;
	uint32_t sampler = string_of(t, part->sampler);
	merged->sampler = is_first || merged->sampler == sampler ? sampler : 0;
	merged->has_verdicts |= part->has_verdicts;
	merged->guessed_verdicts |= part->guessed_verdicts;
	merged->excludes_kernel |= part->excludes_kernel;
	merged->is_truncated |= part->is_truncated;
	merged->lost_samples += part->lost_samples;
	merged->throttles += part->throttles;
	// A sum over only some of the parts could not be compared with the samples.
	bool all_charged = part->charged_cpu_ms > 0 && (is_first || merged->charged_cpu_ms > 0);
	merged->charged_cpu_ms = all_charged ? merged->charged_cpu_ms + part->charged_cpu_ms : 0;
	merged->start_unix_ns = merged->start_unix_ns ? merged->start_unix_ns : part->start_unix_ns;
	merged->duration_ms =
		CLEW_MAX(merged->duration_ms, part->duration_ms > 0 ? start_ms + part->duration_ms : 0);
	merged->cpu_count = CLEW_MAX(merged->cpu_count, part->cpu_count);
	CLEW_EACH(warning, &part->warnings)
		clew_profile_warn(t->profile, "%s", clew_profile_text(t->part, *warning));
}

void clew_merge(struct clew_merger *merger, const struct clew_profile *part, const char *name,
		double start_ms)
{
	struct translation t = { merger->profile, .part = part };
	merge_provenance(&t, !merger->profile->metrics.count, start_ms);
	translate_code(&t);
	translate_threads(&t, merger);
	CLEW_EACH(metric, &part->metrics)
		add_samples(&t, *metric, name, start_ms);
	clew_u32_vector *all[] = { &t.strings, &t.modules,   &t.functions, &t.frames,
				   &t.stacks,  &t.processes, &t.threads };
	for (size_t i = 0; i < CLEW_COUNT(all); i++)
		CLEW_RELEASE(all[i]);
}

void clew_merger_cleanup(struct clew_merger *merger)
{
	clew_table_cleanup(&merger->processes);
	clew_table_cleanup(&merger->threads);
}
