/* By Name: a sample counts once for each name in its stack, however often that occurs. */
#include "analysis/shares.h"

struct tally {
	struct clew_sums inclusive;
	uint32_t occurrences; /**< In the present stack. */
	uint32_t row;	      /**< Its index plus 1, once it has one. */
};

/** Samples of earlier paths that the first @c length frames of the present stack have yet to get. */
struct debt {
	uint32_t length;
	struct clew_sums sums;
};

struct counter {
	struct tally *tallies;
	uint32_t *stack;
	struct debt *debts, *top; /**< By rising length, from 0 to that of the stack. */
};

/** Pops frames down to @p length. A name gets its samples when its outermost occurrence goes. */
static void leave_frames(struct counter *c, uint32_t length)
{
	while (c->top->length > length) {
		struct debt *below = c->top - 1;
		const struct debt debt = *c->top;
		uint32_t floor = CLEW_MAX(length, below->length);
		for (uint32_t depth = floor; depth < debt.length; depth++) {
			struct tally *tally = &c->tallies[c->stack[depth]];
			if (!--tally->occurrences)
				clew_sums_add(&tally->inclusive, debt.sums);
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
		c->tallies[name].occurrences++;
	}
	if (path->length > c->top->length)
		*++c->top = (struct debt){ path->length, result->sums[path->origin] };
	else
		clew_sums_add(&c->top->sums, result->sums[path->origin]);
}

static struct clew_view_row *row_of(struct clew_view *view, struct tally *tallies, uint32_t name)
{
	if (!tallies[name].row) {
		CLEW_PUSH(&view->rows, clew_empty_row(name));
		tallies[name].row = (uint32_t)view->rows.count;
	}
	return &view->rows.items[tallies[name].row - 1];
}

static int compare_by_exclusive(const void *left, const void *right)
{
	double a = fabs(((const struct clew_view_row *)left)->exclusive);
	double b = fabs(((const struct clew_view_row *)right)->exclusive);
	return a != b ? CLEW_COMPARE(b, a) : clew_compare_rows(left, right);
}

void clew_by_name_count(struct clew_view *view)
{
	const struct clew_result *result = view->result;
	size_t name_count = result->source->names.all.count;
	CLEW_AUTO(free) struct tally *tallies = CLEW_NEW_ARRAY(struct tally, name_count);
	for (size_t name = 0; name < name_count; name++)
		tallies[name].inclusive = CLEW_NO_SUMS;
	CLEW_AUTO(free) uint32_t *stack = clew_paths_new_stack(&result->paths);
	CLEW_AUTO(free) struct debt *debts = CLEW_NEW_ARRAY(struct debt, (size_t)result->paths.longest + 1);
	struct counter counter = { tallies, stack, debts, debts };

	CLEW_EACH(path, &result->paths.all) {
		leave_frames(&counter, path->shared);
		enter_frames(&counter, result, path);
		uint32_t leaf = path->length ? stack[path->length - 1] : CLEW_NAME_ROOT;
		clew_row_add_exclusive(row_of(view, tallies, leaf), result->sums[path->origin], path->folded);
	}
	leave_frames(&counter, 0);
	tallies[CLEW_NAME_ROOT].inclusive = result->total;
	for (uint32_t name = 0; name < name_count; name++) {
		if (name == CLEW_NAME_ROOT || tallies[name].inclusive.first <= tallies[name].inclusive.last)
			row_of(view, tallies, name)->inclusive = tallies[name].inclusive;
	}
}

void clew_by_name_build(struct clew_view *view)
{
	clew_by_name_count(view);
	CLEW_SORT(&view->rows, compare_by_exclusive);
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
