#include "profile/profile.h"

static const char broken_name[] = "BROKEN";

struct clew_profile *clew_profile_create(void)
{
	struct clew_profile *profile = CLEW_NEW(struct clew_profile);
	CLEW_PUSH(&profile->modules, { 0 });
	CLEW_PUSH(&profile->functions, { 0 });
	CLEW_PUSH(&profile->frames, { 0 });
	CLEW_PUSH(&profile->stacks, { 0 });
	CLEW_PUSH(&profile->processes, { 0 });
	CLEW_PUSH(&profile->threads, { 0 });
	struct clew_function broken = { .name = clew_profile_string(profile, broken_name) };
	struct clew_frame frame = { .function = clew_profile_function(profile, broken) };
	clew_profile_frame(profile, frame);
	while (profile->frames.count < CLEW_FRAME_FIRST_ORDINARY)
		clew_profile_add_frame(profile, frame);
	return profile;
}

void clew_profile_destroy(struct clew_profile *profile)
{
	if (!profile)
		return;
	CLEW_EACH(metric, &profile->metrics) {
		free((*metric)->times);
		free((*metric)->weights);
		free((*metric)->stacks);
		free((*metric)->threads);
		CLEW_RELEASE(&(*metric)->payloads);
		CLEW_RELEASE(&(*metric)->payload_ends);
		free(*metric);
	}
	clew_strings_cleanup(&profile->strings);
	CLEW_RELEASE(&profile->modules);
	CLEW_RELEASE(&profile->functions);
	CLEW_RELEASE(&profile->frames);
	CLEW_RELEASE(&profile->stacks);
	CLEW_RELEASE(&profile->processes);
	CLEW_RELEASE(&profile->threads);
	CLEW_RELEASE(&profile->metrics);
	CLEW_RELEASE(&profile->provenance.warnings);
	clew_table_cleanup(&profile->module_ids);
	clew_table_cleanup(&profile->function_ids);
	clew_table_cleanup(&profile->frame_ids);
	clew_table_cleanup(&profile->stack_ids);
	free(profile);
}

uint32_t clew_profile_string(struct clew_profile *profile, const char *text)
{
	return clew_strings_add_text(&profile->strings, text);
}

uint32_t clew_profile_module(struct clew_profile *profile, struct clew_module module)
{
	return CLEW_INTERN(&profile->module_ids, &profile->modules, &module);
}

uint32_t clew_profile_function(struct clew_profile *profile, struct clew_function function)
{
	return CLEW_INTERN(&profile->function_ids, &profile->functions, &function);
}

uint32_t clew_profile_frame(struct clew_profile *profile, struct clew_frame frame)
{
	return CLEW_INTERN(&profile->frame_ids, &profile->frames, &frame);
}

uint32_t clew_profile_named_frame(struct clew_profile *profile, const char *text, size_t length)
{
	struct clew_function function = { 0 };
	const char *bang = memchr(text, '!', length);
	// Splitting "!x" or "x!" would lose the mark when the name is put together again.
	if (bang && bang != text && bang != text + length - 1) {
		size_t path_length = (size_t)(bang - text);
		struct clew_module module = { .path = clew_strings_add(&profile->strings, text,
								       path_length) };
		function.module = clew_profile_module(profile, module);
		text = bang + 1;
		length -= path_length + 1;
	}
	if (!function.module || length != 1 || *text != '?')
		function.name = clew_strings_add(&profile->strings, text, length);
	return clew_profile_frame(
		profile, (struct clew_frame){ .function = clew_profile_function(profile, function) });
}

uint32_t clew_profile_add_process(struct clew_profile *profile, struct clew_process process)
{
	CLEW_PUSH(&profile->processes, process);
	return (uint32_t)profile->processes.count - 1;
}

uint32_t clew_profile_add_thread(struct clew_profile *profile, struct clew_thread thread)
{
	CLEW_PUSH(&profile->threads, thread);
	return (uint32_t)profile->threads.count - 1;
}

