#include "formats/catalog.h"

#include <math.h>

#include "base/units.h"
#include "formats/numbers.h"
#include "profile/names.h"
#include "support/text.h"

enum {
	MODULE_SPACING_BITS = 40 /**< Both formats want one address space. */
};

struct builder {
	struct clew_catalog *catalog;
	const struct clew_profile *profile;
	struct clew_table mapping_ids, function_ids;
	struct clew_strings chains; /**< A location's frames as a text, whose id is the location's. */
	clew_u32_vector chain;
	clew_buffer name;
};

uint32_t clew_catalog_text(struct clew_catalog *catalog, const char *text)
{
	catalog->scratch.count = 0;
	clew_put_printable(&catalog->scratch, text, strlen(text));
	return clew_strings_add(&catalog->texts, catalog->scratch.items, catalog->scratch.count);
}

uint32_t clew_catalog_string(struct clew_catalog *catalog, uint32_t string)
{
	return clew_catalog_text(catalog, clew_profile_text(catalog->profile, string));
}

const char *clew_catalog_unit(enum clew_unit unit)
{
	static const char *const names[] = { [CLEW_UNIT_COUNT] = "count",
					     [CLEW_UNIT_MILLISECONDS] = "nanoseconds",
					     [CLEW_UNIT_BYTES] = "bytes" };
	return names[unit];
}

int64_t clew_catalog_value(enum clew_unit unit, double weight, double *carry)
{
	double value = clew_round_keeping_total(
		unit == CLEW_UNIT_MILLISECONDS ? weight * CLEW_NS_PER_MS : weight, carry);
	return (int64_t)fmax(fmin(value, 0x1p62), -0x1p62);
}

static uint32_t mapping_of(struct builder *builder, uint32_t id)
{
	struct clew_catalog *catalog = builder->catalog;
	uint32_t known = clew_table_get(&builder->mapping_ids, id);
	if (known || !id)
		return known;
	const struct clew_module *module = &builder->profile->modules.items[id];
	uint64_t start = (uint64_t)catalog->mappings.count << MODULE_SPACING_BITS;
	clew_table_set(&builder->mapping_ids, id, (uint32_t)catalog->mappings.count);
	CLEW_PUSH(&catalog->mappings, { start, start + CLEW_MAX(module->end - module->start, 1),
					module->file_offset, clew_catalog_string(catalog, module->path),
					clew_catalog_string(catalog, module->build_id) });
	return (uint32_t)catalog->mappings.count - 1;
}

static uint32_t function_id(struct builder *builder, const struct clew_frame *frame)
{
	struct clew_catalog *catalog = builder->catalog;
	builder->name.count = 0;
	clew_put_function_name(&builder->name, builder->profile, frame->function);
	struct clew_catalog_function function = { .name = clew_catalog_text(
							  catalog, clew_buffer_text(&builder->name)) };
	function.file = clew_catalog_string(catalog, frame->file);
	return CLEW_INTERN(&builder->function_ids, &catalog->functions, &function);
}

