#include "tui/state.h"

static uint32_t intern(struct clew_places *places, uint32_t parent, uint32_t name)
{
	uint64_t key = clew_pair(parent, name);
	struct clew_slot *slot = clew_table_probe(&places->ids, key);
	if (slot->value)
		return slot->value;
	uint32_t id = (uint32_t)CLEW_MAX(places->all.count, 1);
	*CLEW_AT(&places->all, id) = (struct clew_viewer_place){ .parent = parent, .name = name };
	return clew_table_fill(&places->ids, slot, key, id);
}

/** What a row at the top hangs under: its view and, in Caller-Callee, its list. */
static uint32_t anchor_of(const struct clew_view *view, uint32_t row)
{
	return (uint32_t)view->rows.items[row].relation * CLEW_VIEW_KIND_COUNT + view->kind;
}

uint32_t clew_place_below(struct clew_places *places, uint32_t parent, const struct clew_view *view,
			  uint32_t row)
{
	const char *name = clew_source_name(view->result->source, view->rows.items[row].name);
	return intern(places, parent, clew_strings_add_text(&places->texts, name));
}

uint32_t clew_place_of(struct clew_places *places, const struct clew_view *view, uint32_t row)
{
	CLEW_AUTO(vector) clew_u32_vector way = { 0 };
	CLEW_PUSH(&way, row);
	while (view->tree && row)
		CLEW_PUSH(&way, row = view->rows.items[row].parent);
	uint32_t place = intern(places, 0, anchor_of(view, row));
	while (way.count)
		place = clew_place_below(places, place, view, way.items[--way.count]);
	return place;
}

static uint32_t name_in(const struct clew_places *places, uint32_t place, const struct clew_view *view)
{
	const char *text = clew_places_text(places, places->all.items[place].name);
	return clew_source_name_id(view->result->source, text);
}

bool clew_place_find(const struct clew_places *places, uint32_t place, struct clew_view *view, uint32_t *ret)
{
	*ret = 0;
	if (!place)
		return false;
	CLEW_AUTO(vector) clew_u32_vector way = { 0 };
	for (; places->all.items[place].parent; place = places->all.items[place].parent)
		CLEW_PUSH(&way, place);
	uint32_t top = name_in(places, way.items[--way.count], view), row = 0;
	size_t top_rows = view->tree ? 1 : view->rows.count;
	while (row < top_rows &&
	       (view->rows.items[row].name != top || anchor_of(view, row) != places->all.items[place].name))
		row++;
	if (row == top_rows)
		return false;
	for (*ret = row; way.count; *ret = row) {
		row = clew_view_child(view, row, name_in(places, way.items[--way.count], view));
		if (!row)
			return false;
	}
	return true;
}

void clew_places_cleanup(struct clew_places *places)
{
	clew_strings_cleanup(&places->texts);
	CLEW_RELEASE(&places->all);
	clew_table_cleanup(&places->ids);
}
