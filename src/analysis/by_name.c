/* By Name: a sample counts once for each name in its stack, however often that occurs. */
#include "analysis/shares.h"

/** Samples of earlier paths that the first @c length frames of the present stack have yet to get. */
struct debt {
	uint32_t length;
	struct clew_sums sums;
};

struct counter {
	struct clew_sums *inclusive; /**< By name. */
	uint32_t *occurrences;	     /**< Of each name in the present stack. */
	uint32_t *stack;
	struct debt *debts, *top; /**< By rising length, from 0 to that of the stack. */
};

/** Pops frames down to @p length. A name gets its samples when its outermost occurrence goes. */
CLEW_INLINE void leave_frames(struct counter *c, uint32_t length)
{
	while (c->top->length > length) {
		struct debt *below = c->top - 1;
		const struct debt debt = *c->top;
		uint32_t floor = CLEW_MAX(length, below->length);
		for (uint32_t depth = floor; depth < debt.length; depth++) {
			if (!--c->occurrences[c->stack[depth]])
				clew_sums_add(&c->inclusive[c->stack[depth]], debt.sums);
		}
		c->top->length = floor;
		if (floor == below->length) {
			clew_sums_add(&below->sums, debt.sums);
			c->top = below;
		}
	}
}

static void enter_frames(struct counter *c, const struct clew_result *result, const struct clew_path *path)
{
	const uint32_t *tail = result->paths.tails.items + path->tail;
	for (uint32_t depth = path->shared, length = path->length; depth < length; depth++) {
		uint32_t name = c->stack[depth] = *tail++;
		c->occurrences[name]++;
		__builtin_prefetch(&c->inclusive[name]);
	}
	if (path->length > c->top->length)
		*++c->top = (struct debt){ path->length, result->sums[path->origin] };
	else
		clew_sums_add(&c->top->sums, result->sums[path->origin]);
}

struct clew_sums *clew_by_name_totals(const struct clew_result *result, uint32_t *leaves)
{
	size_t name_count = result->source->names.all.count;
	struct clew_sums *inclusive = clew_reallocate(NULL, name_count, sizeof(*inclusive));
	for (size_t name = 0; name < name_count; name++)
		inclusive[name] = CLEW_NO_SUMS;
	CLEW_AUTO(free) uint32_t *occurrences = CLEW_NEW_ARRAY(uint32_t, name_count);
	CLEW_AUTO(free) uint32_t *stack = clew_paths_new_stack(&result->paths);
	CLEW_AUTO(free) struct debt *debts = CLEW_NEW_ARRAY(struct debt, (size_t)result->paths.longest + 1);
	struct counter counter = { inclusive, occurrences, stack, debts, debts };
	CLEW_EACH(path, &result->paths.all) {
		leave_frames(&counter, path->shared);
		enter_frames(&counter, result, path);
		if (leaves)
			*leaves++ = path->length ? stack[path->length - 1] : CLEW_NAME_ROOT;
	}
	leave_frames(&counter, 0);
	inclusive[CLEW_NAME_ROOT] = result->total;
	return inclusive;
}

void clew_by_name_build(struct clew_view *view)
{
	const struct clew_result *result = view->result;
	size_t name_count = result->source->names.all.count;
	CLEW_AUTO(free) uint32_t *leaves = CLEW_NEW_ARRAY(uint32_t, result->paths.all.count);
	CLEW_AUTO(free) struct clew_sums *inclusive = clew_by_name_totals(result, leaves);
	CLEW_AUTO(free) uint32_t *rows = CLEW_NEW_ARRAY(uint32_t, name_count);
	for (uint32_t name = 0; name < name_count; name++) {
		if (name != CLEW_NAME_ROOT && inclusive[name].first > inclusive[name].last)
			continue;
		rows[name] = (uint32_t)view->rows.count;
		CLEW_PUSH(&view->rows, clew_empty_row(name));
		CLEW_LAST(&view->rows).inclusive = inclusive[name];
	}
	for (size_t i = 0; i < result->paths.all.count; i++) {
		const struct clew_path *path = &result->paths.all.items[i];
		clew_row_add_exclusive(&view->rows.items[rows[leaves[i]]], result->sums[path->origin],
				       path->folded);
	}
	clew_sort_rows(view->rows.items, view->rows.count, true);
}

struct wanted {
	uint32_t position; /**< Plus 1; 0 for the other names. */
	bool is_on_stack;
};

void clew_by_name_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
			struct clew_visitor visitor)
{
	const struct clew_paths *paths = &view->result->paths;
	CLEW_AUTO(free)
	struct wanted *wanted = CLEW_NEW_ARRAY(struct wanted, view->result->source->names.all.count);
	for (size_t i = 0; i < count; i++)
		wanted[view->rows.items[rows[i]].name].position = (uint32_t)i + 1;
	CLEW_AUTO(free) uint32_t *stack = clew_paths_new_stack(paths);
	CLEW_AUTO(vector) clew_u32_vector depths = { 0 }; // Where each wanted name first occurs.
	stack[0] = CLEW_NAME_ROOT;
	if (wanted[CLEW_NAME_ROOT].position)
		CLEW_PUSH(&depths, 0);

	CLEW_EACH(path, &paths->all) {
		for (; depths.count && CLEW_LAST(&depths) > path->shared; depths.count--)
			wanted[stack[CLEW_LAST(&depths)]].is_on_stack = false;
		clew_paths_step(paths, path, stack + 1);
		for (uint32_t depth = path->shared + 1; depth <= path->length; depth++) {
			struct wanted *name = &wanted[stack[depth]];
			if (name->position && !name->is_on_stack) {
				name->is_on_stack = true;
				CLEW_PUSH(&depths, depth);
			}
		}
		CLEW_EACH(depth, &depths) {
			struct clew_share share = { path, 1, stack[*depth] == stack[path->length] };
			visitor.visit(visitor.context, wanted[stack[*depth]].position - 1, share);
		}
	}
}