uint32_t clew_profile_add_frame(struct clew_profile *profile, struct clew_frame frame)
{
	CLEW_PUSH(&profile->frames, frame);
	return (uint32_t)profile->frames.count - 1;
}

struct clew_metric *clew_profile_find_metric(const struct clew_profile *profile, const char *name)
{
	CLEW_EACH(metric, &profile->metrics) {
		if (strcmp(clew_profile_text(profile, (*metric)->name), name) == 0)
			return *metric;
	}
	return NULL;
}

struct clew_metric *clew_profile_metric(struct clew_profile *profile, const char *name, enum clew_unit unit)
{
	struct clew_metric *metric = clew_profile_find_metric(profile, name);
	if (!metric) {
		metric = CLEW_NEW(struct clew_metric);
		metric->name = clew_profile_string(profile, name);
		metric->unit = unit;
		CLEW_PUSH(&profile->metrics, metric);
	}
	return metric;
}

bool clew_profile_can_add_wall_time(const struct clew_profile *profile)
{
	const struct clew_metric *on = clew_profile_find_metric(profile, "cpu"),
				 *off = clew_profile_find_metric(profile, "off-cpu");
	return on && off && on->unit == off->unit && !clew_profile_find_metric(profile, "wall");
}

bool clew_profile_add_wall_time(struct clew_profile *profile)
{
	if (!clew_profile_can_add_wall_time(profile))
		return false;
	const struct clew_metric *parts[] = { clew_profile_find_metric(profile, "cpu"),
					      clew_profile_find_metric(profile, "off-cpu") };
	struct clew_metric *wall = clew_profile_metric(profile, "wall", parts[0]->unit);
	wall->is_summed = parts[0]->is_summed || parts[1]->is_summed;
	wall->is_span = !wall->is_summed;
	for (size_t part = 0; part < CLEW_COUNT(parts); part++) {
		const struct clew_metric *metric = parts[part];
		for (size_t i = 0; i < metric->count; i++)
			clew_metric_add(wall, metric->times[i], metric->weights[i], metric->stacks[i],
					metric->threads[i]);
	}
	return true;
}

void clew_metric_grow(struct clew_metric *metric)
{
	metric->capacity = metric->capacity * 2 + 1024;
	metric->times = clew_reallocate(metric->times, metric->capacity, sizeof(*metric->times));
	metric->weights = clew_reallocate(metric->weights, metric->capacity, sizeof(*metric->weights));
	metric->stacks = clew_reallocate(metric->stacks, metric->capacity, sizeof(*metric->stacks));
	metric->threads = clew_reallocate(metric->threads, metric->capacity, sizeof(*metric->threads));
}

void clew_metric_copy_payload(struct clew_metric *metric, const clew_buffer *payloads,
			      const clew_u32_vector *ends, size_t index)
{
	uint32_t start = index ? ends->items[index - 1] : 0;
	if (ends->items[index] > start)
		clew_put(&metric->payloads, payloads->items + start, ends->items[index] - start);
	CLEW_PUSH(&metric->payload_ends, (uint32_t)metric->payloads.count);
}

void clew_profile_warn(struct clew_profile *profile, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *text = clew_vformat(format, arguments);
	va_end(arguments);
	uint32_t warning = clew_profile_string(profile, text);
	CLEW_EACH(known, &profile->provenance.warnings) {
		if (*known == warning)
			return;
	}
	CLEW_PUSH(&profile->provenance.warnings, warning);
}

void clew_profile_drop_samples(struct clew_profile *profile)
{
	CLEW_EACH(metric, &profile->metrics)
		(*metric)->count = (*metric)->payloads.count = (*metric)->payload_ends.count = 0;
}

void clew_profile_drop_stacks(struct clew_profile *profile)
{
	clew_profile_drop_samples(profile);
	profile->stacks.count = 1;
	clew_table_cleanup(&profile->stack_ids);
}
