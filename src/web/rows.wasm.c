/* The rows of the page's tables. */
#include "analysis/diff.h"
#include "analysis/order.h"
#include "analysis/when.h"
#include "web/session.wasm.h"

static struct clew_session *const session = &clew_session;

/**
 * Replies with the sorted children of a tree's row @p under, or a list's rows: in Caller-Callee those of
 * the relation @p under, and in By Name those that the search finds.
 */
CLEW_TO_SCRIPT(children)
void children(enum clew_view_kind kind, uint32_t under, enum clew_order order)
{
	struct clew_view *view = clew_session_view(kind);
	uint32_t first = 0, count = (uint32_t)view->rows.count;
	if (view->tree) {
		clew_view_expand(view, under);
		first = view->rows.items[under].first_child;
		count = view->rows.items[under].child_count;
	}
	CLEW_AUTO(vector) clew_u32_vector rows = { 0 };
	for (uint32_t index = first; index < first + count; index++) {
		const struct clew_view_row *row = &view->rows.items[index];
		if (kind == CLEW_VIEW_CALLER_CALLEE && row->relation != under)
			continue;
		if (kind == CLEW_VIEW_BY_NAME && session->is_searching &&
		    !clew_matches_has(&session->matches, row->name))
			continue;
		CLEW_PUSH(&rows, index);
	}
	clew_order_rows(view, order, rows.items, rows.count);
	clew_reply_ids("rows", rows.items, rows.count);
}

static void reply_name(uint32_t name, size_t columns)
{
	const char *text = clew_source_name(session->source, name);
	CLEW_AUTO(vector) clew_buffer label = { 0 };
	clew_put_label(&label, session->source, name, columns);
	clew_reply_number("nameId", name);
	clew_reply_name("name", text);
	clew_reply_printable("module", text, clew_module_length(text));
	clew_reply_text("label", clew_buffer_text(&label));
	clew_reply_number("color", clew_palette_color(&session->palette, name));
	clew_reply_flag("isMatch", clew_matches_has(&session->matches, name));
}

static void reply_row(struct clew_view *view, uint32_t index, size_t columns)
{
	const struct clew_view_row *row = &view->rows.items[index];
	clew_reply_number("kind", view->kind);
	clew_reply_number("id", index);
	reply_name(row->name, columns);
	clew_reply_number("depth", row->depth);
	clew_reply_number("parent", row->parent);
	clew_reply_flag("hasChildren", row->has_children);
	clew_reply_number("inclusive", row->inclusive.weight);
	clew_reply_number("inclusivePercent", clew_result_percent(view->result, row->inclusive.weight));
	clew_reply_number("exclusive", row->exclusive);
	clew_reply_number("exclusivePercent", clew_result_percent(view->result, row->exclusive));
	clew_reply_number("count", row->inclusive.count);
	clew_reply_number("folded", row->folded);
	clew_reply_number("first", row->inclusive.first);
	clew_reply_number("last", row->inclusive.last);
}

/** Each label takes at most @p columns. */
CLEW_TO_SCRIPT(rows)
void rows(enum clew_view_kind kind, size_t columns, const uint32_t *indexes, size_t count)
{
	clew_reply_list("rows");
	for (size_t i = 0; i < count; i++) {
		clew_reply_object(NULL);
		reply_row(clew_session_view(kind), indexes[i], columns);
		clew_reply_end();
	}
	clew_reply_end();
}

CLEW_TO_SCRIPT(when) void when(enum clew_view_kind kind, const uint32_t *indexes, size_t count)
{
	CLEW_AUTO(free) struct clew_when *all = CLEW_NEW_ARRAY(struct clew_when, count);
	clew_view_when(clew_session_view(kind), indexes, count, all);
	clew_reply_list("rows");
	for (size_t i = 0; i < count; i++) {
		clew_reply_object(NULL);
		clew_reply_floats("weights", all[i].weights, CLEW_WHEN_BUCKETS);
		clew_reply_text("text", all[i].text);
		clew_reply_end();
	}
	clew_reply_end();
}

CLEW_TO_SCRIPT(sides) void sides(enum clew_view_kind kind, uint32_t row)
{
	struct clew_view *view = clew_session_view(kind);
	double before = clew_view_baseline(view, row);
	clew_reply_number("before", before);
	clew_reply_number("after", before + view->rows.items[row].inclusive.weight);
}

/**
 * The way from a tree's root down to @p row, without the root. Each step is told in three ways: by its row,
 * by its name, which outlasts the query, and by its rank among its siblings, which is short in a URL.
 */
