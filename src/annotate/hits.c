#include "annotate/hits.h"

/** What one stack, from its root to its last frame, has to do with the function. */
struct visit {
	uint32_t last;	 /**< The longest part of it that ends in the function, as a stack; or 0. */
	uint32_t hit;	 /**< If it ends in the function itself, from 1. */
	uint32_t host;	 /**< Its last physical function. */
	bool is_in_code; /**< That physical frame's instruction belongs to the function. */
	double total;	 /**< Of it, and of the stacks that start with it. */
};

static bool is_same_function(const struct clew_profile *profile, uint32_t a, uint32_t b)
{
	const struct clew_function *one = &profile->functions.items[a], *other = &profile->functions.items[b];
	return a == b || (one->name && one->name == other->name && one->module == other->module);
}

static uint32_t hit_at(struct clew_listing_draft *draft, struct clew_table *ids, struct clew_hit hit)
{
	uint32_t id = clew_table_get(ids, hit.place);
	if (id)
		return id;
	CLEW_PUSH(&draft->hits, hit);
	clew_table_set(ids, hit.place, (uint32_t)draft->hits.count);
	return (uint32_t)draft->hits.count;
}

/** Recursion passes a line more than once, and its samples count at the outermost pass. */
static bool is_repeat(const struct visit *visits, const struct clew_stack *stacks, uint32_t stack)
{
	uint32_t earlier = visits[stacks[stack].parent].last;
	while (earlier && visits[earlier].hit != visits[stack].hit)
		earlier = visits[stacks[earlier].parent].last;
	return earlier;
}

static int compare_places(const void *a, const void *b)
{
	return CLEW_COMPARE(((const struct clew_hit *)a)->place, ((const struct clew_hit *)b)->place);
}

void clew_draft_count(struct clew_listing_draft *draft, const double *stack_weights, bool by_address)
{
	const struct clew_profile *profile = draft->profile;
	const struct clew_stack *stacks = profile->stacks.items;
	CLEW_AUTO(free) struct visit *visits = CLEW_NEW_ARRAY(struct visit, profile->stacks.count);
	CLEW_AUTO(table) struct clew_table ids = { 0 };
	for (size_t i = profile->stacks.count; --i;) {
		visits[i].total += stack_weights[i];
		visits[stacks[i].parent].total += visits[i].total;
	}
	for (uint32_t i = 1; i < profile->stacks.count; i++) {
		const struct clew_frame *frame = &profile->frames.items[stacks[i].frame];
		struct visit *visit = &visits[i], parent = visits[stacks[i].parent];
		visit->last = parent.last;
		visit->host = frame->inlined ? parent.host : frame->function;
		visit->is_in_code = frame->inlined && parent.is_in_code;
		if (visit->total != 0 && is_same_function(profile, frame->function, draft->function)) {
			uint64_t place = by_address ? frame->address : clew_pair(frame->file, frame->line);
			visit->hit = hit_at(draft, &ids,
					    (struct clew_hit){ place, stacks[i].frame, .host = visit->host });
			visit->last = i;
			visit->is_in_code = true;
			draft->hits.items[visit->hit - 1].total +=
				is_repeat(visits, stacks, i) ? 0 : visit->total;
			draft->annotation->total += parent.last ? 0 : visit->total;
		}
		if (by_address ? visit->is_in_code : visit->last == i)
			draft->hits.items[visits[visit->last].hit - 1].self += stack_weights[i];
	}
	CLEW_SORT(&draft->hits, compare_places);
}

const char *clew_draft_text(struct clew_listing_draft *draft, const char *text)
{
	struct clew_strings *texts = &draft->annotation->texts;
	return text ? clew_strings_get(texts, clew_strings_add_text(texts, text)).text : "";
}

void clew_draft_note(struct clew_listing_draft *draft, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *note = clew_vformat(format, arguments);
	va_end(arguments);
	CLEW_PUSH(&draft->annotation->notes, clew_draft_text(draft, note));
}

struct clew_listing_row clew_draft_row(struct clew_listing_draft *draft, const struct clew_hit *hit,
				       enum clew_listing_row_kind kind)
{
	const struct clew_frame *frame = &draft->profile->frames.items[hit->frame];
	return (struct clew_listing_row){
		.kind = kind,
		.line = frame->line,
		.address = kind == CLEW_LISTING_INSTRUCTION ? frame->address : 0,
		.file = clew_draft_text(draft, clew_profile_text(draft->profile, frame->file)),
		.text = "",
		.inlined = "",
		.self = hit->self,
		.total = hit->total,
	};
}
