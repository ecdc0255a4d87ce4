#include "analysis/effects.h"

#include "analysis/patterns.h"
#include "support/text.h"

enum {
	PATTERN_FILTERS = CLEW_FILTER_EXCLUDE + 1,
	MOST_INCLUDES = 32,
};

/** Which table the id in an identity is from. */
enum identity_kind {
	BY_NAME = 1,
	BY_FRAME,
	BY_ENTRY_GROUP,
	IDENTITY_KINDS,
};

struct matcher {
	struct clew_source *source;
	struct clew_patterns lists[PATTERN_FILTERS];
	clew_buffer text;
};

static uint32_t identity(enum identity_kind kind, uint32_t id)
{
	return id * IDENTITY_KINDS + kind;
}

static struct clew_effect named(uint32_t name)
{
	return (struct clew_effect){ .name = name, .identity = identity(BY_NAME, name) };
}

static struct clew_effect enter_group(struct matcher *m, uint32_t group, uint32_t frame)
{
	clew_put_text(&m->text, " <<");
	clew_put_text(&m->text, clew_source_name(m->source, m->source->short_names.items[frame]));
	clew_put_text(&m->text, ">>");
	return (struct clew_effect){
		.name = clew_strings_add(&m->source->names, m->text.items, m->text.count),
		.identity = identity(BY_ENTRY_GROUP, group),
	};
}

/** An identity of 0 means that no rule renamed the frame. */
static struct clew_effect group_frame(struct matcher *m, uint32_t frame)
{
	struct clew_patterns *rules = &m->lists[CLEW_FILTER_GROUP];
	struct clew_string name = clew_strings_get(&m->source->frames, frame);
	struct clew_effect effect = { 0 };
	for (size_t i = 0; i < rules->all.count; i++) {
		struct clew_capture captures[CLEW_CAPTURES];
		if (!clew_patterns_match(rules, i, name, captures))
			continue;
		m->text.count = 0;
		clew_put_group_name(&m->text, &rules->all.items[i], name.text, captures);
		if (!m->text.count)
			return (struct clew_effect){ 0 };
		uint32_t group = clew_strings_add(&m->source->names, m->text.items, m->text.count);
		if (rules->all.items[i].is_entry_group)
			return enter_group(m, group, frame);
		effect = named(group);
		name = clew_strings_get(&m->source->names, group);
	}
	return effect;
}

static struct clew_effect effect_on(struct matcher *m, uint32_t frame)
{
	const struct clew_source *source = m->source;
	struct clew_effect effect = group_frame(m, frame);
	bool is_renamed = effect.identity != 0;
	if (!is_renamed)
		effect = named(source->short_names.items[frame]);
	struct clew_string name = clew_strings_get(&source->names, effect.name);
	struct clew_string full = clew_strings_get(&source->frames, frame);
	// Patterns see a frame's path, unless a group replaced it or the frame is "module!?".
	if (!is_renamed && full.length != name.length && !clew_ends_with(name.text, "!?")) {
		name = full;
		effect.identity = identity(BY_FRAME, frame);
	}
	effect.is_excluded = clew_patterns_match_any(&m->lists[CLEW_FILTER_EXCLUDE], name);
	effect.is_folded = clew_patterns_match_any(&m->lists[CLEW_FILTER_FOLD], name);
	struct clew_patterns *includes = &m->lists[CLEW_FILTER_INCLUDE];
	for (size_t i = 0; i < CLEW_MIN(includes->all.count, MOST_INCLUDES); i++)
		effect.includes |= (uint32_t)clew_patterns_match(includes, i, name, NULL) << i;
	return effect;
}

static struct clew_error *first_error(const struct matcher *m, struct clew_fault *fault)
{
	for (enum clew_filter filter = 0; filter < (enum clew_filter)PATTERN_FILTERS; filter++) {
		if (m->lists[filter].fault) {
			*fault = (struct clew_fault){ filter, m->lists[filter].fault_offset };
			return clew_patterns_error(&m->lists[filter]);
		}
	}
	return NULL;
}

struct clew_error *clew_effects_compute(struct clew_source *source, const struct clew_query *query,
					struct clew_fault *fault, struct clew_effects *ret)
{
	struct matcher m = { .source = source };
	for (int filter = 0; filter < PATTERN_FILTERS; filter++)
		clew_patterns_parse(query->filters[filter], filter == CLEW_FILTER_GROUP, &m.lists[filter]);
	struct clew_patterns *includes = &m.lists[CLEW_FILTER_INCLUDE];
	if (includes->all.count > MOST_INCLUDES) {
		includes->fault = "a stack cannot be asked for more than 32 patterns; '|' means or";
		includes->fault_offset = includes->all.items[MOST_INCLUDES].offset;
	}
	ret->all_includes = (uint32_t)((UINT64_C(1) << CLEW_MIN(includes->all.count, MOST_INCLUDES)) - 1);
	ret->by_frame = CLEW_NEW_ARRAY(struct clew_effect, source->short_names.count);
	for (uint32_t frame = 0; frame < source->short_names.count; frame++)
		ret->by_frame[frame] = effect_on(&m, frame);

	struct clew_error *error = first_error(&m, fault);
	for (int filter = 0; filter < PATTERN_FILTERS; filter++)
		clew_patterns_cleanup(&m.lists[filter]);
	CLEW_RELEASE(&m.text);
	return error;
}
