/*
 * Every tree is that of a list of paths: the result's own, or the parts of them after or, reversed,
 * before the focus. A row owns a run of those paths, and expanding it sorts the run by the next frame.
 */
#include "analysis/shares.h"

#define NO_DEPTH UINT32_MAX

/** Neighbouring members that share their next frame. */
struct run {
	uint32_t name, count;
};

struct clew_tree {
	const struct clew_paths *paths;
	struct clew_paths derived;
	clew_u32_vector exclusive_depths; /**< Of each reversed path. Others count where they end. */
	uint32_t *members;		  /**< Indices of paths, in order within a row not yet expanded. */
	uint32_t *unsorted;		  /**< While expanding: the members that go on. */
	CLEW_VECTOR(struct run) runs;	  /**< Of those. */
	uint32_t *children;		  /**< While expanding: for each name, its row. Else zeros. */
};

static void add_reversed(struct clew_tree *tree, struct clew_path path, const uint32_t *innermost,
			 uint32_t *scratch, uint32_t exclusive_depth)
{
	for (uint32_t i = path.shared; i < path.length; i++)
		scratch[i] = *(innermost - i);
	clew_paths_add(&tree->derived, path, scratch);
	CLEW_PUSH(&tree->exclusive_depths, exclusive_depth);
}

static void derive_inverted(struct clew_tree *tree, const struct clew_paths *paths)
{
	CLEW_AUTO(free) uint32_t *stack = clew_paths_new_stack(paths);
	CLEW_AUTO(free) uint32_t *scratch = clew_paths_new_stack(paths);
	size_t frames = 0;
	CLEW_EACH(path, &paths->all)
		frames += CLEW_MIN(path->length, SIZE_MAX - frames);
	CLEW_RESERVE(&tree->derived.tails, frames);
	CLEW_EACH(path, &paths->all) {
		clew_paths_step(paths, path, stack + 1);
		struct clew_path reversed = *path;
		reversed.shared = 0;
		add_reversed(tree, reversed, stack + path->length, scratch, CLEW_MIN(path->length, 1));
	}
}

/** A sample belongs whole to the innermost occurrence of the focus. */
static void derive_from_focus(struct clew_tree *tree, const struct clew_view *view)
{
	const struct clew_paths *paths = &view->result->paths;
	CLEW_AUTO(tracker) struct clew_tracker tracker = clew_tracker_start(paths, view->focus);
	CLEW_AUTO(free) uint32_t *scratch = clew_paths_new_stack(paths);
	uint32_t last_depth = NO_DEPTH, shared = 0; // With the path that was last added.
	CLEW_EACH(path, &paths->all) {
		clew_tracker_step(&tracker, path);
		shared = CLEW_MIN(shared, path->shared);
		if (!tracker.depths.count)
			continue;
		uint32_t depth = CLEW_LAST(&tracker.depths);
		bool is_same_call = depth == last_depth && depth <= shared;
		struct clew_path part = *path;
		if (view->kind == CLEW_VIEW_CALLEES) {
			part.shared = is_same_call ? shared - depth : 0;
			part.length = path->length - depth;
			clew_paths_add(&tree->derived, part, tracker.stack + depth + 1);
		} else {
			part.shared = is_same_call ? depth : 0;
			part.length = depth;
			add_reversed(tree, part, tracker.stack + depth - (depth > 0), scratch,
				     depth == path->length ? 0 : NO_DEPTH);
		}
		last_depth = depth;
		shared = path->length;
	}
}

CLEW_INLINE struct clew_share share_of(const struct clew_tree *tree, uint32_t member, uint32_t depth)
{
	const struct clew_path *path = &tree->paths->all.items[member];
	const uint32_t *exclusive_depths = tree->exclusive_depths.items;
	return (struct clew_share){ path, 1,
				    depth == (exclusive_depths ? exclusive_depths[member] : path->length) };
}

/** Adds the first of @p members, and those after it that share with it the frames down to the row's. */
CLEW_INLINE uint32_t add_run(const struct clew_view *view, struct clew_view_row *row, const uint32_t *members,
			     uint32_t most)
{
	const struct clew_tree *tree = view->tree;
	const uint32_t depth = row->depth;
	struct clew_sums inclusive = row->inclusive;
	uint32_t count = 0, longest = 0;
	do {
		struct clew_share share = share_of(tree, members[count], depth);
		struct clew_sums sums = view->result->sums[share.path->origin];
		clew_sums_add(&inclusive, sums);
		if (share.is_exclusive)
			clew_row_add_exclusive(row, sums, share.path->folded);
		longest = CLEW_MAX(longest, share.path->length);
	} while (++count < most && tree->paths->all.items[members[count]].shared >= depth);
	row->inclusive = inclusive;
	row->has_children |= longest > depth;
	row->member_count += count;
	return count;
}

