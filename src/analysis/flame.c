#include "analysis/flame.h"

#include <float.h>

/** A box whose width is still the row's weight. */
static struct clew_box weigh(struct clew_view *view, uint32_t index)
{
	const struct clew_view_row *row = &view->rows.items[index];
	struct clew_box box = { .row = index, .depth = row->depth, .width = fabs(row->inclusive.weight) };
	if (clew_source_is_diff(view->result->source)) {
		double baseline = clew_view_baseline(view, index);
		double before = fabs(baseline), after = fabs(baseline + row->inclusive.weight);
		box.width = before + after;
		box.change = box.width > 0 ? (after - before) / fmax(before, after) : 0;
	}
	return box;
}

static void add_callers(struct clew_view *view, uint32_t zoom, clew_boxes *boxes)
{
	struct clew_box *callers = CLEW_EXTEND(boxes, view->rows.items[zoom].depth);
	for (uint32_t row = zoom; row;) {
		row = view->rows.items[row].parent;
		struct clew_box box = weigh(view, row);
		box.width = 1;
		callers[box.depth] = box;
	}
}

struct pending {
	struct clew_box box;
	double weight;
};

typedef CLEW_VECTOR(struct pending) pending_stack;

struct window {
	double left, right, min_width;
};

static struct pending at_full_width(struct clew_view *view, uint32_t row)
{
	struct pending top = { .box = weigh(view, row) };
	top.weight = top.box.width;
	top.box.width = 1;
	return top;
}

/** Pushes the children that show in the window, the leftmost last. */
static void push_children(struct clew_view *view, struct pending parent, struct window window,
			  pending_stack *stack)
{
	clew_view_expand(view, parent.box.row);
	const struct clew_view_row row = view->rows.items[parent.box.row];
	size_t first = stack->count;
	double sum = 0;
	for (uint32_t child = row.first_child + row.child_count; child-- > row.first_child;) {
		struct clew_box box = weigh(view, child);
		CLEW_PUSH(stack, { box, box.width });
		sum += box.width;
	}
	// With weights of both signs, the children can outweigh their parent.
	double whole = fmax(sum, parent.weight), scale = whole > 0 ? parent.box.width / whole : 0;
	double right = parent.box.left + sum * scale;
	size_t kept = first;
	for (size_t i = first; i < stack->count; i++) {
		struct pending child = stack->items[i];
		child.box.width = child.weight * scale;
		child.box.left = fmax(right - child.box.width, parent.box.left);
		if (child.box.width >= window.min_width && right > window.left &&
		    child.box.left < window.right)
			stack->items[kept++] = child;
		right = child.box.left;
	}
	stack->count = kept;
}

static void add_subtree(struct clew_view *view, uint32_t top, struct window window, clew_boxes *boxes)
{
	window.min_width = fmax(window.min_width, DBL_MIN);
	CLEW_AUTO(vector) pending_stack stack = { 0 };
	CLEW_PUSH(&stack, at_full_width(view, top));
	while (stack.count) {
		struct pending next = stack.items[--stack.count];
		CLEW_PUSH(boxes, next.box);
		push_children(view, next, window, &stack);
	}
}

void clew_flame_layout(struct clew_view *view, uint32_t zoom, double min_width, clew_boxes *boxes)
{
	boxes->count = 0;
	add_callers(view, zoom, boxes);
	add_subtree(view, zoom, (struct window){ 0, 1, min_width }, boxes);
}

void clew_flame_window(struct clew_view *view, double left, double right, double min_width, clew_boxes *boxes)
{
	boxes->count = 0;
	add_subtree(view, 0, (struct window){ left, right, min_width }, boxes);
}

struct clew_box clew_flame_box(struct clew_view *view, uint32_t row)
{
	CLEW_AUTO(vector) clew_u32_vector way = { 0 };
	for (; row; row = view->rows.items[row].parent)
		CLEW_PUSH(&way, row);
	CLEW_AUTO(vector) pending_stack children = { 0 };
	struct pending here = at_full_width(view, 0);
	while (way.count) {
		children.count = 0;
		push_children(view, here, (struct window){ -INFINITY, INFINITY, 0 }, &children);
		uint32_t position = way.items[--way.count] - view->rows.items[here.box.row].first_child;
		here = children.items[children.count - 1 - position];
	}
	return here.box;
}