static const struct clew_function *function_of(const struct clew_profile *profile, uint32_t frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

static bool has_name(const struct clew_function *function)
{
	return function->name || function->size;
}

static void add_location(struct builder *builder)
{
	struct clew_catalog *catalog = builder->catalog;
	const struct clew_profile *profile = builder->profile;
	uint32_t innermost = builder->chain.items[0], module_id = function_of(profile, innermost)->module;
	struct clew_catalog_location location = { .mapping = mapping_of(builder, module_id),
						  .first_line = (uint32_t)catalog->lines.count };
	const struct clew_module *module = &profile->modules.items[module_id];
	uint64_t address = profile->frames.items[innermost].address;
	if (address >= module->start && address < module->end)
		location.address = catalog->mappings.items[location.mapping].start + address - module->start;
	CLEW_EACH(id, &builder->chain) {
		const struct clew_frame *frame = &profile->frames.items[*id];
		if (has_name(function_of(profile, *id)))
			CLEW_PUSH(&catalog->lines, { function_id(builder, frame), frame->line });
	}
	location.line_count = (uint32_t)catalog->lines.count - location.first_line;
	CLEW_PUSH(&catalog->locations, location);
}

static bool joins_parent(const struct clew_profile *profile, struct clew_stack stack)
{
	if (!stack.parent || !profile->frames.items[stack.frame].inlined)
		return false;
	const struct clew_function *inner = function_of(profile, stack.frame);
	const struct clew_function *outer = function_of(profile, profile->stacks.items[stack.parent].frame);
	return inner->module == outer->module && has_name(inner) && has_name(outer);
}

static struct clew_catalog_step step_of(struct builder *builder, uint32_t id)
{
	struct clew_stack stack;
	builder->chain.count = 0;
	do {
		stack = builder->profile->stacks.items[id];
		CLEW_PUSH(&builder->chain, stack.frame);
		id = stack.parent;
	} while (joins_parent(builder->profile, stack));
	uint32_t location = clew_strings_add(&builder->chains, (const char *)builder->chain.items,
					     builder->chain.count * sizeof(uint32_t));
	if (location == builder->catalog->locations.count)
		add_location(builder);
	return (struct clew_catalog_step){ location, id };
}

static void group_samples(struct clew_catalog *catalog, const struct clew_metric *metric)
{
	CLEW_AUTO(table) struct clew_table numbers = { 0 };
	for (uint32_t i = 0; i < metric->count; i++) {
		uint64_t key = clew_pair(metric->threads[i], metric->stacks[i]);
		struct clew_slot *slot = clew_table_probe(&numbers, key);
		if (!slot->value) {
			CLEW_PUSH(&catalog->groups,
				  { metric->threads[i], metric->stacks[i], .first = i, .last = i });
			clew_table_fill(&numbers, slot, key, (uint32_t)catalog->groups.count);
		}
		struct clew_catalog_group *group = &catalog->groups.items[slot->value - 1];
		catalog->next_samples[group->last] = i;
		group->last = i;
		group->weight += metric->weights[i];
		group->count++;
	}
}

/** pprof takes the first mapping for the program. */
static void map_program(struct builder *builder, const struct clew_metric *metric)
{
	const struct clew_profile *profile = builder->profile;
	uint32_t process =
		metric->count ? profile->threads.items[metric->threads[metric->count / 2]].process : 0;
	const char *name = clew_profile_text(profile, profile->processes.items[process].name);
	for (uint32_t id = 1; id < profile->modules.count; id++) {
		if (strcmp(clew_base_name(clew_profile_text(profile, profile->modules.items[id].path)),
			   name) == 0)
			mapping_of(builder, id);
	}
}

void clew_catalog_build(struct clew_catalog *catalog, const struct clew_profile *profile,
			const struct clew_metric *metric)
{
	*catalog = (struct clew_catalog){ profile, .next_samples = CLEW_NEW_ARRAY(uint32_t, metric->count),
					  .steps = CLEW_NEW_ARRAY(struct clew_catalog_step,
								  profile->stacks.count) };
	CLEW_AT(&catalog->mappings, 0);
	CLEW_AT(&catalog->functions, 0);
	CLEW_AT(&catalog->locations, 0);
	struct builder builder = { catalog, .profile = profile };
	map_program(&builder, metric);
	group_samples(catalog, metric);
	CLEW_EACH(group, &catalog->groups) {
		for (uint32_t stack = group->stack; stack && !catalog->steps[stack].location;
		     stack = catalog->steps[stack].caller)
			catalog->steps[stack] = step_of(&builder, stack);
	}
	clew_table_cleanup(&builder.mapping_ids);
	clew_table_cleanup(&builder.function_ids);
	clew_strings_cleanup(&builder.chains);
	CLEW_RELEASE(&builder.chain);
	CLEW_RELEASE(&builder.name);
}

void clew_catalog_cleanup(struct clew_catalog *catalog)
{
	clew_strings_cleanup(&catalog->texts);
	CLEW_RELEASE(&catalog->mappings);
	CLEW_RELEASE(&catalog->functions);
	CLEW_RELEASE(&catalog->locations);
	CLEW_RELEASE(&catalog->lines);
	CLEW_RELEASE(&catalog->groups);
	CLEW_RELEASE(&catalog->scratch);
	free(catalog->next_samples);
	free(catalog->steps);
}
