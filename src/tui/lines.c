/* Which rows of the view are lines on the screen, and which one is selected. */
#include "tui/model.h"

enum {
	DEEPEST_FIRST_OPENING = 64
};

static void list_rows(struct clew_model *model)
{
	CLEW_AUTO(vector) clew_u32_vector rows = { 0 };
	for (uint32_t row = 0; row < model->view->rows.count; row++)
		CLEW_PUSH(&rows, row);
	if (model->view->kind == CLEW_VIEW_BY_NAME)
		clew_order_rows(model->view, model->state.order, rows.items, rows.count);
	CLEW_EACH(row, &rows)
		CLEW_PUSH(&model->lines, { .row = *row });
}

static void list_open_rows(struct clew_model *model)
{
	CLEW_AUTO(vector) clew_u32_vector by_depth = { 0 };
	uint32_t row = 0;
	do {
		uint32_t depth = clew_model_row(model, row)->depth;
		uint32_t place =
			depth ? clew_place_below(&model->places, by_depth.items[depth - 1], model->view, row)
			      : clew_place_of(&model->places, model->view, row);
		*CLEW_AT(&by_depth, depth) = place;
		CLEW_PUSH(&model->lines, { row, place });
		row = clew_view_next(model->view, row, model->places.all.items[place].is_open);
	} while (row);
}

static void list_lines(struct clew_model *model)
{
	model->lines.count = 0;
	if (model->view->tree)
		list_open_rows(model);
	else
		list_rows(model);
}

static void point_at(struct clew_model *model, uint32_t row)
{
	model->row = row;
	model->line = 0;
	for (size_t line = 0; line < model->lines.count; line++) {
		if (model->lines.items[line].row == row)
			model->line = line;
	}
}

static void open_way_to(struct clew_model *model, uint32_t row)
{
	uint32_t place = clew_place_of(&model->places, model->view, row);
	while ((place = model->places.all.items[place].parent))
		model->places.all.items[place].is_open = true;
}

void clew_lines_select(struct clew_model *model, uint32_t row)
{
	if (model->view->tree && model->state.tab != CLEW_TAB_FLAME) {
		open_way_to(model, row);
		list_lines(model);
	}
	point_at(model, row);
}

/** The end of the way that takes the heaviest child while that has @p least_share of its parent, and more
 * than the parent's own weight. */
static uint32_t follow_heaviest(struct clew_model *model, uint32_t row, double least_share, uint32_t deepest)
{
	while (clew_model_row(model, row)->has_children && clew_model_row(model, row)->depth < deepest) {
		clew_view_expand(model->view, row);
		const struct clew_view_row *parent = clew_model_row(model, row);
		double weight = fabs(clew_model_row(model, parent->first_child)->inclusive.weight);
		if (weight < fmax(least_share * fabs(parent->inclusive.weight), fabs(parent->exclusive)))
			break;
		row = parent->first_child;
	}
	return row;
}

/** A tree that is seen for the first time opens down to where its weight divides. */
static void open_trunk(struct clew_model *model)
{
	uint32_t root = clew_place_of(&model->places, model->view, 0);
	if (model->places.all.items[root].is_open && model->state.cursors[model->state.tab])
		return;
	uint32_t end = follow_heaviest(model, 0, 0.5, DEEPEST_FIRST_OPENING);
	clew_view_expand(model->view, end);
	open_way_to(model,
		    clew_model_row(model, end)->has_children ? clew_model_row(model, end)->first_child : end);
}

static uint32_t focus_row(const struct clew_model *model)
{
	uint32_t row = 0;
	while (clew_model_row(model, row)->relation != CLEW_RELATION_FOCUS)
		row++;
	return row;
}

void clew_lines_start(struct clew_model *model)
{
	const struct clew_viewer_state *state = &model->state;
	uint32_t row, cursor = state->cursors[state->tab];
	bool is_found = clew_place_find(&model->places, cursor, model->view, &row);
	if (state->tab == CLEW_TAB_FLAME) {
		clew_place_find(&model->places, state->zoom, model->view, &model->zoom_row);
		model->lines.count = 0;
	} else if (model->view->tree) {
		open_trunk(model);
	} else {
		size_t line = cursor ? model->line : 0;
		list_lines(model);
		// When a row is folded or excluded, the next one takes its place.
		if (!is_found)
			row = state->tab == CLEW_VIEW_BY_NAME
				      ? model->lines.items[CLEW_MIN(line, model->lines.count - 1)].row
				      : focus_row(model);
	}
	clew_lines_select(model, row);
}

void clew_lines_move(struct clew_model *model, long distance)
{
	long line = CLEW_MIN((long)model->line + distance, (long)model->lines.count - 1);
	model->line = (size_t)CLEW_MAX(line, 0);
	model->row = model->lines.items[model->line].row;
}

bool clew_lines_is_open(const struct clew_model *model, size_t line)
{
	return model->view->tree && clew_model_row(model, model->lines.items[line].row)->has_children &&
	       model->places.all.items[model->lines.items[line].place].is_open;
}

void clew_lines_set_open(struct clew_model *model, bool is_open)
{
	model->places.all.items[model->lines.items[model->line].place].is_open = is_open;
	list_lines(model);
}

void clew_lines_follow_hot_path(struct clew_model *model)
{
	clew_lines_select(model, follow_heaviest(model, model->row, 0, UINT32_MAX));
}

void clew_lines_open_all(struct clew_model *model, double share)
{
	const struct clew_view_row top = *clew_model_row(model, model->row);
	CLEW_AUTO(vector) clew_u32_vector by_depth = { 0 };
	uint32_t row = model->row, place = model->lines.items[model->line].place;
	for (;;) {
		const struct clew_view_row *here = clew_model_row(model, row);
		bool opens = fabs(here->inclusive.weight) >= share * fabs(top.inclusive.weight);
		model->places.all.items[place].is_open |= opens;
		*CLEW_AT(&by_depth, here->depth) = place;
		row = clew_view_next(model->view, row, opens);
		uint32_t depth = clew_model_row(model, row)->depth;
		if (depth <= top.depth)
			break;
		place = clew_place_below(&model->places, by_depth.items[depth - 1], model->view, row);
	}
	list_lines(model);
}

static bool find_in_lines(struct clew_model *model, bool is_forward)
{
	size_t count = model->lines.count;
	for (size_t step = 1; step <= count; step++) {
		uint32_t row =
			model->lines.items[(model->line + (is_forward ? step : count - step)) % count].row;
		if (clew_matches_has(&model->matches, clew_model_row(model, row)->name)) {
			point_at(model, row);
			return true;
		}
	}
	return false;
}

bool clew_lines_find(struct clew_model *model, bool is_forward)
{
	// Backwards, a tree is searched where it is open, which includes every earlier find.
	if (!model->view->tree || (!is_forward && model->lines.count))
		return find_in_lines(model, is_forward);
	uint32_t row = model->row;
	if (!clew_find_next(model->view, &model->matches, &row))
		return false;
	clew_lines_select(model, row);
	return true;
}