CLEW_TO_SCRIPT(path) void path(enum clew_view_kind kind, uint32_t row)
{
	const struct clew_view *view = clew_session_view(kind);
	size_t length = view->tree ? view->rows.items[row].depth : 1;
	CLEW_AUTO(free) uint32_t *indexes = CLEW_NEW_ARRAY(uint32_t, length);
	CLEW_AUTO(free) uint32_t *names = CLEW_NEW_ARRAY(uint32_t, length);
	CLEW_AUTO(free) uint32_t *ranks = CLEW_NEW_ARRAY(uint32_t, length);
	for (size_t step = length; step--; row = view->rows.items[row].parent) {
		indexes[step] = row;
		names[step] = view->rows.items[row].name;
		ranks[step] = row - view->rows.items[view->rows.items[row].parent].first_child;
	}
	clew_reply_ids("rows", indexes, length);
	clew_reply_ids("names", names, length);
	clew_reply_ids("ranks", ranks, length);
}

/** Replies with no row if the ranks lead nowhere. */
CLEW_TO_SCRIPT(followRanks) void follow_ranks(enum clew_view_kind kind, const uint32_t *ranks, size_t length)
{
	struct clew_view *view = clew_session_view(kind);
	uint32_t row = 0;
	for (size_t step = 0; step < length; step++) {
		if (view->tree)
			clew_view_expand(view, row);
		if (ranks[step] >= (view->tree ? view->rows.items[row].child_count : view->rows.count))
			return;
		row = view->rows.items[row].first_child + ranks[step];
	}
	if (view->tree || length == 1)
		clew_reply_number("row", row);
}

/** A tree passes over the names that it lacks. A list replies with the last name's row, if it has one. */
CLEW_TO_SCRIPT(followNames) void follow_names(enum clew_view_kind kind, const uint32_t *names, size_t length)
{
	struct clew_view *view = clew_session_view(kind);
	uint32_t row = 0;
	if (view->tree) {
		for (size_t step = 0; step < length; step++) {
			uint32_t child = clew_view_child(view, row, names[step]);
			row = child ? child : row;
		}
	} else {
		while (row < view->rows.count && (!length || view->rows.items[row].name != names[length - 1]))
			row++;
	}
	if (row < view->rows.count)
		clew_reply_number("row", row);
}

CLEW_TO_SCRIPT(findNext) void find_next(enum clew_view_kind kind, uint32_t row)
{
	if (clew_find_next(clew_session_view(kind), &session->matches, &row))
		clew_reply_number("row", row);
}

static void reply_change(const char *key, const struct clew_change *change)
{
	clew_reply_object(key);
	clew_reply_number("before", change->before);
	clew_reply_number("after", change->after);
	clew_reply_number("change", change->after - change->before);
	clew_reply_number("noise", change->noise);
	clew_reply_flag("isSignificant", change->is_significant);
	clew_reply_end();
}

CLEW_TO_SCRIPT(totalChange) void total_change(void)
{
	CLEW_AUTO(comparison) struct clew_comparison comparison = { 0 };
	clew_compare(session->result, &comparison);
	reply_change("total", &comparison.total);
	clew_reply_flag("isInconclusive", comparison.is_inconclusive);
}

/** The regression report. Each of its rows tells which row of By Name has its name. */
CLEW_TO_SCRIPT(changes) void changes(void)
{
	const struct clew_view *names = clew_session_view(CLEW_VIEW_BY_NAME);
	CLEW_AUTO(free) uint32_t *places = CLEW_NEW_ARRAY(uint32_t, session->source->names.all.count);
	for (uint32_t row = 0; row < names->rows.count; row++)
		places[names->rows.items[row].name] = row + 1;
	CLEW_AUTO(comparison) struct clew_comparison comparison = { 0 };
	clew_compare(session->result, &comparison);

	clew_reply_list("changes");
	CLEW_EACH(row, &comparison.rows) {
		if (!places[row->name] ||
		    (session->is_searching && !clew_matches_has(&session->matches, row->name)))
			continue;
		clew_reply_object(NULL);
		clew_reply_number("row", places[row->name] - 1);
		reply_change("inclusive", &row->inclusive);
		reply_change("exclusive", &row->exclusive);
		clew_reply_number("responsibility", row->responsibility);
		clew_reply_number("overweight", row->overweight);
		clew_reply_end();
	}
	clew_reply_end();
}
