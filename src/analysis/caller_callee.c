/* Caller-Callee: each of a sample's k occurrences of the focus gets 1/k of it. */
#include "analysis/shares.h"

enum {
	RELATIONS = CLEW_RELATION_CALLEE + 1
};

/** Here a row is known by this key, before it has an index. */
static size_t key_of(uint32_t name, enum clew_relation relation)
{
	return (size_t)name * RELATIONS + relation;
}

static uint32_t *new_key_map(const struct clew_view *view)
{
	return CLEW_NEW_ARRAY(uint32_t, view->result->source->names.all.count * RELATIONS);
}

/** Visits all the shares, with keys for positions. */
static void visit_keys(const struct clew_view *view, struct clew_visitor visitor)
{
	const struct clew_paths *paths = &view->result->paths;
	CLEW_AUTO(tracker) struct clew_tracker tracker = clew_tracker_start(paths, view->focus);
	CLEW_EACH(path, &paths->all) {
		clew_tracker_step(&tracker, path);
		CLEW_EACH(depth, &tracker.depths) {
			const uint32_t *focus = &tracker.stack[*depth];
			struct clew_share share = { path, 1 / (double)tracker.depths.count,
						    *depth == path->length };
			visitor.visit(visitor.context, key_of(*focus, CLEW_RELATION_FOCUS), share);
			if (*depth)
				visitor.visit(visitor.context, key_of(focus[-1], CLEW_RELATION_CALLER),
					      share);
			share.is_exclusive = *depth + 1 == path->length;
			if (*depth < path->length)
				visitor.visit(visitor.context, key_of(focus[1], CLEW_RELATION_CALLEE), share);
		}
	}
}

struct builder {
	struct clew_view *view;
	uint32_t *rows; /**< By key, plus 1. */
};

static struct clew_view_row *row_of(struct builder *b, size_t key)
{
	if (!b->rows[key]) {
		struct clew_view_row row = clew_empty_row((uint32_t)(key / RELATIONS));
		row.relation = (uint8_t)(key % RELATIONS);
		CLEW_PUSH(&b->view->rows, row);
		b->rows[key] = (uint32_t)b->view->rows.count;
	}
	return &b->view->rows.items[b->rows[key] - 1];
}

static void add_share(void *context, size_t key, struct clew_share share)
{
	struct builder *b = context;
	clew_row_add(row_of(b, key), b->view->result, share);
}

void clew_caller_callee_build(struct clew_view *view)
{
	CLEW_AUTO(free) uint32_t *rows = new_key_map(view);
	struct builder builder = { view, rows };
	row_of(&builder, key_of(view->focus, CLEW_RELATION_FOCUS));
	visit_keys(view, (struct clew_visitor){ add_share, &builder });
	clew_sort_rows(view->rows.items, view->rows.count, false);
}

struct sieve {
	const uint32_t *positions; /**< By key, plus 1. */
	struct clew_visitor visitor;
};

static void pass_on(void *context, size_t key, struct clew_share share)
{
	const struct sieve *sieve = context;
	if (sieve->positions[key])
		sieve->visitor.visit(sieve->visitor.context, sieve->positions[key] - 1, share);
}

void clew_caller_callee_visit(const struct clew_view *view, const uint32_t *rows, size_t count,
			      struct clew_visitor visitor)
{
	CLEW_AUTO(free) uint32_t *positions = new_key_map(view);
	for (size_t i = 0; i < count; i++) {
		const struct clew_view_row *row = &view->rows.items[rows[i]];
		positions[key_of(row->name, row->relation)] = (uint32_t)i + 1;
	}
	visit_keys(view, (struct clew_visitor){ pass_on, &(struct sieve){ positions, visitor } });
}
