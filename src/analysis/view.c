#include "analysis/shares.h"

struct clew_view *clew_view_create(struct clew_result *result, enum clew_view_kind kind, uint32_t focus)
{
	struct clew_view *view = CLEW_NEW(struct clew_view);
	*view = (struct clew_view){
		.result = result,
		.kind = kind,
		.focus = clew_view_needs_focus(kind) ? focus : CLEW_NAME_ROOT,
	};
	if (kind == CLEW_VIEW_BY_NAME)
		clew_by_name_build(view);
	else if (kind == CLEW_VIEW_CALLER_CALLEE)
		clew_caller_callee_build(view);
	else
		clew_tree_build(view);
	return view;
}

void clew_view_destroy(struct clew_view *view)
{
	if (!view)
		return;
	clew_tree_destroy(view->tree);
	CLEW_RELEASE(&view->rows);
	free(view);
}

void clew_view_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
		     struct clew_visitor visitor)
{
	if (view->kind == CLEW_VIEW_BY_NAME)
		clew_by_name_visit(view, rows, count, visitor);
	else if (view->kind == CLEW_VIEW_CALLER_CALLEE)
		clew_caller_callee_visit(view, rows, count, visitor);
	else
		clew_tree_visit(view, rows, count, visitor);
}

uint32_t clew_view_child(struct clew_view *view, uint32_t row, uint32_t name)
{
	clew_view_expand(view, row);
	const struct clew_view_row *parent = &view->rows.items[row];
	for (uint32_t child = parent->first_child; child < parent->first_child + parent->child_count;
	     child++) {
		if (view->rows.items[child].name == name)
			return child;
	}
	return 0;
}

uint32_t clew_view_next(struct clew_view *view, uint32_t row, bool descend)
{
	if (!view->tree)
		return row + 1 < view->rows.count ? row + 1 : 0;
	if (descend && view->rows.items[row].has_children) {
		clew_view_expand(view, row);
		return view->rows.items[row].first_child;
	}
	for (; row; row = view->rows.items[row].parent) {
		const struct clew_view_row *parent = &view->rows.items[view->rows.items[row].parent];
		if (row + 1 < parent->first_child + parent->child_count)
			return row + 1;
	}
	return 0;
}

uint8_t *clew_selection_create(const struct clew_source *source)
{
	return CLEW_NEW_ARRAY(uint8_t, source->paths.all.count);
}

static void select_any(void *selection, size_t position CLEW_UNUSED, struct clew_share share)
{
	((uint8_t *)selection)[share.path->origin] = true;
}

static void select_exclusive(void *selection, size_t position, struct clew_share share)
{
	if (share.is_exclusive)
		select_any(selection, position, share);
}

void clew_view_select(struct clew_view *view, uint32_t row, bool exclusive, uint8_t *selection)
{
	clew_view_visit(view, &row, 1,
			(struct clew_visitor){ exclusive ? select_exclusive : select_any, selection });
}

struct baseline {
	const struct clew_result *result;
	double weight;
};

static void add_to_baseline(void *context, size_t position CLEW_UNUSED, struct clew_share share)
{
	struct baseline *baseline = context;
	if (share.path->origin < baseline->result->source->parts.items[0].end_path)
		baseline->weight -= baseline->result->sums[share.path->origin].weight * share.fraction;
}

double clew_view_baseline(struct clew_view *view, uint32_t row)
{
	if (!clew_source_is_diff(view->result->source))
		return 0;
	if (isnan(view->rows.items[row].baseline)) {
		struct baseline baseline = { .result = view->result };
		clew_view_visit(view, &row, 1, (struct clew_visitor){ add_to_baseline, &baseline });
		view->rows.items[row].baseline = baseline.weight;
	}
	return view->rows.items[row].baseline;
}

struct clew_tracker clew_tracker_start(const struct clew_paths *paths, uint32_t name)
{
	struct clew_tracker tracker = { .paths = paths, .name = name, .stack = clew_paths_new_stack(paths) };
	tracker.stack[0] = CLEW_NAME_ROOT;
	if (name == CLEW_NAME_ROOT)
		CLEW_PUSH(&tracker.depths, 0);
	return tracker;
}

void clew_tracker_step(struct clew_tracker *tracker, const struct clew_path *path)
{
	while (tracker->depths.count && CLEW_LAST(&tracker->depths) > path->shared)
		tracker->depths.count--;
	clew_paths_step(tracker->paths, path, tracker->stack + 1);
	const uint32_t *stack = tracker->stack, name = tracker->name;
	for (uint32_t depth = path->shared + 1, last = path->length; depth <= last; depth++) {
		if (CLEW_UNLIKELY(stack[depth] == name))
			CLEW_PUSH(&tracker->depths, depth);
	}
}

void clew_tracker_cleanup(struct clew_tracker *tracker)
{
	free(tracker->stack);
	CLEW_RELEASE(&tracker->depths);
}