void clew_tree_build(struct clew_view *view)
{
	struct clew_tree *tree = view->tree = CLEW_NEW(struct clew_tree);
	tree->paths = view->kind == CLEW_VIEW_TREE ? &view->result->paths : &tree->derived;
	if (view->kind == CLEW_VIEW_INVERTED)
		derive_inverted(tree, &view->result->paths);
	else if (view->kind != CLEW_VIEW_TREE)
		derive_from_focus(tree, view);

	size_t count = tree->paths->all.count;
	tree->members = CLEW_NEW_ARRAY(uint32_t, count);
	tree->unsorted = CLEW_NEW_ARRAY(uint32_t, count);
	tree->children = CLEW_NEW_ARRAY(uint32_t, view->result->source->names.all.count);
	struct clew_view_row root = clew_empty_row(view->focus);
	for (uint32_t member = 0; member < count; member++)
		tree->members[member] = member;
	if (count)
		add_run(view, &root, tree->members, (uint32_t)count);
	CLEW_PUSH(&view->rows, root);
}

static struct clew_view_row *child_named(struct clew_view *view, uint32_t parent, uint32_t name)
{
	uint32_t *child = &view->tree->children[name];
	if (!*child) {
		struct clew_view_row row = clew_empty_row(name);
		row.depth = view->rows.items[parent].depth + 1;
		row.parent = parent;
		*child = (uint32_t)view->rows.count;
		CLEW_PUSH(&view->rows, row);
	}
	return &view->rows.items[*child];
}

/** Adds a child for each next name. Returns how many members go on; the others move to the front. */
static uint32_t add_children(struct clew_view *view, uint32_t index)
{
	struct clew_tree *tree = view->tree;
	const struct clew_view_row parent = view->rows.items[index];
	uint32_t *members = tree->members + parent.first_member;
	uint32_t ending = 0, going_on = 0;
	tree->runs.count = 0;
	for (uint32_t i = 0; i < parent.member_count;) {
		const struct clew_path *path = &tree->paths->all.items[members[i]];
		if (path->length == parent.depth) {
			members[ending++] = members[i++];
			continue;
		}
		uint32_t name = clew_paths_frame(tree->paths, path, parent.depth);
		uint32_t count =
			add_run(view, child_named(view, index, name), members + i, parent.member_count - i);
		clew_copy_ids(tree->unsorted + going_on, members + i, count);
		CLEW_PUSH(&tree->runs, { name, count });
		going_on += count;
		i += count;
	}
	return going_on;
}

void clew_view_expand(struct clew_view *view, uint32_t row)
{
	if (!view->rows.items[row].has_children || view->rows.items[row].first_child)
		return;
	struct clew_tree *tree = view->tree;
	uint32_t first_child = (uint32_t)view->rows.count;
	uint32_t going_on = add_children(view, row);
	struct clew_view_row *parent = &view->rows.items[row], *children = &view->rows.items[first_child];
	parent->first_child = first_child;
	parent->child_count = (uint32_t)view->rows.count - first_child;
	clew_sort_rows(children, parent->child_count, false);

	// For a moment, a name's entry is the next free place in its child's run.
	uint32_t place = parent->first_member + parent->member_count - going_on;
	for (uint32_t i = 0; i < parent->child_count; i++) {
		tree->children[children[i].name] = children[i].first_member = place;
		place += children[i].member_count;
	}
	const uint32_t *next = tree->unsorted;
	CLEW_EACH(run, &tree->runs) {
		clew_copy_ids(tree->members + tree->children[run->name], next, run->count);
		tree->children[run->name] += run->count;
		next += run->count;
	}
	for (uint32_t i = 0; i < parent->child_count; i++)
		tree->children[children[i].name] = 0;
}

uint32_t clew_view_member(const struct clew_view *view, const struct clew_view_row *row, uint32_t index)
{
	return view->tree->paths->all.items[view->tree->members[row->first_member + index]].origin;
}

void clew_tree_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
		     struct clew_visitor visitor)
{
	for (size_t position = 0; position < count; position++) {
		const struct clew_view_row *row = &view->rows.items[rows[position]];
		const uint32_t *members = view->tree->members + row->first_member;
		for (uint32_t i = 0; i < row->member_count; i++)
			visitor.visit(visitor.context, position,
				      share_of(view->tree, members[i], row->depth));
	}
}

void clew_tree_destroy(struct clew_tree *tree)
{
	if (!tree)
		return;
	clew_paths_cleanup(&tree->derived);
	CLEW_RELEASE(&tree->exclusive_depths);
	free(tree->members);
	free(tree->unsorted);
	CLEW_RELEASE(&tree->runs);
	free(tree->children);
	free(tree);
}
